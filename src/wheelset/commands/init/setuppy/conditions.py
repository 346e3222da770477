"""From the configurations of many runs to one, with `when` blocks for what differs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from wheelset.commands.init.draft import TomlTable, unique, without_empty
from wheelset.commands.init.setuppy.facts import Fact, from_facts, to_facts

PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
ANY_TEXT = "*"
"""As the value of a flip, it stands for every value of an option but the empty one."""


class Cell(NamedTuple):
    platform: str
    arch: str


_COMMON_ARCHS = ("x86_64", "aarch64")
OTHER_ARCH = "ppc64le"
"""It stands for all but the common ones."""
PLATFORMS = ("linux", "macos", "windows")
CELLS = (
    *(Cell(platform, arch) for platform in PLATFORMS for arch in _COMMON_ARCHS),
    Cell("linux", OTHER_ARCH),
)


class Flip(NamedTuple):
    """One difference from the default circumstances, as a condition and its value."""

    name: str
    value: bool | str


Tables = Mapping[Cell, TomlTable]
"""The configuration for each cell that was run. This machine's comes first."""


class _Behaviour(NamedTuple):
    """What a fact does in one cell."""

    holds: bool
    """By default."""
    reversed_by: tuple[Flip, ...]


def merge(defaults: Tables, flips: Mapping[Flip, Tables]) -> TomlTable:
    evidence = _Evidence(defaults, flips)
    blocks: dict[str, list[Fact]] = {"{}": []}
    for fact in evidence.facts:
        for condition in _conditions(fact, evidence):
            blocks.setdefault(json.dumps(condition), []).append(fact)

    tool = from_facts(blocks.pop("{}"))
    # Blocks without an option come first, so that an option's flags win.
    conditions = sorted(blocks, key=lambda text: any(name.isupper() for name in _names(json.loads(text))))
    for text in conditions:
        if keys := from_facts(blocks[text]):
            tool.setdefault("when", []).append({**json.loads(text), **keys})
    return tool


def _names(condition: TomlTable) -> list[str]:
    return [*condition.get("if", ()), *condition.get("unless", ())]


class _Evidence:
    def __init__(self, defaults: Tables, flips: Mapping[Flip, Tables]) -> None:
        self.facts: dict[Fact, None] = {}
        self._defaults = self._read(defaults)
        self._flips = {flip: self._read(tables) for flip, tables in flips.items()}

    def _read(self, tables: Tables) -> dict[Cell, set[Fact]]:
        found = {cell: to_facts(table) for cell, table in tables.items()}
        for facts in found.values():
            self.facts |= dict.fromkeys(facts)
        return {cell: set(facts) for cell, facts in found.items()}

    def behaviour(self, fact: Fact, cell: Cell) -> _Behaviour:
        holds = self._holds(fact, cell)
        reversed_by = []
        for flip, runs in self._flips.items():
            nearest = _nearest(cell, runs)
            # Another cell speaks for this one only if the two agree without the flip.
            if self._holds(fact, nearest) == holds and (fact in runs[nearest]) != holds:
                reversed_by.append(flip)
        return _Behaviour(holds, tuple(reversed_by))

    def _holds(self, fact: Fact, cell: Cell) -> bool:
        return fact in self._defaults[_nearest(cell, self._defaults)]


def _nearest(cell: Cell, known: Iterable[Cell]) -> Cell:
    return max(known, key=lambda other: (other == cell, other.platform == cell.platform))


def _conditions(fact: Fact, evidence: _Evidence) -> list[TomlTable]:
    """The fact applies where any of these holds."""
    cells_by_condition: dict[str, list[Cell]] = {}
    for cell in CELLS:
        for condition in _flip_conditions(fact, cell, evidence):
            cells_by_condition.setdefault(json.dumps(condition), []).append(cell)
    return [
        _both(place, json.loads(text))
        for text, cells in cells_by_condition.items()
        for place in _cell_conditions(cells)
    ]


