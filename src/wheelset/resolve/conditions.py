"""The conditions of `when` blocks."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from wheelset.config.model import Config, Option, Scalar, When
from wheelset.config.project import TOP, layers
from wheelset.config.rules import condition_value
from wheelset.host.languages import LANGUAGES

TOOLKITS = tuple(language.toolkit for language in LANGUAGES if language.toolkit)

ToolkitVersion = Callable[[str], str | None]
"""Gives the `major.minor` version of "cuda" or "rocm", or None if there is no such toolkit."""


class Facts(NamedTuple):
    """What a condition can test, apart from options."""

    platform: str
    archs: tuple[str, ...]
    variant: str | None
    nightly: bool
    build_type: str
    toolkit_version: ToolkitVersion

    def values_of(self, name: str) -> tuple[object, ...]:
        """The values that a condition on `name` matches."""
        if name == "arch":
            return self.archs
        if name in TOOLKITS:
            version = self.toolkit_version(name)
            if not version:
                return (False,)
            major = int(version.partition(".")[0])
            return (True, major)
        single = {
            "platform": self.platform,
            "variant": self.variant,
            "nightly": self.nightly,
            "build-type": self.build_type,
        }
        return (single[name],)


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


def blocks_for(config: Config, variant: str | None) -> list[tuple[str, When]]:
    """The `when` blocks of the top table and of one variant, each with its key path."""
    prefixes = (f"{TOP}.when", f"{TOP}.variants.{variant}.when", f'{TOP}.variants."{variant}".when')
    blocks = []
    for path, table in layers(config):
        if isinstance(table, When) and path.startswith(prefixes):
            blocks.append((path, table))
    return blocks
