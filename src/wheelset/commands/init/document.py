"""Laying a draft into the text of pyproject.toml, whose comments and other tables stay."""

from __future__ import annotations

import re
from typing import Any

import tomlkit

from wheelset.commands.init.draft import Data, Draft, lookup
from wheelset.wheel.names import requirement_name

BACKEND = "wheelset.backend"

# The old backends, their plug-ins, and tools that wheelset requests by itself when the machine lacks them.
_SUPERSEDED = (
    "setuptools", "wheel", "setuptools-scm", "pytest-runner", "scikit-build", "scikit-build-core", "cmake", "ninja",
)  # fmt: skip
_INLINE = ("packages", "defines")
_WIDTH = 70


def rewrite(text: str, draft: Draft, cache_keys: list[Data]) -> str:
    """Tables that exist are edited in place. New ones are added as text, which cannot disturb the rest."""
    document: Any = tomlkit.parse(text)
    added = []
    requires = [line for line in draft.build_requires if requirement_name(line) not in _SUPERSEDED]
    if "build-system" in document:
        _edit_build_system(document["build-system"], requires)
    else:
        added.append(
            _section("build-system", {"requires": ["wheelset", *requires], "build-backend": BACKEND})
        )
    if "project" in document:
        _edit_project(document["project"], draft)
    else:
        added.append(
            _section("project", draft.project | ({"dynamic": draft.dynamic} if draft.dynamic else {}))
        )
    if draft.tool:
        added.append(_section("tool.wheelset", draft.tool))
    if lookup(document, "tool.uv") is None:
        added.append(_section("tool.uv", {"cache-keys": cache_keys}))
    else:
        _edit_uv(document["tool"]["uv"], cache_keys)
    return "\n\n".join(part.strip("\n") for part in [tomlkit.dumps(document), *added] if part.strip()) + "\n"


def _edit_build_system(table: Any, more: list[str]) -> None:
    requires = table.setdefault("requires", [])
    requires.insert(0, "wheelset")
    for at in reversed(range(1, len(requires))):
        if requirement_name(requires[at]) in (*_SUPERSEDED, "wheelset"):
            del requires[at]
    known = {requirement_name(line) for line in requires}
    requires.extend(line for line in more if requirement_name(line) not in known)
    table["build-backend"] = BACKEND
    table.pop("backend-path", None)


def _edit_project(table: Any, draft: Draft) -> None:
    for name, value in draft.project.items():
        if name not in table:
            table[name] = tomlkit.value(_value(value))
    if not draft.dynamic:
        table.pop("dynamic", None)
    elif list(table.get("dynamic", [])) != draft.dynamic:
        table["dynamic"] = draft.dynamic


def _edit_uv(table: Any, cache_keys: list[Data]) -> None:
    if "cache-keys" not in table:
        table["cache-keys"] = tomlkit.value(_value(cache_keys))
        return
    for key in cache_keys:
        if key not in table["cache-keys"]:
            table["cache-keys"].append(tomlkit.value(_value(key)))


def _section(path: str, table: Data, header: str = "[{}]") -> str:
    lines, children = [], []
    for name, value in table.items():
        key = tomlkit.key(name).as_string()
        if isinstance(value, dict) and header == "[{}]" and not _stays_inline(name, value):
            children.append(_section(f"{path}.{key}", value))
        elif name in ("extensions", "files", "when") and path in ("tool.wheelset", "tool.wheelset.when"):
            children += [_section(f"{path}.{key}", item, "[[{}]]") for item in value]
        else:
            lines.append(f"{key} = {_value(value)}")
    own = ["\n".join([header.format(path), *lines])] if lines or not children else []
    return "\n\n".join([*own, *children])


def _stays_inline(name: str, table: Data) -> bool:
    return name in ("readme", "license") or (name in _INLINE and len(_value(table)) <= _WIDTH)


def _value(value: Any, wrap: bool = True) -> str:
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(name).as_string()} = {_value(item, False)}" for name, item in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        items = [_value(item, False) for item in value]
        line = f"[{', '.join(items)}]"
        return (
            "[\n" + "".join(f"    {item},\n" for item in items) + "]" if wrap and len(line) > _WIDTH else line
        )
    if isinstance(value, str) and re.search(r'[\\"]', value) and value.isprintable() and "'" not in value:
        return f"'{value}'"
    return str(tomlkit.item(value).as_string())
