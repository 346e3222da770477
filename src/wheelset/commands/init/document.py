"""Writing a draft into the text of pyproject.toml, keeping its comments and other tables."""

from __future__ import annotations

import re
from collections.abc import MutableMapping
from typing import Any

import tomlkit

from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.remaining import as_comments, remaining
from wheelset.wheel.names import requirement_name

BACKEND = "wheelset.backend"

# The old backends, their plug-ins, and tools that wheelset requests by itself when the machine lacks them.
_SUPERSEDED = (
    "setuptools",
    "wheel",
    "setuptools-scm",
    "setuptools-scm-git-archive",
    "vcs-versioning",
    "versioneer",
    "pytest-runner",
    "scikit-build",
    "scikit-build-core",
    "hatch-fancy-pypi-readme",
    "cmake",
    "ninja",
)
_ALWAYS_INLINE = ("readme", "license")
_INLINE_IF_SHORT = ("packages", "defines")
_ARRAYS_OF_TABLES = ("commands", "extensions", "files", "generate", "when")
_MAX_WIDTH = 70

_EditableTable = MutableMapping[str, Any]


def is_superseded(requirement: str) -> bool:
    return requirement_name(requirement) in _SUPERSEDED


def rewrite(text: str, draft: Draft, cache_keys: list[TomlTable]) -> str:
    """The new text of pyproject.toml.

    Tables that exist are edited in place. New ones are appended as text, which cannot disturb the rest.
    """
    document: Any = tomlkit.parse(text)
    added = []

    requires = [line for line in draft.build_requires if not is_superseded(line)]
    requires = [line for line in requires if requirement_name(line) not in draft.unused_requires]
    if "build-system" in document:
        _edit_build_system(document["build-system"], requires, draft.unused_requires)
    else:
        build_system = {"requires": ["wheelset", *requires], "build-backend": BACKEND}
        added.append(_format_table("build-system", build_system))

    if "project" in document:
        _edit_project(document["project"], draft)
    else:
        project = dict(draft.project)
        if draft.dynamic:
            project["dynamic"] = draft.dynamic
        added.append(_format_table("project", project))

    added.append(_format_tool(draft))

    if lookup(document, "tool.uv") is None:
        added.append(_format_table("tool.uv", {"cache-keys": cache_keys}))
    else:
        _edit_uv(document["tool"]["uv"], cache_keys)

    blocks = [block.strip("\n") for block in (tomlkit.dumps(document), *added) if block.strip()]
    return "\n\n".join(blocks) + "\n"


def _format_tool(draft: Draft) -> str:
    """`[tool.wheelset]`, below the comments on what is left to do."""
    left = remaining(draft)
    tool: TomlTable = {}
    if left.blockers:
        tool["unfinished"] = left.blockers
    tool |= {name: value for name, value in draft.tool.items() if name != "unfinished"}
    text = as_comments(left)
    if tool:
        text += "\n" + _format_table("tool.wheelset", tool)
    return text


def _edit_build_system(table: _EditableTable, more_requires: list[str], unused: list[str]) -> None:
    # The array is edited and not replaced, to keep the comments inside it.
    requires = table.setdefault("requires", [])
    requires.insert(0, "wheelset")
    for index in reversed(range(1, len(requires))):
        if requirement_name(requires[index]) in (*_SUPERSEDED, *unused, "wheelset"):
            del requires[index]
    present = {requirement_name(line) for line in requires}
    requires.extend(line for line in more_requires if requirement_name(line) not in present)
    table["build-backend"] = BACKEND
    table.pop("backend-path", None)


def _edit_project(table: _EditableTable, draft: Draft) -> None:
    for name, value in draft.project.items():
        if name not in table:
            table[name] = tomlkit.value(_format_value(value))
    if not draft.dynamic:
        table.pop("dynamic", None)
    elif list(table.get("dynamic", [])) != draft.dynamic:
        table["dynamic"] = draft.dynamic


def _edit_uv(table: _EditableTable, cache_keys: list[TomlTable]) -> None:
    if "cache-keys" not in table:
        table["cache-keys"] = tomlkit.value(_format_value(cache_keys))
        return
    for key in cache_keys:
        if key not in table["cache-keys"]:
            table["cache-keys"].append(tomlkit.value(_format_value(key)))


def _format_table(path: str, table: TomlTable, *, in_array: bool = False) -> str:
    """A table under its header, followed by the tables inside it."""
    lines = []
    children = []
    for name, value in table.items():
        key = _format_key(name)
        if isinstance(value, dict) and not in_array and not _stays_inline(name, value):
            children.append(_format_table(f"{path}.{key}", value))
        elif name in _ARRAYS_OF_TABLES and value and _holds_build_keys(path):
            children += [_format_table(f"{path}.{key}", item, in_array=True) for item in value]
        elif isinstance(value, dict) and name not in _ALWAYS_INLINE:
            lines += _format_dotted(key, value)
        else:
            lines.append(f"{key} = {_format_value(value)}")
    # An item of an array needs its header even if it holds nothing but tables.
    if children and not lines and not in_array:
        return "\n\n".join(children)
    header = f"[[{path}]]" if in_array else f"[{path}]"
    return "\n\n".join(["\n".join([header, *lines]), *children])


def _holds_build_keys(path: str) -> bool:
    return bool(re.fullmatch(r"tool\.wheelset(\.variants\.[\w-]+)?(\.when)?", path))


def _format_dotted(key: str, table: TomlTable) -> list[str]:
    """A table inside an item of an array: on one line if that is short, and otherwise as dotted keys."""
    line = _format_inline(table)
    if len(line) <= _MAX_WIDTH or key in ("if", "unless"):
        return [f"{key} = {line}"]
    lines = []
    for name, value in table.items():
        inner_key = f"{key}.{_format_key(name)}"
        if isinstance(value, dict):
            lines += _format_dotted(inner_key, value)
        else:
            lines.append(f"{inner_key} = {_format_value(value)}")
    return lines


def _stays_inline(name: str, table: TomlTable) -> bool:
    if name in _INLINE_IF_SHORT:
        return len(_format_inline(table)) <= _MAX_WIDTH
    return name in _ALWAYS_INLINE


def _format_key(name: str) -> str:
    return tomlkit.key(name).as_string()


def _format_value(value: object) -> str:
    """A value on one line, or a long list with an item on each line."""
    if not isinstance(value, list):
        return _format_item(value)
    line = _format_inline(value)
    if len(line) <= _MAX_WIDTH:
        return line
    items = [f"    {_format_item(item)}," for item in value]
    return "\n".join(["[", *items, "]"])


def _format_item(value: object) -> str:
    if isinstance(value, str) and _suits_several_lines(value):
        # TOML drops the line break that follows the opening quotes.
        return f"'''\n{value}'''"
    return _format_inline(value)


def _suits_several_lines(text: str) -> bool:
    """Whether it has line breaks, and nothing that a literal string cannot hold."""
    if "\n" not in text or "'''" in text or text.endswith("'"):
        return False
    return text.replace("\n", "").replace("\t", "").isprintable()


def _format_inline(value: Any) -> str:
    if isinstance(value, dict):
        if not value:
            return "{}"
        pairs = [f"{_format_key(name)} = {_format_inline(item)}" for name, item in value.items()]
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_inline, value)) + "]"
    if isinstance(value, str) and _reads_better_as_literal(value):
        return f"'{value}'"
    return str(tomlkit.item(value).as_string())


def _reads_better_as_literal(text: str) -> bool:
    needs_escapes = "\\" in text or '"' in text
    return needs_escapes and text.isprintable() and "'" not in text
