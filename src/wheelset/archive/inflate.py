"""Inflating and checksums, by zlib-ng where it is installed."""

from __future__ import annotations

import importlib
import zlib
from typing import Any

WINDOW = 32 << 10

try:
    _zlib: Any = importlib.import_module("zlib_ng.zlib_ng")
except ImportError:
    _zlib = zlib

InflateError: tuple[type[Exception], ...] = (_zlib.error, zlib.error)


def crc32(data: bytes | memoryview, value: int = 0) -> int:
    return int(_zlib.crc32(data, value))


def inflater(before: bytes = b"") -> Any:
    """`before` is what the stream may refer back to."""
    return _zlib.decompressobj(-15, zdict=before) if before else _zlib.decompressobj(-15)
