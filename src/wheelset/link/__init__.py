"""Gives every needed library a home, edits the binaries that must change, and finds the wheel's tags."""
