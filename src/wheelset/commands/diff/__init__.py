"""`wheelset diff`: how two wheels or sets differ."""
