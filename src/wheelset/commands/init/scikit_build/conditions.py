"""The conditions of a `when` block, from the `if` table of an override."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from wheelset.commands.init.draft import TomlTable, unique
from wheelset.config.rules import ARCHS


class _Condition(NamedTuple):
    name: str
    values: dict[str, str]
    """wheelset's value for each value that scikit-build-core may see."""


_SYSTEMS = {"linux": "linux", "darwin": "macos", "win32": "windows"}
_MACHINES = {arch: arch for arch in ARCHS} | {"arm64": "aarch64", "ARM64": "aarch64", "AMD64": "x86_64"}
_CONDITIONS = {
    "platform-system": _Condition("platform", _SYSTEMS),
    "platform-machine": _Condition("arch", _MACHINES),
}


def translate_conditions(tests: object) -> TomlTable | None:
    """The equivalent conditions, or None if one of the tests has no equivalent."""
    if not isinstance(tests, dict):
        return None
    conditions: TomlTable = {}
    for test, regex in tests.items():
        if test not in _CONDITIONS:
            return None
        condition = _CONDITIONS[test]
        values = _matching_values(regex, condition)
        if not values:
            return None
        conditions[condition.name] = values[0] if len(values) == 1 else values
    return conditions


def _matching_values(regex: Any, condition: _Condition) -> list[str]:
    """An override tests by regular expression, so the expression is tried on every possible value."""
    try:
        return unique(ours for theirs, ours in condition.values.items() if re.search(regex, theirs))
    except (re.error, TypeError):
        return []
