"""Reading the pyproject.toml that a folder already has."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from wheelset.commands.init.draft import TomlTable, lookup
from wheelset.config.project import parse_toml
from wheelset.config.reader import FILE
from wheelset.host.errors import WheelsetError
from wheelset.host.text import decode


class _Expected(NamedTuple):
    description: str
    kind: type
    item_kind: type | None = None


_TABLE = _Expected("a table", dict)
_STRINGS = _Expected("a list of strings", list, str)
# The keys that `init` reads or edits without checking their types again.
_EXPECTED = {
    "build-system": _TABLE,
    "build-system.requires": _STRINGS,
    "build-system.build-backend": _Expected("a string", str),
    "project": _TABLE,
    "project.dynamic": _STRINGS,
    "tool": _TABLE,
    "tool.uv": _TABLE,
    "tool.uv.cache-keys": _Expected("a list", list),
    "tool.scikit-build": _TABLE,
}


class Existing(NamedTuple):
    """A folder's pyproject.toml, as it was when `init` started."""

    root: Path
    raw: bytes | None
    """None if there is no such file."""
    text: str
    data: TomlTable


def read_existing(root: Path) -> Existing:
    raw = read_raw(root)
    text = decode(raw or b"", FILE)
    data = parse_toml(text)
    for key, expected in _EXPECTED.items():
        value = lookup(data, key)
        if value is not None and not _is_as_expected(value, expected):
            raise WheelsetError(
                f"{FILE}: {key} must be {expected.description}", "correct it, and run `wheelset init` again"
            )
    return Existing(root, raw, text, data)


def read_raw(root: Path) -> bytes | None:
    """The bytes of pyproject.toml, or None if there is no such file."""
    path = root / FILE
    if not path.exists():
        return None
    return path.read_bytes()


def _is_as_expected(value: object, expected: _Expected) -> bool:
    if isinstance(value, list) and expected.item_kind:
        return all(isinstance(item, expected.item_kind) for item in value)
    return isinstance(value, expected.kind)
