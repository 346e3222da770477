"""`wheelset init --prove`: building the old way and the new, and finding what was lost."""
