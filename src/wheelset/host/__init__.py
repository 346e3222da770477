"""This machine: processes, files, git, messages and errors."""
