"""The translation of a setuptools project."""
