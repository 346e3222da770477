"""Checks on the JSON that producers keep in the build dir.

Each function returns its argument with the right type, or raises DamagedState. A reader catches that and
reports that there is no state, so that the step runs again.
"""

from __future__ import annotations

from types import UnionType
from typing import Any, TypeVar, overload

from wheelset.host.fingerprints import Fingerprints

T = TypeVar("T")


class DamagedState(Exception):
    """A field of a state file is missing or has the wrong type."""


def value(data: object, kind: type[T]) -> T:
    if not isinstance(data, kind):
        raise DamagedState
    return data


def optional(data: object, kind: type[T]) -> T | None:
    if data is None:
        return None
    return value(data, kind)


def row(data: object, length: int) -> list[object]:
    """A list of a fixed length, whose items differ in type."""
    if not isinstance(data, list) or len(data) != length:
        raise DamagedState
    return data


@overload
def list_of(data: object, kind: type[T]) -> list[T]: ...
@overload
def list_of(data: object, kind: UnionType) -> list[Any]: ...
def list_of(data: object, kind: type | UnionType) -> list[Any]:
    if not isinstance(data, list) or not all(isinstance(item, kind) for item in data):
        raise DamagedState
    return data


@overload
def dict_of(data: object, kind: type[T]) -> dict[str, T]: ...
@overload
def dict_of(data: object, kind: UnionType) -> dict[str, Any]: ...
def dict_of(data: object, kind: type | UnionType) -> dict[str, Any]:
    if not isinstance(data, dict) or not all(isinstance(item, kind) for item in data.values()):
        raise DamagedState
    return data


def fingerprints(data: object) -> Fingerprints:
    """Each file has a stamp, which is only ever compared, and a digest."""
    saved = value(data, dict)
    for entry in saved.values():
        if not isinstance(entry, list) or len(entry) != 2 or not isinstance(entry[1], str):
            raise DamagedState
    return Fingerprints(saved)
