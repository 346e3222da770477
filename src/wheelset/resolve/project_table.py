"""Fills in the dynamic fields of `[project]` from the merged configuration."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from pyproject_metadata.constants import KNOWN_PROJECT_FIELDS

from wheelset.config.model import BuildConfig
from wheelset.host.errors import Problems, WheelsetError, suggest

ProjectTable = dict[str, Any]
"""`[project]` as the user wrote it. A value may have any type until pyproject-metadata has checked it."""

IMPORT_FIELDS = ("import-names", "import-namespaces")
"""The fields that follow from `packages` and `extensions`."""


def static_table(written: ProjectTable, config: BuildConfig) -> ProjectTable:
    """A copy without `dynamic`. The requirements are added later, and the version is a placeholder."""
    _check_fields(written)
    table = copy.deepcopy(written)
    if isinstance(table.get("description"), str):
        table["description"] = table["description"].strip()
    # PEP 808 would raise the metadata version to 2.6, which PyPI may refuse. A wheel's fields are
    # all final, and an sdist marks the same fields as Dynamic without it.
    dynamic = table.pop("dynamic", [])
    table["version"] = "0"

    _add_items(table, "classifiers", config.classifiers)
    _add_items(table, "license-files", config.license_files)
    _add_entry_points(table, "scripts", config.scripts)
    for group, entries in config.entry_points.items():
        groups = table.setdefault("entry-points", {})
        if isinstance(groups, dict):
            _add_entry_points(groups, group, entries)
    if any(field in dynamic for field in IMPORT_FIELDS):
        _add_import_names(table, config)
    if config.readme:
        if "readme" in table:
            raise WheelsetError(
                "pyproject.toml: project.readme has a value, and is also listed in project.dynamic",
                'remove "readme" from project.dynamic, or move the readme key to [tool.wheelset]',
            )
        table["readme"] = config.readme
    return table


def _check_fields(table: ProjectTable) -> None:
    problems = Problems()
    for name in table:
        if name not in KNOWN_PROJECT_FIELDS:
            problems.add(
                f"pyproject.toml: project.{name} is not a field of [project]",
                suggest(name, KNOWN_PROJECT_FIELDS),
            )

    dynamic = table.get("dynamic", [])
    suppliable = {key.field for key in BuildConfig.keys.values() if key.field}
    suppliable.update(["version", *IMPORT_FIELDS])
    for name in dynamic:
        if name in suppliable:
            continue
        message = f'pyproject.toml: project.dynamic names "{name}", which wheelset cannot supply'
        if name in KNOWN_PROJECT_FIELDS:
            problems.add(message, "remove it from project.dynamic, and give it a value in [project]")
        else:
            problems.add(message, suggest(name, suppliable))

    if "version" in table and "version" in dynamic:
        problems.add(
            "pyproject.toml: project.version has a value, and is also listed in project.dynamic",
            "remove one of the two",
        )
    if "\n" in str(table.get("description", "")).strip():
        problems.add(
            "pyproject.toml: project.description has several lines",
            "keep one line, and put the rest in the readme",
        )
    problems.raise_any()


def _add_items(table: ProjectTable, field: str, items: list[str]) -> None:
    for item in items:
        present = table.setdefault(field, [])
        if isinstance(present, list) and item not in present:
            present.append(item)


def _add_entry_points(table: ProjectTable, group: str, entries: Mapping[str, str]) -> None:
    for name, value in entries.items():
        present = table.setdefault(group, {})
        if not isinstance(present, dict):
            return
        if present.get(name, value) != value:
            raise WheelsetError(
                f'pyproject.toml: "{name}" in {group} is set in [project], '
                "so [tool.wheelset] cannot change it",
                "move it from [project] to [tool.wheelset]",
            )
        present[name] = value


def _add_import_names(table: ProjectTable, config: BuildConfig) -> None:
    names = [path.removesuffix(".py").replace("/", ".") for path in config.packages]
    package_prefixes = tuple(f"{name}." for name in names)
    for extension in config.extensions:
        if not extension.name.startswith(package_prefixes):
            names.append(extension.name)

    parents = set()
    for name in names:
        while "." in name:
            name = name.rpartition(".")[0]
            parents.add(name)
    _add_names(table, "import-names", names)
    _add_names(table, "import-namespaces", sorted(parents - set(names)))


def _add_names(table: ProjectTable, field: str, names: list[str]) -> None:
    if not names:
        return
    static = list(table.get(field, []))
    # A static name may be followed by "; private".
    static_names = [item.partition(";")[0].strip() for item in static]
    table[field] = static + [name for name in names if name not in static_names]
