"""The JSON schema and the reference page, both made from the model."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, get_args, get_origin

from wheelset.config.model import BuildConfig, Config, Matrix, Provider, Variant, When
from wheelset.config.reader import alternatives, is_table
from wheelset.config.settings import HONOURED, Settings
from wheelset.config.table import REQUIRED, Key, Table, plain

Schema = dict[str, object]

_JSON_TYPES = {bool: "boolean", int: "integer", str: "string"}

# The page of the manual that explains each table of `[tool.wheelset]`: its title and its file.
_GUIDES = {
    "cmake": ("CMake", "cmake.md"),
    "commands": ("Commands", "commands.md"),
    "extensions": ("Extensions", "extensions.md"),
    "files": ("Configuring a project", "projects.md"),
    "generate": ("Templates", "templates.md"),
    "libraries": ("Shared libraries", "libraries.md"),
    "matrix": ("Releasing", "releasing.md"),
    "options.NAME": ("Configuring a project", "projects.md"),
    "parts.NAME": ("Split builds", "split.md"),
    "precompiled": ("Development", "development.md"),
    "sdist": ("Sdists and monorepos", "sdists.md"),
    "variants.NAME": ("Variants and nightlies", "variants.md"),
    "version": ("Versions", "versions.md"),
    "when": ("Configuring a project", "projects.md"),
}


def json_schema() -> Schema:
    """A schema for the `[tool.wheelset]` table."""
    definitions: dict[str, Schema] = {}
    top = _table_schema(Config, definitions)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "tool.wheelset",
        **top,
        "$defs": definitions,
    }


def _table_schema(cls: type[Table], definitions: dict[str, Schema]) -> Schema:
    properties = {
        name: {"description": key.help, **_schema(key.type, key, definitions)}
        for name, key in cls.keys.items()
    }
    required = [name for name, key in cls.keys.items() if key.default is REQUIRED]
    return {"type": "object", "additionalProperties": False, "required": required, "properties": properties}


def _schema(annotation: Any, key: Key, definitions: dict[str, Schema]) -> Schema:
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
    if key.choices:
        return {"enum": list(key.choices)}
    return {"type": _JSON_TYPES[only]}


def reference_page() -> str:
    """The text of docs/reference.md."""
    sections = [
        "# Reference",
        "This page lists every [setting](#settings), which is chosen for one run, and every key of "
        "[`[tool.wheelset]`](#toolwheelset), which describes the project. "
        "The [glossary](glossary.md) explains the words. "
        "For completion in an editor, use the [JSON schema](wheelset.schema.json) of the keys.",
        "<!-- Written by scripts/generate_docs.py. Do not edit. -->",
        *_settings_sections(),
        *_table_sections(),
    ]
    return "\n\n".join(sections) + "\n"


def _settings_sections() -> list[str]:
    lists = [name for name, key in Settings.keys.items() if key.separator]
    return [
        "## Settings",
        "A setting can be given in five ways. Where several are used, the first in this list wins:",
        "1. a flag of the `wheelset` command: `--build-type Debug`\n"
        "2. a config setting, which pip, uv and build take too: `-C build-type=Debug`\n"
        "3. an environment variable: `WHEELSET_BUILD_TYPE=Debug`\n"
        "4. a variable of the project's own, which `[tool.wheelset.env]` connects to the setting\n"
        '5. the default in `[tool.wheelset.settings]`: `build-type = "Debug"`',
        "If a flag or a config setting is repeated, its last value counts. "
        f"These collect all their values: {_code_list(lists)}.",
        _key_table(Settings.keys),
        f"wheelset also obeys these variables of other tools: {_code_list([*HONOURED, 'NO_COLOR'])}.",
        "`WHEELSET_CACHE_DIR` moves wheelset's cache, and `WHEELSET_CACHE_SIZE` limits the downloads kept there.",
    ]


def _table_sections() -> list[str]:
    sections = [
        "## `[tool.wheelset]`",
        f"{BuildConfig.__doc__} Paths are relative to `pyproject.toml`. "
        "A key that adds to a field of `[project]` needs that field in `project.dynamic`. "
        "[Templates](templates.md) are names in braces, such as `{cuda.major}`, that wheelset fills in.",
        _key_table(BuildConfig.keys),
        "These can stand only in `[tool.wheelset]` itself:",
        _key_table(_own_keys(Config)),
    ]
    tables: dict[str, type[Table]] = {"variants.NAME": Variant, "when": When, "providers.NAME": Provider}
    tables |= {"matrix": Matrix, **_subtables("matrix.", Matrix)}
    tables |= _subtables("", BuildConfig)
    for path, cls in tables.items():
        summary = str(cls.__doc__)
        if issubclass(cls, BuildConfig):
            summary += " It also takes the keys of [`[tool.wheelset]`](#toolwheelset)."
        if path in _GUIDES:
            title, page = _GUIDES[path]
            summary += f" See [{title}]({page})."
        sections += [f"### `{path}`", summary, _key_table(_own_keys(cls))]
    return sections


def _own_keys(cls: type[Table]) -> dict[str, Key]:
    return {name: key for name, key in cls.keys.items() if BuildConfig.keys.get(name) is not key}


def _subtables(prefix: str, cls: type[Table]) -> dict[str, type[Table]]:
    """The tables that can stand inside `cls`, at any depth, by key path."""
    found = {}
    for name, key in cls.keys.items():
        for option in alternatives(key.type):
            path = prefix + name
            if get_origin(option) is dict:
                path += ".NAME"
            for item_type in _item_types(option):
                if is_table(item_type):
                    found[path] = item_type
                    found |= _subtables(f"{path}.", item_type)
    return found


def _item_types(annotation: Any) -> list[Any]:
    """The types of a list's or dict's values, or else the type itself."""
    if get_origin(annotation) is None:
        return [annotation]
    return alternatives(get_args(annotation)[-1])


def _key_table(keys: dict[str, Key]) -> str:
    lines = ["| key | type | default | meaning |", "|---|---|---|---|"]
    for name, key in keys.items():
        types = " or ".join(_type_name(option) for option in alternatives(key.type))
        lines.append(f"| `{name}` | {types} | {_default_cell(key)} | {_meaning_cell(key)} |")
    return "\n".join(lines)


def _default_cell(key: Key) -> str:
    if key.default is REQUIRED:
        return "required"
    value = plain(key.default)
    if value in (None, "", [], {}):
        return ""
    return f"`{json.dumps(value)}`"


def _meaning_cell(key: Key) -> str:
    meaning = key.help
    if key.templates:
        meaning += " Takes templates."
    if key.choices:
        meaning += f" One of {_code_list(key.choices)}."
    return meaning.replace("|", "\\|")


def _code_list(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _type_name(annotation: Any) -> str:
    kind = _kind_name(annotation)
    if get_origin(annotation) is None:
        return kind
    item_types = _item_types(annotation)
    if len(item_types) > 1:
        return kind
    return f"{kind} of {_kind_name(item_types[0])}s"


def _kind_name(annotation: Any) -> str:
    if get_origin(annotation) is list:
        return "list"
    if get_origin(annotation) is dict or is_table(annotation):
        return "table"
    return _JSON_TYPES[annotation]
