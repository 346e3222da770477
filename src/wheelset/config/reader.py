"""Turns parsed TOML into the typed model, and reports every mistake with its key path."""

from __future__ import annotations

import re
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from wheelset.config.settings import Settings
from wheelset.config.table import REQUIRED, Key, Table
from wheelset.host.errors import Problems, nearest, suggest

T = TypeVar("T", bound=Table)

FILE = "pyproject.toml"
_SCIKIT_BUILD_TABLES = ("build", "editable", "install", "logging", "metadata", "ninja", "wheel")
_TYPE_NAMES = {bool: "true or false", int: "a whole number", str: "a string", list: "a list", dict: "a table"}


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, apart from None."""
    if not isinstance(annotation, UnionType):
        return [annotation]
    return [option for option in get_args(annotation) if option is not NoneType]


def is_table(annotation: Any) -> bool:
    return get_origin(annotation) is None and issubclass(annotation, Table)


def child(path: str, name: str) -> str:
    """The path of a key in the table at `path`, quoted as TOML would require."""
    if re.fullmatch(r"[\w-]+", name):
        return f"{path}.{name}"
    return f'{path}."{name}"'


def read_table(cls: type[T], data: Mapping[str, object], path: str, problems: Problems) -> T:
    """Read the table at `path`. A key with a mistake is added to `problems` and left out."""
    given = {}
    for name, value in data.items():
        declared = cls.keys.get(name)
        if declared is None:
            _report_unknown_key(name, value, cls, path, problems)
            continue
        where = child(path, name)
        problems_before = len(problems.found)
        typed = _read_value(value, declared.type, declared, where, problems)
        if len(problems.found) > problems_before:
            continue
        try:
            given[declared.attribute] = declared.normalize(typed)
        except ValueError as error:
            problems.add(f"{FILE}: {where} {error}")
    for name, declared in cls.keys.items():
        if declared.default is REQUIRED and name not in data:
            problems.add(f'{FILE}: {path} needs "{name}"', declared.help)
    return cls(**given)


def _report_unknown_key(name: str, value: object, cls: type[Table], path: str, problems: Problems) -> None:
    message = f"{FILE}: unknown key {child(path, name)}"
    if name in Settings.keys and "settings" in cls.keys:
        problems.add(
            f"{message}; did you mean {path}.settings.{name}?",
            f"give it a default under [tool.wheelset.settings], or pass -C {name}=VALUE",
        )
    elif name in Settings.keys and not nearest(name, cls.keys, cutoff=0.8):
        problems.add(message, f"{name} is a setting: write it under [tool.wheelset.settings]")
    elif not nearest(name, cls.keys, cutoff=0.7) and (inner := _key_of_outer_table(value, cls)):
        problems.add(message, f'for {name}.{inner}, did you mean "{child(path, inner)}"?')
    elif name in _SCIKIT_BUILD_TABLES and path == "tool.wheelset":
        problems.add(
            message,
            "that is a table of scikit-build-core; from-scikit-build.md in the manual has its keys' names here",
        )
    else:
        problems.add(message, suggest(name, cls.keys) or "the manual's reference.md lists the keys")


def _key_of_outer_table(value: object, cls: type[Table]) -> str | None:
    """Other backends group keys that stand alone here, as in scikit-build-core's `wheel.packages`."""
    if not isinstance(value, dict):
        return None
    return next((name for name in value if name in cls.keys), None)


def _toml_type(annotation: Any) -> type:
    if is_table(annotation):
        return dict
    kind: type = get_origin(annotation) or annotation
    return kind


def _read_value(value: Any, annotation: Any, declared: Key, path: str, problems: Problems) -> Any:
    for option in alternatives(annotation):
        if _toml_type(option) is type(value):
            return _read_as(value, option, declared, path, problems)
    wanted = [_toml_type(option) for option in alternatives(annotation)]
    expected = " or ".join(_TYPE_NAMES[kind] for kind in wanted)
    found = _TYPE_NAMES.get(type(value), f"a {type(value).__name__}")
    problems.add(f"{FILE}: {path} must be {expected}, not {found}", _type_hint(value, wanted, path))
    return value


def _read_as(value: Any, annotation: Any, declared: Key, path: str, problems: Problems) -> Any:
    """Read a value whose TOML type is known to match the annotation."""
    if is_table(annotation):
        return read_table(annotation, value, path, problems)
    if isinstance(value, list):
        item_type = get_args(annotation)[0]
        return [
            _read_value(item, item_type, declared, f"{path}[{index}]", problems)
            for index, item in enumerate(value)
        ]
    if isinstance(value, dict):
        item_type = get_args(annotation)[1]
        return {
            name: _read_value(item, item_type, declared, child(path, name), problems)
            for name, item in value.items()
        }
    if isinstance(value, str) and "\0" in value:
        problems.add(f"{FILE}: {path} holds a NUL character", "remove it")
    elif declared.choices and value not in declared.choices:
        problems.add(f'{FILE}: {path} cannot be "{value}"', suggest(str(value), declared.choices))
    return value


def _type_hint(value: Any, wanted: list[type], path: str) -> str | None:
    if list in wanted and isinstance(value, str) and path.endswith(".run"):
        return 'no shell is involved, so list the program and each argument, as in ["make", "all"]'
    if list in wanted and isinstance(value, str):
        return f'write ["{value}"]'
    if list in wanted and isinstance(value, dict):
        return f"write [[{path}]], with double brackets"
    if bool in wanted and isinstance(value, str):
        return "write true or false, without quotes"
    if str in wanted and isinstance(value, int | float) and not isinstance(value, bool):
        return f'write "{value}", with quotes'
    if dict in wanted and path.endswith((".if", ".unless")):
        return 'write the conditions like { USE_CUDA = true, platform = "linux" }'
    return None
