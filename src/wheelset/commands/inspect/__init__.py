"""`wheelset inspect` and `wheelset diff`: what finished wheels hold, and how two differ."""
