"""`wheelset ci`: workflows that release the matrix."""
