"""A small tensor library."""

from framework import _C
from framework.version import __version__

__all__ = ["__version__", "config", "dot"]


def dot(a, b):
    return _C.dot3(a, b)


def config():
    """The switches that the core was compiled with."""
    return dict(item.split("=", 1) for item in _C.config().split())
