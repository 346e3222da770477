"""`wheelset doctor`: why an installed distribution does not import."""
