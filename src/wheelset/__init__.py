"""A build backend and CLI for Python libraries with a large native core."""

__version__ = "0.1.0"
