"""Templates in place of the values that the old build made from the version, the Python or a variable."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from packaging.version import Version

from wheelset.commands.init.draft import TomlTable

_PARTS = ("{project.version.major}", "{project.version.minor}", "{project.version.patch}")
# The ways in which projects fold a version into one number.
_WEIGHTS = ((10_000, 100), (1_000_000, 1000), (100_000, 100), (1000, 100), (100, 10), (1 << 16, 1 << 8))
_COMPILED_IN = ("defines", "flags", "file-flags", "args")
_TAKES_NO_TEMPLATES = ("python-tag", "name", "unfinished", "uses")


class Site(NamedTuple):
    """A string in a configuration."""

    key: str
    """The last key that leads to it."""
    text: str


class Difference(NamedTuple):
    path: tuple[str, ...]
    old: str
    new: str

    @property
    def site(self) -> Site:
        return Site(self.path[-1], self.old)


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    """The pairs of strings in the same place, whether equal or not."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() & new.keys():
            yield from differences(old[key], new[key], (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for old_item, new_item in zip(old, new, strict=True):
            yield from differences(old_item, new_item, path)
    elif isinstance(old, str) and isinstance(new, str) and path[-1] not in _TAKES_NO_TEMPLATES:
        yield Difference(path, old, new)


def substitute(value: Any, change: Callable[[tuple[str, ...], str], str], path: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {key: substitute(item, change, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, change, path) for item in value]
    if isinstance(value, str):
        return change(path, value)
    return value


def replaced(value: Any, old: str, new: str) -> Any:
    return substitute(value, lambda _, text: text.replace(old, new))


def with_templates(tool: TomlTable, templates: dict[Site, str]) -> TomlTable:
    result: TomlTable = substitute(tool, lambda path, text: templates.get(Site(path[-1], text), text))
    return result


def _whole(version: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\d.]){re.escape(version)}(?![\w.]*\d)")


def other_version(version: str) -> str:
    """One with as many numbers, each of which differs from this one's and can be recognised."""
    release = Version(version).release
    # Their lengths differ, so that joined digits do not look like a sum.
    candidates = [(71, 72), (83, 84), (9, 6)]
    numbers = [
        second if first == own else first for own, (first, second) in zip(release, candidates, strict=False)
    ]
    return ".".join(map(str, [*numbers, *release[3:]]))


def with_other_version(text: str, version: str, other: str) -> str:
    """Change the first line that seems to state the version."""
    lines = text.splitlines(keepends=True)
    holding = [index for index, line in enumerate(lines) if _whole(version).search(line)]
    stating = [
        index for index in holding if re.search(r"(?i)(^|[\s_(\"'])version_*[\"']?\s*[:=]", lines[index])
    ]
    for index in (stating or holding)[:1]:
        lines[index] = _whole(version).sub(other, lines[index], count=1)
    return "".join(lines)


def version_template(difference: Difference, version: str, other: str) -> str | None:
    """The template that gives the old string for `version`, and the new one for `other`."""
    old = _whole(version).sub("{project.version}", difference.old)
    new = _whole(other).sub("{project.version}", difference.new)
    if old == new:
        return old
    old_numbers = _three_numbers(version)
    new_numbers = _three_numbers(other)
    if difference.path[0] == "extensions" and difference.path[-2] == "defines":
        for major, minor in _WEIGHTS:
            weights = (major, minor, 1)
            if _is_sum(old, old_numbers, weights) and _is_sum(new, new_numbers, weights):
                return f"({_PARTS[0]} * {major} + {_PARTS[1]} * {minor} + {_PARTS[2]})"

    spellings = {}
    for start, end in ((0, 3), (0, 2), (0, 1), (1, 2), (2, 3)):
        pair = ("".join(map(str, old_numbers[start:end])), "".join(map(str, new_numbers[start:end])))
        spellings[pair] = "".join(_PARTS[start:end])
    return _by_numbers(old, new, spellings)


def _three_numbers(version: str) -> tuple[int, ...]:
    return (*Version(version).release, 0, 0)[:3]


def _is_sum(text: str, numbers: tuple[int, ...], weights: tuple[int, ...]) -> bool:
    total = sum(number * weight for number, weight in zip(numbers, weights, strict=True))
    return text == str(total) or (
        text.lower().removeprefix("0x").lstrip("0") == f"{total:x}" and text.startswith("0x")
    )


def _by_numbers(old: str, new: str, spellings: dict[tuple[str, str], str]) -> str | None:
    """`spellings` has the template for each pair of numbers that may differ."""
    old_parts = re.split(r"(\d+)", old)
    new_parts = re.split(r"(\d+)", new)
    if len(old_parts) != len(new_parts):
        return None
    template = ""
    for pair in zip(old_parts, new_parts, strict=True):
        if pair[0] == pair[1]:
            template += pair[0]
        elif pair in spellings:
            template += spellings[pair]
        else:
            return None
    return template


def with_version_by_text(tool: TomlTable, version: str, constants: set[Site]) -> TomlTable:
    """For macros and flags that no second version has been tried on, the version's own text is the only evidence."""

    def change(path: tuple[str, ...], text: str) -> str:
        if (
            "." not in version
            or Site(path[-1], text) in constants
            or not any(key in path for key in _COMPILED_IN)
        ):
            return text
        return _whole(version).sub("{project.version}", text)

    result: TomlTable = substitute(tool, change)
    return result


def python_template(difference: Difference, python: str, other: str) -> str | None:
    """The template that gives the old string for `python`, and the new one for `other`."""
    minors = (python.removeprefix("3."), other.removeprefix("3."))
    spellings = {minors: "{python.minor}", ("3" + minors[0], "3" + minors[1]): "3{python.minor}"}
    template = _by_numbers(difference.old, difference.new, spellings)
    return template and template.replace("3.{python.minor}", "{python.version}")
