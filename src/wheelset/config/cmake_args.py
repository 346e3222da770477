"""CMake's command line, as users write it in CMAKE_ARGS."""

from __future__ import annotations

import re
from typing import NamedTuple

_DEFINE = re.compile(r"-D(?P<name>[^:=]+)(?::[^=]*)?=(?P<value>.*)", re.DOTALL)


class CMakeArgument(NamedTuple):
    words: list[str]
    """As given: two words for `-D NAME=VALUE`, otherwise one."""
    define: str | None = None
    """The cache variable that it sets, if it is a define."""
    value: str = ""
    """The define's value."""


def parse_cmake_args(words: list[str]) -> list[CMakeArgument]:
    """Group words into arguments. `-DNAME=V`, `-D NAME=V` and `-DNAME:TYPE=V` all define NAME."""
    arguments = []
    remaining = list(words)
    while remaining:
        given = [remaining.pop(0)]
        if given == ["-D"] and remaining:
            given.append(remaining.pop(0))
        match = _DEFINE.fullmatch("".join(given))
        if match:
            arguments.append(CMakeArgument(given, match["name"], match["value"]))
        else:
            arguments.append(CMakeArgument(given))
    return arguments
