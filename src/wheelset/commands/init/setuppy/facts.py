"""A configuration as a flat list of facts, which can be compared and sorted into blocks."""

from __future__ import annotations

import json
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from wheelset.commands.init.draft import TomlTable
from wheelset.commands.init.setuppy.command_lines import as_flags

_FLAG_KEYS = ("flags", "file-flags", "link-flags", "args")


class Fact(NamedTuple):
    path: tuple[str, ...]
    """The keys that lead to it. An extension's name counts as one."""
    value: str
    """As JSON. For a list, it is a list of what this fact adds."""
    repeat: int = 0
    """How many equal items come before it in its list."""

    @property
    def extension(self) -> Fact | None:
        """The fact that its extension exists."""
        if self.path[0] != "extensions":
            return None
        return Fact((*self.path[:2], "name"), json.dumps(self.path[1]))


def to_facts(tool: TomlTable) -> list[Fact]:
    table = dict(tool)
    table["extensions"] = {extension["name"]: extension for extension in tool.get("extensions", ())}
    if isinstance(tool.get("packages"), list):
        table["packages"] = {_import_name(source): source for source in tool["packages"]}
    return list(_facts_of((), table))


def _facts_of(path: tuple[str, ...], value: Any) -> Iterator[Fact]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _facts_of((*path, name), item)
    elif isinstance(value, list):
        seen: Counter[str] = Counter()
        for items in _parts(path, value):
            text = json.dumps(items)
            yield Fact(path, text, seen[text])
            seen[text] += 1
    else:
        yield Fact(path, json.dumps(value))


def _parts(path: tuple[str, ...], items: list[Any]) -> list[list[Any]]:
    """An option stays with its value."""
    if any(name in _FLAG_KEYS for name in path):
        return [list(flag) for flag in as_flags(items)]
    return [[item] for item in items]


def from_facts(facts: Iterable[Fact]) -> TomlTable:
    tool: TomlTable = {}
    for fact in facts:
        table = tool
        *parents, key = fact.path
        for name in parents:
            table = table.setdefault(name, {})
        value = json.loads(fact.value)
        if isinstance(value, list):
            table.setdefault(key, []).extend(value)
        else:
            table[key] = value

    if "extensions" in tool:
        entries = [{"name": name, **table} for name, table in tool["extensions"].items()]
        tool["extensions"] = [entry for entry in entries if len(entry) > 1]
        if not tool["extensions"]:
            del tool["extensions"]
    packages = tool.get("packages", {})
    if packages and all(name == _import_name(source) for name, source in packages.items()):
        tool["packages"] = list(packages.values())
    return tool


def _import_name(source: str) -> str:
    return posixpath.basename(source).removesuffix(".py")
