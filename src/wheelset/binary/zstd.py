"""zstd, which is in the standard library from Python 3.14."""

from __future__ import annotations

import importlib
import sys
from typing import Any

_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"


def find() -> Any:
    """The module, or None if it is not installed."""
    try:
        return importlib.import_module(_MODULE)
    except ImportError:
        return None