def _flip_conditions(fact: Fact, cell: Cell, evidence: _Evidence) -> list[TomlTable]:
    behaviour = evidence.behaviour(fact, cell)
    if behaviour.holds:
        return [_none_of(behaviour.reversed_by)]
    # What is added to an extension must go when the extension does.
    guard: TomlTable = {}
    if fact.extension:
        extension = evidence.behaviour(fact.extension, cell)
        if extension.holds:
            guard = _none_of(extension.reversed_by)
    names = unique(flip.name for flip in behaviour.reversed_by)
    return [
        _both(guard, _any_of([flip for flip in behaviour.reversed_by if flip.name == name])) for name in names
    ]


def _any_of(flips: list[Flip]) -> TomlTable:
    """They share their name."""
    name = flips[0].name
    values = [flip.value for flip in flips]
    if name == "python":
        return {"if": {name: _python_ranges(values)}}
    if ANY_TEXT in values:
        return {"unless": {name: ""}}
    return {"if": {name: _one_or_list(values)}}


def _none_of(flips: Iterable[Flip]) -> TomlTable:
    condition: TomlTable = {}
    for name in unique(flip.name for flip in flips):
        values = [flip.value for flip in flips if flip.name == name]
        if name == "python":
            part = {"if": {name: _python_ranges([python for python in PYTHONS if python not in values])}}
        elif ANY_TEXT in values:
            part = {"if": {name: ""}}
        elif values == [False]:
            part = {"if": {name: True}}
        else:
            part = {"unless": {name: _one_or_list(values)}}
        condition = _both(condition, part)
    return condition


def _both(first: TomlTable, second: TomlTable) -> TomlTable:
    return without_empty({word: first.get(word, {}) | second.get(word, {}) for word in ("if", "unless")})


def _python_ranges(versions: list[bool | str]) -> object:
    """The oldest and the newest that were tried stand for all beyond them."""
    ranges = []
    for is_wanted, group in groupby(enumerate(PYTHONS), key=lambda item: item[1] in versions):
        indexes = [index for index, _ in group]
        if not is_wanted:
            continue
        clauses = []
        if indexes[0] > 0:
            clauses.append(f">={PYTHONS[indexes[0]]}")
        if indexes[-1] < len(PYTHONS) - 1:
            clauses.append(f"<{PYTHONS[indexes[-1] + 1]}")
        ranges.append(",".join(clauses))
    return _one_or_list(ranges)


def _cell_conditions(cells: list[Cell]) -> list[TomlTable]:
    """Platforms that agree on their architectures share a condition."""
    platforms_by_archs: dict[str, list[str]] = {}
    for platform in unique(cell.platform for cell in cells):
        archs = [cell.arch for cell in cells if cell.platform == platform]
        # Only Linux has other architectures, so any answer for those serves the other platforms.
        if platform != "linux" and _other_arch_follows(archs, cells):
            archs.append(OTHER_ARCH)
        platforms_by_archs.setdefault(json.dumps(_arch_condition(archs)), []).append(platform)
    return [
        _both(_platform_condition(platforms), json.loads(text))
        for text, platforms in platforms_by_archs.items()
    ]


def _other_arch_follows(archs: list[str], cells: list[Cell]) -> bool:
    on_linux = {cell.arch for cell in cells if cell.platform == "linux"}
    return len(archs) == len(_COMMON_ARCHS) or on_linux == {*archs, OTHER_ARCH}


def _arch_condition(archs: list[str]) -> TomlTable:
    if OTHER_ARCH not in archs:
        return {"if": {"arch": _one_or_list(archs)}}
    others = [arch for arch in _COMMON_ARCHS if arch not in archs]
    if others:
        return {"unless": {"arch": _one_or_list(others)}}
    return {}


def _platform_condition(platforms: list[str]) -> TomlTable:
    if len(platforms) == len(PLATFORMS):
        return {}
    return {"if": {"platform": _one_or_list(platforms)}}


def _one_or_list(values: list[bool | str] | list[str]) -> object:
    if len(values) == 1:
        return values[0]
    return values
