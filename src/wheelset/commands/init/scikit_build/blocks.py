"""Putting keys into a draft under a condition, and reading the condition of a block that is there."""

from __future__ import annotations

import copy
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from wheelset.commands.init.draft import Draft, TomlTable
from wheelset.commands.init.scikit_build.logic import (
    ANY_OTHER,
    ARCH,
    PLATFORM,
    PYTHON,
    Condition,
    Variable,
    all_of,
    switch,
)
from wheelset.config.model import Scalar

_KEYWORDS = ("if", "unless")


def add_under(draft: Draft, condition: Condition, keys: TomlTable) -> None:
    """Add keys of `[tool.wheelset]`, so that they take effect after all that the draft has."""
    if not keys:
        return
    if condition.is_always:
        if not any(_overlap(block, keys) for block in draft.tool.get("when", ())):
            merge(draft.tool, keys)
            return
        # A block needs a condition, and only a block can follow one.
        tables = [{"if": {"platform": list(PLATFORM.values)}}]
    else:
        tables = condition.as_tables()
    for table in tables:
        merge(_block_for(draft, table, keys), keys)


def _block_for(draft: Draft, conditions: TomlTable, keys: TomlTable) -> TomlTable:
    blocks: list[TomlTable] = draft.tool.setdefault("when", [])
    for block in reversed(blocks):
        if {name: block[name] for name in _KEYWORDS if name in block} == conditions:
            return block
        if _overlap(block, keys):
            break
    blocks.append(copy.deepcopy(conditions))
    return blocks[-1]


def _overlap(first: TomlTable, second: TomlTable) -> bool:
    """Whether it matters which of two tables comes first."""
    for name in first.keys() & second.keys():
        are_tables = isinstance(first[name], dict) and isinstance(second[name], dict)
        if not are_tables or _overlap(first[name], second[name]):
            return True
    return False


def merge(table: TomlTable, more: TomlTable) -> None:
    """As wheelset merges a block: lists append, tables merge, and other values are replaced."""
    for name, value in more.items():
        old = table.get(name)
        if isinstance(old, dict) and isinstance(value, dict):
            merge(old, value)
        elif isinstance(old, list) and isinstance(value, list):
            old += copy.deepcopy(value)
        else:
            table[name] = copy.deepcopy(value)


def leaves(table: TomlTable) -> Iterator[tuple[str, ...]]:
    """The path of each value that is no table."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((name, *path) for path in leaves(value))
        else:
            yield (name,)


def condition_of(block: TomlTable, blocks: list[TomlTable]) -> Condition:
    """`blocks` are all that the draft has, which together name the values of an option."""
    required = [_has_value(name, _as_list(values), blocks) for name, values in block.get("if", {}).items()]
    barred = [_has_value(name, _as_list(values), blocks) for name, values in block.get("unless", {}).items()]
    return all_of([*required, *(~condition for condition in barred)])


def _has_value(name: str, values: list[Scalar], blocks: list[TomlTable]) -> Condition:
    if name == PYTHON.name:
        ranges = [_python_range(str(value)) for value in values]
        return Condition.where(PYTHON, lambda version: any(str(version) in item for item in ranges))
    for variable in (PLATFORM, ARCH):
        if name == variable.name:
            return Condition.equals(variable, *values)
    tables = [block.get(keyword, {}) for block in blocks for keyword in _KEYWORDS]
    named = dict.fromkeys(value for table in tables for value in _as_list(table.get(name, [])))
    if all(isinstance(value, bool) for value in named):
        return Condition.equals(switch(name), *values)
    return Condition.equals(Variable(name, (*named, ANY_OTHER)), *values)


def _python_range(text: str) -> SpecifierSet:
    if text[:1].isdigit():
        return SpecifierSet(f"=={text}.*")
    return SpecifierSet(text)


def _as_list(value: Scalar | list[Scalar]) -> list[Scalar]:
    return value if isinstance(value, list) else [value]
