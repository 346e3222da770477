"""Editable installs: the built files in a tree of their own, and a small wheel whose finder joins them to the sources."""
