"""Turns parsed TOML into the typed model, and reports every mistake with its key path."""

from __future__ import annotations

import re
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from wheelset.config.table import REQUIRED, Key, Table
from wheelset.host.errors import Problems, suggest

T = TypeVar("T", bound=Table)

FILE = "pyproject.toml"
_WORDS = {bool: "true or false", int: "a whole number", str: "a string", list: "a list", dict: "a table"}


def alternatives(annotation: Any) -> list[Any]:
    options = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    return [option for option in options if option is not NoneType]


def is_table(annotation: Any) -> bool:
    return get_origin(annotation) is None and issubclass(annotation, Table)


def child(path: str, name: str) -> str:
    return f"{path}.{name}" if re.fullmatch(r"[\w-]+", name) else f'{path}."{name}"'


def read_table(cls: type[T], data: dict[str, Any], path: str, problems: Problems) -> T:
    given = {}
    for name, value in data.items():
        where, declared = child(path, name), cls.keys.get(name)
        if declared is None:
            problems.add(f"{FILE}: {where} is not a setting", _unknown_key_hint(name, cls))
            continue
        count = len(problems.found)
        value = _read_value(value, declared.type, declared, where, problems)
        if len(problems.found) > count:
            continue
        try:
            given[declared.attribute] = declared.convert(value) if declared.convert else value
        except ValueError as error:
            problems.add(f"{FILE}: {where} {error}")
    for name, declared in cls.keys.items():
        if declared.default is REQUIRED and name not in data:
            problems.add(f'{FILE}: {path} needs "{name}"', declared.help)
    return cls(**given)


def _unknown_key_hint(name: str, cls: type[Table]) -> str | None:
    from wheelset.config.settings import Settings

    if name in Settings.keys and "settings" in cls.keys:
        return f"give it a default under [tool.wheelset.settings], or pass -C {name}=VALUE"
    return suggest(name, cls.keys)


def _toml_type(annotation: Any) -> type:
    return dict if is_table(annotation) else get_origin(annotation) or annotation


def _read_value(value: Any, annotation: Any, declared: Key, path: str, problems: Problems) -> Any:
    options = alternatives(annotation)
    chosen = next((option for option in options if _toml_type(option) is type(value)), None)
    if chosen is None:
        wanted = [_toml_type(option) for option in options]
        found = _WORDS.get(type(value), f"a {type(value).__name__}")
        problems.add(
            f"{FILE}: {path} must be {' or '.join(_WORDS[kind] for kind in wanted)}, not {found}",
            _type_hint(value, wanted, path),
        )
    elif is_table(chosen):
        return read_table(chosen, value, path, problems)
    elif isinstance(value, list):
        return [
            _read_value(item, get_args(chosen)[0], declared, f"{path}[{at}]", problems)
            for at, item in enumerate(value)
        ]
    elif isinstance(value, dict):
        return {
            name: _read_value(item, get_args(chosen)[1], declared, child(path, name), problems)
            for name, item in value.items()
        }
    elif isinstance(value, str) and "\0" in value:
        problems.add(f"{FILE}: {path} holds a NUL character", "remove it")
    elif declared.choices and value not in declared.choices:
        problems.add(f'{FILE}: {path} cannot be "{value}"', suggest(str(value), declared.choices))
    return value


def _type_hint(value: Any, wanted: list[type], path: str) -> str | None:
    if list in wanted and isinstance(value, str):
        return f'write ["{value}"]'
    if list in wanted and isinstance(value, dict):
        return f"write [[{path}]], with double brackets"
    if bool in wanted and isinstance(value, str):
        return "write true or false, without quotes"
    if str in wanted and isinstance(value, int | float) and not isinstance(value, bool):
        return f'write "{value}", with quotes'
    return None
