"""Binaries that need more than the first x86-64 processors had, which no platform tag can say."""

from __future__ import annotations

from collections.abc import Iterable

from wheelset.binary import Binary
from wheelset.link.graph import Node

REMEDY = (
    "pip cannot check this, so the wheel would crash on older processors. Unless that is meant, "
    "or the package picks its code at run time, "
    "build with -march=x86-64 on a system whose own libraries are built that way"
)
_FEATURES = {2: "SSE4.2", 3: "AVX2", 4: "AVX-512"}


def level_name(binary: Binary) -> str | None:
    """The level as -march spells it. None if the binary states none."""
    if binary.isa_level == 0:
        return None
    if binary.isa_level == 1:
        return "x86-64"
    return f"x86-64-v{binary.isa_level}"


def isa_faults(nodes: Iterable[Node]) -> list[str]:
    """A sentence for each binary that needs a raised level."""
    faults = []
    for node in nodes:
        if feature := _FEATURES.get(node.binary.isa_level):
            level = level_name(node.binary)
            faults.append(f"{node.label} needs {level}, and does not run on a processor without {feature}")
    return faults
