"""Relative paths, where there may be several drives."""

from __future__ import annotations

import os
from pathlib import Path


def relative_path(path: str | Path, start: str | Path) -> str:
    """Like `os.path.relpath`, except that a path on another of Windows' drives stays absolute."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)
