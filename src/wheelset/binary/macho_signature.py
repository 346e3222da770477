"""Whether a Mach-O file's code signature still fits it. Apple silicon kills a process that loads a stale one."""

from __future__ import annotations

import hashlib

from wheelset.binary.model import Window

_SIGNATURE_MAGIC = 0xFADE0CC0
_CODE_DIRECTORY_MAGIC = 0xFADE0C02
_INDEX_OFFSET = 12
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}


def covers_header(window: Window, offset: int, header_size: int) -> bool:
    """Whether the signature at `offset` has the hashes of the first pages.

    Every tool that renames, strips or adds anything changes those, and the rest may be gigabytes.
    """
    magic, count = window.unpack(">I4xI", offset)
    if magic != _SIGNATURE_MAGIC:
        return False
    blobs = [offset + start for (start,) in window.table(">4xI", offset + _INDEX_OFFSET, count)]
    directories = [blob for blob in blobs if window.unpack(">I", blob) == (_CODE_DIRECTORY_MAGIC,)]
    return bool(directories) and all(_hashes_hold(window, start, header_size) for start in directories)


def _hashes_hold(window: Window, directory: int, header_size: int) -> bool:
    hashes_offset, signed_size, hash_size, hash_kind, page_shift = window.unpack(">16xI12xIBBxB", directory)
    if hash_kind not in _HASHES or not page_shift:
        # A kind of signature that only the system can judge.
        return True
    page_size = 1 << page_shift
    for index, start in enumerate(range(0, min(header_size, signed_size), page_size)):
        page = window.read(start, min(page_size, signed_size - start))
        recorded = window.read(directory + hashes_offset + index * hash_size, hash_size)
        if hashlib.new(_HASHES[hash_kind], page).digest()[:hash_size] != recorded:
            return False
    return True
