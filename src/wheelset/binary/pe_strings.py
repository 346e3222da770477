"""Finds the names of DLLs among a PE file's strings, where they show that it may ask for one at run time."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelset.binary.pe import import_name_offsets
from wheelset.wheel.content import Content

# Windows' functions come in pairs, for narrow and for wide strings. A name is read backwards from its suffix.
_REVERSED_STEMS = {"ascii": re.compile(rb"[\w.+-]+"), "utf-16-le": re.compile(rb"(\0[\w.+-])+")}
_LONGEST_STEM = 512
_OVERLAP = 2 * _LONGEST_STEM


def dlls_among_strings(content: Content) -> set[str]:
    """The names, in lower case, that end a string outside the import tables."""
    in_import_tables = import_name_offsets(content)
    found = set()
    start = 0
    tail = b""
    for block in content.blocks():
        data = tail + block.lower()
        for offset, name in _names_ending_after(len(tail), data):
            if start + offset not in in_import_tables:
                found.add(name)
        tail = data[-_OVERLAP:]
        start += len(data) - len(tail)
    return found


def _names_ending_after(position: int, data: bytes) -> Iterator[tuple[int, str]]:
    for encoding, reversed_stem in _REVERSED_STEMS.items():
        suffix = ".dll\0".encode(encoding)
        dot = data.find(suffix, max(position - len(suffix) + 1, 0))
        while dot >= 0:
            if match := reversed_stem.match(data[max(dot - _LONGEST_STEM, 0) : dot][::-1]):
                stem = match[0][::-1]
                yield dot - len(stem), f"{stem.decode(encoding)}.dll"
            dot = data.find(suffix, dot + 1)
