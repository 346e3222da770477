"""`wheelset edit`: a new name, version, tag or requirement for finished wheels."""
