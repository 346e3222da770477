"""The values to try for a variable that setup.py reads, and the option that takes its place."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelset.commands.init.draft import TomlTable, unique
from wheelset.config.settings import HONOURED
from wheelset.host.text import as_boolean

MARKER = "wheelsetvalue"
"""A value that can be found again in what the build does with it."""

# These describe the machine, or steer the old tools.
_NOT_THE_PROJECTS = re.compile(
    r"PATH|HOME|USER|PWD|SHELL|TERM|LANG|LC_\w+|TE?MP(DIR)?|(DY)?LD_\w+|PYTHON(PATH|HOME)|VIRTUAL_ENV|CONDA_\w+"
    r"|_?PYTHON_HOST_PLATFORM|(SETUPTOOLS|DISTUTILS|PIP|CMAKE|PKG_CONFIG)_\w+|PKG_CONFIG|LDSHARED|AR|CPATH"
    r"|LIBRARY_PATH|INCLUDE|LIB|(?i:ProgramFiles\S*|SystemRoot)"
)
_WORD = re.compile(r"[\w.+-]{1,20}")
_MAX_WORDS = 3


class Option(NamedTuple):
    table: TomlTable
    """Its entry in `[tool.wheelset.options]`."""
    seen: dict[str, str] | None
    """What setup.py's variable was for each value of a switch. None for an option that is text."""


def is_projects_own(name: str) -> bool:
    return name not in HONOURED and not _NOT_THE_PROJECTS.fullmatch(name)


def can_be_option(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Z][A-Z0-9_]*", name))


def switch_values(near: list[str]) -> list[str]:
    """The spellings of on and off to try in turn. A script may accept only one."""
    spelled = [text for text in near if text and as_boolean(text) is not None]
    if not spelled:
        return ["1", "0"]
    return unique(["1", "0", *spelled])[: 2 + _MAX_WORDS]


def word_values(near: list[str], names: list[str]) -> list[str]:
    """The other strings with which the script may compare it. `names` are those of all the variables."""
    words = [
        text for text in near if _WORD.fullmatch(text) and as_boolean(text) is None and text not in names
    ]
    return words[:_MAX_WORDS]
