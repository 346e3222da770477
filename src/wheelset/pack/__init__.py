"""From produced files to archives: assembling, splitting, tagging and writing."""
