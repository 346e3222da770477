"""Finds the names of DLLs among a PE file's strings, where they show that it may ask for one at run time."""

from __future__ import annotations

from collections.abc import Iterator, Set

from wheelset.binary.pe import import_name_offsets
from wheelset.wheel.content import Content

# Windows' functions come in pairs, for narrow and for wide strings.
_ENCODINGS = ("utf-8", "utf-16-le")
# Enough for the longest file name, as a wide string.
_OVERLAP = 1024


def names_among_strings(content: Content, names: Set[str]) -> set[str]:
    """Those of these lower-case names that end a string outside the import tables."""
    in_import_tables = import_name_offsets(content)
    found = set()
    start = 0
    tail = b""
    for block in content.blocks():
        data = tail + block.lower()
        for name in names:
            if any(start + offset not in in_import_tables for offset in _occurrences(name, data, start)):
                found.add(name)
        tail = data[-_OVERLAP:]
        start += len(data) - len(tail)
    return found


def _occurrences(name: str, data: bytes, start: int) -> Iterator[int]:
    for encoding in _ENCODINGS:
        needle = f"{name}\0".encode(encoding, errors="replace")
        width = len("\0".encode(encoding))
        # What lies at the very start of a later block was seen with the block before.
        offset = data.find(needle, width if start else 0)
        while offset >= 0:
            before = data[offset - width : offset].rstrip(b"\0")
            if not (before.isalnum() or before in (b"_", b"-", b".", b"+")):
                yield offset
            offset = data.find(needle, offset + 1)
