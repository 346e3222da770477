"""Source distributions."""
