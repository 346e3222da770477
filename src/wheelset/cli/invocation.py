"""Turns a command's parsed arguments into an invocation."""

from __future__ import annotations

import os
from argparse import Namespace

from wheelset.cli.arguments.settings import destination_of
from wheelset.config.overrides import Invocation
from wheelset.config.settings import Settings, combine_repeated
from wheelset.config.table import Key
from wheelset.host.errors import UsageError


def invocation_from(arguments: Namespace, *, one_variant: bool = False) -> Invocation:
    """The settings that a command line gives.

    With `one_variant`, `--variant` is a setting like the others. Without it, the command reads
    `arguments.variant` itself.
    """
    config_settings = _config_settings(getattr(arguments, "config_setting", []))
    flags = _setting_flags(arguments)
    if one_variant and arguments.variant:
        flags["variant"] = _only_variant(arguments)
    return Invocation(flags, config_settings, dict(os.environ))


def _config_settings(assignments: list[str]) -> dict[str, str]:
    given: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"-C {assignment} has no value", f"write -C {assignment}=VALUE")
        given.setdefault(name, []).append(value)
    return {name: combine_repeated(name, values) for name, values in given.items()}


def _setting_flags(arguments: Namespace) -> dict[str, str]:
    flags = {}
    for name, key in Settings.keys.items():
        given = getattr(arguments, destination_of(name), None)
        if isinstance(given, bool):
            flags[name] = str(given).lower()
        elif given is not None:
            flags[name] = _with_absolute_paths(key, combine_repeated(name, given))
    return flags


def _with_absolute_paths(key: Key, value: str) -> str:
    """Settings take paths relative to the project, but a shell completes them from the current folder."""
    if key.separator is None:
        return _absolute_if_path(key, value)
    items = value.split(key.separator)
    return key.separator.join(_absolute_if_path(key, item) for item in items)


def _absolute_if_path(key: Key, item: str) -> str:
    if key.is_path and key.is_path(item):
        return os.path.abspath(os.path.expanduser(item))
    return item


def _only_variant(arguments: Namespace) -> str:
    variants: list[str] = arguments.variant
    if len(variants) > 1 or "all" in variants:
        raise UsageError(
            f"wheelset {arguments.command} takes one variant", "variants cannot be installed over each other"
        )
    return variants[0]
