"""`cmake.move`: other places in the wheel for what CMake installs."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from wheelset.host import patterns
from wheelset.wheel.manifest import scheme_of

EVERYTHING_ELSE = "."


def moved(path: str, moves: Mapping[str, str]) -> str:
    """The path in the wheel of a file that was installed to `path`. The longest key that matches decides."""
    if scheme_of(path):
        return path
    for source in sorted(moves.keys() - {EVERYTHING_ELSE}, key=lambda key: (-len(key), key)):
        match = patterns.compile_glob(source).match(path)
        if match is None:
            continue
        if match["below"]:
            return posixpath.join(moves[source], match["below"].lstrip("/"))
        return posixpath.join(moves[source], posixpath.basename(path))
    return posixpath.join(moves.get(EVERYTHING_ELSE, ""), path)
