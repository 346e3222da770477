"""The one way in which a variant or a `when` block is laid over what came before it."""

from __future__ import annotations

from typing import Any

from wheelset.config.model import BuildConfig, Extension
from wheelset.config.table import Table


def merge_configs(base: BuildConfig, layer: BuildConfig) -> BuildConfig:
    """Lists append, tables merge, extensions merge by name, and a single value is replaced."""
    attributes = {key.attribute for key in BuildConfig.keys.values()}
    return BuildConfig(
        **_merge(vars(base), {name: value for name, value in vars(layer).items() if name in attributes})
    )


def _merge(old: Any, new: Any) -> Any:
    if isinstance(new, Table) and type(old) is type(new):
        return type(new)(**_merge(vars(old), vars(new)))
    if isinstance(old, Table) and new is True:
        return old
    if isinstance(new, dict):
        old = old if isinstance(old, dict) else {}
        return {**old, **{name: _merge(old.get(name), value) for name, value in new.items()}}
    if isinstance(new, list):
        items = [*(old if isinstance(old, list) else ()), *new]
        return _by_name(items) if items and isinstance(items[0], Extension) else items
    return new


def _by_name(extensions: list[Extension]) -> list[Extension]:
    merged: dict[str, Extension] = {}
    for extension in extensions:
        merged[extension.name] = _merge(merged.get(extension.name), extension)
    return list(merged.values())
