"""Merges a variant or a `when` block into the configuration that came before it."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import reduce
from typing import Any

from wheelset.config.model import BuildConfig, Extension
from wheelset.config.table import Table


def merge_configs(base: BuildConfig, layer: BuildConfig) -> BuildConfig:
    """Lists append, tables merge, extensions merge by name, and a single value is replaced."""
    attributes = {key.attribute for key in BuildConfig.keys.values()}
    shared = {name: value for name, value in vars(layer).items() if name in attributes}
    return BuildConfig(**_merge(vars(base), shared))


def with_patterns_applied(config: BuildConfig) -> BuildConfig:
    """An extension whose name has a `*` is laid under each one that it matches."""
    patterns = [extension for extension in config.extensions if "*" in extension.name]
    if not patterns:
        return config
    extensions = []
    for extension in config.extensions:
        if "*" not in extension.name:
            matching = [pattern for pattern in patterns if fnmatchcase(extension.name, pattern.name)]
            extensions.append(reduce(_merge, [*matching, extension]))
    return config.changed(extensions=extensions)


def _merge(old: Any, new: Any) -> Any:
    if isinstance(new, Table) and type(old) is type(new):
        return type(new)(**_merge(vars(old), vars(new)))
    if isinstance(old, Table) and new is True:
        # `cmake = true` must not discard an earlier table of CMake's keys.
        return old
    if isinstance(new, dict):
        return _merge_dicts(old, new)
    if isinstance(new, list):
        return _merge_lists(old, new)
    return new


def _merge_dicts(old: object, new: dict[str, object]) -> dict[str, object]:
    merged = dict(old) if isinstance(old, dict) else {}
    for name, value in new.items():
        merged[name] = _merge(merged.get(name), value)
    return merged


def _merge_lists(old: object, new: list[Any]) -> list[Any]:
    items = list(new)
    if isinstance(old, list):
        items = old + items
    if items and isinstance(items[0], Extension):
        return _merge_by_name(items)
    return items


def _merge_by_name(extensions: list[Extension]) -> list[Extension]:
    merged: dict[str, Extension] = {}
    for extension in extensions:
        merged[extension.name] = _merge(merged.get(extension.name), extension)
    return list(merged.values())
