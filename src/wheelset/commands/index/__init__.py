"""`wheelset index`: a package index made of static files."""
