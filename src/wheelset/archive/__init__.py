"""Reading and writing zip files, wheels and compressed tar files."""
