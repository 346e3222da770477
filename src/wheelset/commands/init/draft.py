"""What `init` means to write, before it becomes the text of pyproject.toml."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

TomlTable = dict[str, Any]


@dataclass
class Draft:
    project: TomlTable = field(default_factory=dict)
    """Fields to add to `[project]`. One that the file already has stays as it is."""
    dynamic: list[str] = field(default_factory=list)
    """The fields that wheelset will supply or add to."""
    tool: TomlTable = field(default_factory=dict)
    """The `[tool.wheelset]` table."""
    build_requires: list[str] = field(default_factory=list)
    unused_requires: list[str] = field(default_factory=list)
    """The names of the build requirements that only the old build needed."""
    files: dict[str, str] = field(default_factory=dict)
    """New files other than pyproject.toml."""
    blockers: list[str] = field(default_factory=list)
    """What could not be translated and would make the wheel wrong, each with its remedy."""
    by_hand: list[str] = field(default_factory=list)
    """What may be wrong on another machine or in a later version, each with its remedy."""
    advice: list[str] = field(default_factory=list)
    """What is right as it stands, and worth knowing."""
    replaces: list[str] = field(default_factory=list)
    """The files and tables that wheelset does not read."""

    def table(self, *names: str) -> TomlTable:
        """A table inside `[tool.wheelset]`, which is created if it is missing."""
        table = self.tool
        for name in names:
            table = table.setdefault(name, {})
        return table

    def set(self, path: str, value: object) -> None:
        """Set a dotted key of `[tool.wheelset]`."""
        *parents, name = path.split(".")
        self.table(*parents)[name] = value

    def append(self, path: str, item: object) -> None:
        """Add to the list at a dotted key of `[tool.wheelset]`."""
        *parents, name = path.split(".")
        self.table(*parents).setdefault(name, []).append(item)

    def extend(self, path: str, items: Iterable[object]) -> None:
        for item in items:
            self.append(path, item)


def lookup(data: TomlTable, path: str, default: Any = None) -> Any:
    """The value of a dotted key in parsed TOML."""
    value: Any = data
    for name in path.split("."):
        if not isinstance(value, dict) or name not in value:
            return default
        value = value[name]
    return value


def without_empty(table: TomlTable) -> TomlTable:
    return {name: value for name, value in table.items() if value}


def unique(items: Iterable[str]) -> list[str]:
    """The items in their order, without repeats."""
    return list(dict.fromkeys(items))


def short_list(names: list[str], limit: int = 6) -> str:
    """The first few names, for a message."""
    text = ", ".join(names[:limit])
    if len(names) > limit:
        text += f" and {len(names) - limit} more"
    return text
