"""The dependency files in which compilers and linkers list what they read."""

from __future__ import annotations

import os
import re

_WORD = re.compile(r"(?:\\[ #]|\S)+")


def read_depfile(path: str, cwd: str) -> set[str]:
    """The existing files that its first rule lists, as absolute paths."""
    try:
        with open(path, "rb") as file:
            text = os.fsdecode(file.read())
    except OSError:
        return set()
    found: set[str] = set()
    for line in _lines_of_first_rule(text):
        # GNU ld and gold write one path to a line, and escape nothing.
        spellings = [line]
        if not os.path.isfile(os.path.join(cwd, line)):
            spellings = [_unescape(word) for word in _WORD.findall(line)]
        found.update(absolute(spelling, cwd) for spelling in spellings)
    # Link-time optimisation adds temporary files.
    return {path for path in found if os.path.isfile(path)}


def absolute(spelling: str, cwd: str) -> str:
    """A path without `..`. The system follows links before it goes up a folder."""
    path = os.path.join(cwd, spelling)
    above, up, below = path.replace(os.sep, "/").rpartition("/../")
    if not up:
        return os.path.normpath(path)
    plain = os.path.normpath(above + up)
    real = os.path.realpath(above + up)
    if os.path.realpath(plain) == real:
        return os.path.normpath(os.path.join(plain, below))
    return os.path.normpath(os.path.join(real, below))


def _lines_of_first_rule(text: str) -> list[str]:
    lines = []
    for line in text.partition(": ")[2].splitlines():
        lines.append(line.removesuffix("\\").strip())
        if not line.endswith("\\"):
            break
    return lines


def _unescape(word: str) -> str:
    return re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")
