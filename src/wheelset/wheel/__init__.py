"""A wheel as a table of paths and where their bytes come from."""
