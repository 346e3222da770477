"""What `init` means to write, before it is laid into pyproject.toml."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Data = dict[str, Any]


@dataclass
class Draft:
    project: Data = field(default_factory=dict)
    """Fields to add to `[project]`. One that the file already has stays as it is."""
    dynamic: list[str] = field(default_factory=list)
    """The fields that wheelset will supply or add to."""
    tool: Data = field(default_factory=dict)
    build_requires: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """New files other than pyproject.toml."""
    by_hand: list[str] = field(default_factory=list)
    """What could not be translated, each with its remedy."""
    replaces: list[str] = field(default_factory=list)
    """The files and tables that wheelset does not read."""

    def set(self, path: str, value: object) -> None:
        """Set a dotted key of `[tool.wheelset]`."""
        *tables, name = path.split(".")
        self._table(tables)[name] = value

    def extend(self, path: str, items: list[Any]) -> None:
        *tables, name = path.split(".")
        if items:
            self._table(tables).setdefault(name, []).extend(items)

    def _table(self, names: list[str]) -> Data:
        table = self.tool
        for name in names:
            table = table.setdefault(name, {})
        return table


def lookup(data: Data, path: str, default: Any = None) -> Any:
    """The value of a dotted key in parsed TOML."""
    value: Any = data
    for name in path.split("."):
        if not isinstance(value, dict) or name not in value:
            return default
        value = value[name]
    return value


def without_empty(table: Data) -> Data:
    return {name: value for name, value in table.items() if value}


def some(names: list[str], limit: int = 6) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")
