"""Inflating and checksums, by zlib-ng where it is installed."""

from __future__ import annotations

import importlib
import zlib
from typing import Any

WINDOW = 32 << 10
"""How far back a deflate stream can refer."""
RAW_DEFLATE = -15
"""The `wbits` of a stream that has no header or checksum."""

try:
    _zlib: Any = importlib.import_module("zlib_ng.zlib_ng")
except ImportError:
    _zlib = zlib

InflateError: tuple[type[Exception], ...] = (_zlib.error, zlib.error)


def crc32(data: bytes | memoryview, value: int = 0) -> int:
    return int(_zlib.crc32(data, value))


def inflater(before: bytes = b"") -> Any:
    """A decompressor for a raw stream. `before` is what the stream may refer back to."""
    if before:
        return _zlib.decompressobj(RAW_DEFLATE, zdict=before)
    return _zlib.decompressobj(RAW_DEFLATE)
