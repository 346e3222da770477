"""What a source asks of the preprocessor that leaves no trace in a dependency file."""

from __future__ import annotations

import os
import posixpath
import re

DATE = "__DATE__"
"""Stands among the names for a source that holds the date or time of its build."""

_HAS_INCLUDE = re.compile(rb'__has_(?:include(?:_next)?|embed)\s*\(\s*[<"]([^>"\n]+)[>"]')
_DATE = re.compile(rb"__(?:DATE|TIME)__")
_BINARY_WITHIN = 1024


def probed_names(path: str) -> list[str]:
    """The headers whose existence a file tests, and DATE."""
    try:
        with open(path, "rb") as file:
            text = file.read(_BINARY_WITHIN)
            if b"\0" in text:
                return []
            text += file.read()
    except OSError:
        return []
    names = {posixpath.normpath(os.fsdecode(name)) for name in _HAS_INCLUDE.findall(text)}
    if _DATE.search(text):
        names.add(DATE)
    return sorted(names)
