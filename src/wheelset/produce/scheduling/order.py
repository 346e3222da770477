"""Starting the slowest compiles first, so that a build does not end with one of them on one core.

Ninja takes no priorities. Among equals, it starts the step that comes first in its manifest.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.host import storage

_COMPILE = re.compile(r"^build ((?:\$.|[^ :$\n])+\.(?:o|obj))[ :].*\n(?:[ \t].*\n)*", re.MULTILINE)


def slowest_first(text: str, ranks: Mapping[str, int]) -> str:
    """A manifest with the same meaning. `ranks` is by output, as Ninja spells it."""
    if not ranks:
        return text
    head, keyword, tail = text.partition("\nbuild ")
    moved = []

    def take_out(match: re.Match[str]) -> str:
        output = re.sub(r"\$(.)", r"\1", match[1]).replace("\\", "/")
        if output not in ranks:
            return match[0]
        moved.append((-ranks[output], match[0]))
        return ""

    rest = _COMPILE.sub(take_out, keyword.lstrip() + tail)
    if not moved:
        return text
    return head + "\n" + "".join(statement for _, statement in sorted(moved)) + rest


def reorder(manifest: Path, ranks: Mapping[str, int]) -> None:
    if not ranks:
        return
    before = manifest.stat()
    text = manifest.read_bytes().decode(errors="surrogateescape")
    if storage.write_if_changed(manifest, slowest_first(text, ranks)):
        # By this date Ninja judges whether CMake must run again.
        os.utime(manifest, ns=(before.st_atime_ns, before.st_mtime_ns))
