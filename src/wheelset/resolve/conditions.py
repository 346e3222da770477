"""The conditions of `when` blocks."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from wheelset.config.model import Config, Option, Scalar, When
from wheelset.config.project import TOP, layers
from wheelset.config.rules import condition_value
from wheelset.host.languages import LANGUAGES

TOOLKITS = tuple(language.toolkit for language in LANGUAGES if language.toolkit)

ToolkitVersion = Callable[[str], str | None]
"""Gives the `major.minor` version of "cuda" or "rocm", or None if there is no such toolkit."""

MACHINE_FACTS = (*TOOLKITS, "torch", "compiler")
"""The facts that take a look at the machine, and may start a process."""


class Facts(NamedTuple):
    """What a condition can test, apart from options."""

    platform: str
    archs: tuple[str, ...]
    variant: str | None
    nightly: bool
    build_type: str
    python: str
    free_threaded: bool
    editable: bool
    from_sdist: bool
    find: Callable[[str], str | None]
    """Gives one of `MACHINE_FACTS`, or None if the machine has no such thing."""

    def matches(self, name: str, wanted: Scalar) -> bool:
        if name == "arch":
            return wanted in self.archs
        if name == "python":
            return _is_in_range(self.python, str(wanted), by_series=True)
        if name in MACHINE_FACTS:
            return _matches_found(name, self.find(name), wanted)
        single = {
            "platform": self.platform,
            "variant": self.variant,
            "nightly": self.nightly,
            "build-type": self.build_type,
            "free-threaded": self.free_threaded,
            "editable": self.editable,
            "from-sdist": self.from_sdist,
        }
        return single[name] == wanted


def _matches_found(name: str, found: str | None, wanted: Scalar) -> bool:
    if isinstance(wanted, bool):
        return wanted == bool(found)
    if not found:
        return False
    if name != "compiler":
        return _is_in_range(found, str(wanted), by_series=name != "torch")
    family, _, version = found.partition(" ")
    wanted_family, _, versions = str(wanted).partition(" ")
    if family != wanted_family:
        return False
    return not versions or _is_in_range(version, versions, by_series=False)


def _is_in_range(version: str, versions: str, *, by_series: bool) -> bool:
    """Only the numbers count, so that a nightly of 2.9 is 2.9.

    With `by_series`, a clause that has no patch number ignores the version's, as `python_version` does in a marker.
    """
    match = re.match(r"\d+(?:\.\d+)*", version)
    if match is None:
        return False
    numbers = match[0].split(".")
    if series := re.fullmatch(r"==(\d+)\.\*", versions):
        # The commonest condition needs no import.
        return int(numbers[0]) == int(series[1])
    # Slow to import, and the `get_requires` hooks seldom need it.
    from packaging.specifiers import Specifier

    for clause in versions.split(","):
        compared = numbers
        if by_series and len(re.findall(r"\d+", clause)) <= 2:
            compared = numbers[:2]
        if not Specifier(clause).contains(".".join(compared)):
            return False
    return True


class Condition(NamedTuple):
    """One entry of a block's `if` or `unless` table."""

    name: str
    written: Scalar | list[Scalar]
    must_match: bool
    """True under `if`, and False under `unless`."""

    def values(self, config: Config, options: dict[str, Option]) -> list[Scalar]:
        """The values that it lists, in the form in which they are compared."""
        written = self.written if isinstance(self.written, list) else [self.written]
        return [condition_value(self.name, value, config, options, self.name) for value in written]


def conditions_of(block: When) -> list[Condition]:
    conditions = [Condition(name, values, must_match=True) for name, values in block.if_.items()]
    conditions += [Condition(name, values, must_match=False) for name, values in block.unless.items()]
    return conditions


def tests_any(block: When, *names: str) -> bool:
    return any(name in block.if_ or name in block.unless for name in names)


def blocks_for(config: Config, variant: str | None) -> list[tuple[str, When]]:
    """The `when` blocks of the top table and of one variant, each with its key path."""
    prefixes = (f"{TOP}.when", f"{TOP}.variants.{variant}.when", f'{TOP}.variants."{variant}".when')
    blocks = []
    for path, table in layers(config):
        if isinstance(table, When) and path.startswith(prefixes):
            blocks.append((path, table))
    return blocks
