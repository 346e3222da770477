"""Compressing a file in one piece. Worker processes import this, so it imports little itself."""

from __future__ import annotations

import hashlib

from wheelset.archive.codecs import CodecLevel, Compressor
from wheelset.archive.inflate import crc32
from wheelset.wheel.content import read_unchanged, record_hash

# These are plain tuples, since named ones take several times as long to pass between processes.
Listed = tuple[str, int, int]
"""A file's path, size and mtime in nanoseconds."""
Whole = tuple[int, bytes, int | None]
"""A file's CRC, what the archive holds of it, and the CRC of that if it is deflated."""


def digest_of(data: bytes) -> str:
    return record_hash(hashlib.sha256(data).digest())


def pack_whole(data: bytes, compressor: Compressor | None) -> Whole:
    if compressor and (deflated := compressor.compress(data)):
        return crc32(data), deflated, crc32(deflated)
    return crc32(data), data, None


def pack_listed(
    files: list[Listed], levels: tuple[CodecLevel, CodecLevel], versions: str
) -> list[tuple[str, Whole]]:
    """A worker's job: each file with its hash. `versions` describes the caller's compressor."""
    compressor = Compressor(*levels)
    if str(compressor) != versions:
        raise ImportError(f"{compressor} would give other bytes than {versions}")
    results = []
    for file in files:
        data = read_unchanged(*file)
        results.append((digest_of(data), pack_whole(data, compressor)))
    return results
