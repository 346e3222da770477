"""The JSON schema and the reference page, both made from the model."""

from __future__ import annotations

import json
from typing import Any, get_args, get_origin

from wheelset.config.model import BuildConfig, Config, Provider, Variant, When
from wheelset.config.reader import alternatives, is_table
from wheelset.config.settings import HONOURED, Settings
from wheelset.config.table import REQUIRED, Key, Table, plain

_JSON_TYPES = {bool: "boolean", int: "integer", str: "string"}


def json_schema() -> dict[str, Any]:
    """A schema for the `[tool.wheelset]` table."""
    definitions: dict[str, Any] = {}
    top = _table_schema(Config, definitions)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "tool.wheelset",
        **top,
        "$defs": definitions,
    }


def _table_schema(cls: type[Table], definitions: dict[str, Any]) -> dict[str, Any]:
    properties = {
        name: {"description": key.help, **_schema(key.type, key, definitions)}
        for name, key in cls.keys.items()
    }
    required = [name for name, key in cls.keys.items() if key.default is REQUIRED]
    return {"type": "object", "additionalProperties": False, "required": required, "properties": properties}


def _schema(annotation: Any, key: Key, definitions: dict[str, Any]) -> dict[str, Any]:
    options = alternatives(annotation)
    if len(options) > 1:
        return {"anyOf": [_schema(option, key, definitions) for option in options]}
    (only,) = options
    if is_table(only):
        if only.__name__ not in definitions:
            definitions[only.__name__] = _table_schema(only, definitions)
        return {"$ref": f"#/$defs/{only.__name__}"}
    if get_origin(only) is list:
        return {"type": "array", "items": _schema(get_args(only)[0], key, definitions)}
    if get_origin(only) is dict:
        return {"type": "object", "additionalProperties": _schema(get_args(only)[1], key, definitions)}
    return {"enum": list(key.choices)} if key.choices else {"type": _JSON_TYPES[only]}


def reference_page() -> str:
    sections = [
        "# Reference",
        "Generated from the configuration model by `scripts/generate_docs.py`, as is the "
        "[JSON schema](wheelset.schema.json) of `[tool.wheelset]`.",
        "## Settings",
        f"{Settings.__doc__} The flag is the strongest, then the config setting, that variable, a variable "
        "named in `env`, and `[tool.wheelset.settings]`.",
        _rows(Settings.keys),
        "These variables are honoured too: "
        + ", ".join(f"`{name}`" for name in (*HONOURED, "NO_COLOR"))
        + ". "
        "`WHEELSET_CACHE_DIR` moves the user's cache, and `WHEELSET_CACHE_SIZE` bounds its downloads.",
        "## `[tool.wheelset]`",
        f"{BuildConfig.__doc__} Paths are relative to `pyproject.toml`.",
        _rows(BuildConfig.keys),
        "Only the top table takes these:",
        _rows(_own_keys(Config)),
    ]
    for path, cls in [
        ("variants.NAME", Variant),
        ("when", When),
        ("providers.NAME", Provider),
        *_subtables("", BuildConfig),
    ]:
        shared = " It also takes every key of the top table." if issubclass(cls, BuildConfig) else ""
        sections += [f"### `{path}`", f"{cls.__doc__}{shared}", _rows(_own_keys(cls))]
    return "\n\n".join(sections) + "\n"


def _own_keys(cls: type[Table]) -> dict[str, Key]:
    return {name: key for name, key in cls.keys.items() if BuildConfig.keys.get(name) is not key}


def _subtables(prefix: str, cls: type[Table]) -> list[tuple[str, type[Table]]]:
    found = []
    for name, key in cls.keys.items():
        for option in alternatives(key.type):
            path = prefix + name + (".NAME" if get_origin(option) is dict else "")
            for inner in filter(
                is_table, alternatives(get_args(option)[-1]) if get_origin(option) else [option]
            ):
                found += [(path, inner), *_subtables(f"{path}.", inner)]
    return found


def _rows(keys: dict[str, Key]) -> str:
    lines = ["| key | type | default | meaning |", "|---|---|---|---|"]
    for name, key in keys.items():
        value = "" if key.default is REQUIRED else plain(key.default)
        default = (
            "required" * (key.default is REQUIRED)
            if value in (None, "", [], {})
            else f"`{json.dumps(value)}`"
        )
        choices = f" One of {', '.join(f'`{choice}`' for choice in key.choices)}." if key.choices else ""
        meaning = (key.help + choices).replace("|", "\\|")
        lines.append(f"| `{name}` | {_type_name(key.type)} | {default} | {meaning} |")
    return "\n".join(lines)


def _type_name(annotation: Any) -> str:
    names = []
    for option in alternatives(annotation):
        if origin := get_origin(option):
            inner = alternatives(get_args(option)[-1])
            kind = "list" if origin is list else "table"
            names.append(f"{kind} of {_type_name(inner[0]).split()[0]}s" if len(inner) == 1 else kind)
        else:
            names.append("table" if is_table(option) else _JSON_TYPES[option])
    return " or ".join(names)
