"""Editable installs: the manifest laid out as a tree of links, and a small wheel that points at it."""
