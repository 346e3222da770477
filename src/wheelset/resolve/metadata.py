"""Core metadata, entry points and licence files."""

from __future__ import annotations

import copy
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyproject_metadata
from packaging.requirements import Requirement
from packaging.version import Version
from pyproject_metadata import StandardMetadata
from pyproject_metadata.constants import KNOWN_PROJECT_FIELDS
from pyproject_metadata.errors import ExceptionGroup

from wheelset.config.model import BuildConfig
from wheelset.config.project import Project
from wheelset.config.rules import FIELDS
from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError, suggest
from wheelset.host.text import read_text
from wheelset.resolve.requirements import Need
from wheelset.wheel.names import is_valid_name, normalize

_README_TYPES = {
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".rst": "text/x-rst",
    ".txt": "text/plain",
    "": "text/plain",
}
_USUAL_LICENSE_FILE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|AUTHORS)([.\-_].*)?", re.IGNORECASE)
_SUPPLIED = {*FIELDS.values(), "version", "import-names", "import-namespaces"}
_OBJECT = re.compile(r"[\w]+(\.\w+)*(\s*:\s*\w+(\.\w+)*)?(\s*\[[\w\s,.-]*\])?")


class Metadata:
    """`[project]` together with what a merged table adds to it."""

    def __init__(self, project: Project, config: BuildConfig) -> None:
        self._project = project
        self.source_files: list[str] = []
        table = self._merged_table(config)
        self._base = _parse(table, project.root)
        self.license_files = self._license_files()

    def render(
        self, name: str, version: str, needs: Iterable[Need], dynamic: Iterable[str] | None = None
    ) -> str:
        """METADATA, or with `dynamic`, an sdist's PKG-INFO."""
        metadata = self._named(name, version)
        for need in needs:
            requirements = (
                metadata.optional_dependencies.setdefault(need.extra, [])
                if need.extra
                else metadata.dependencies
            )
            if need.line and Requirement(need.line) not in requirements:
                requirements.append(Requirement(need.line))
        if dynamic is not None:
            metadata.dynamic_metadata = sorted(
                {header for field in dynamic for header in pyproject_metadata.field_to_metadata(field)}
            )
            metadata.metadata_version = max(metadata.auto_metadata_version, "2.2")
        return _text(metadata)

    def render_part(self, name: str, version: str, main_name: str, needs: Iterable[Need]) -> str:
        metadata = self._named(name, version)
        metadata.description = f"Native files of {main_name}"
        metadata.readme = pyproject_metadata.Readme(
            f"This distribution is a part of {main_name}, which installs it.\n", None, "text/plain"
        )
        metadata.dependencies = [Requirement(need.line) for need in needs]
        metadata.optional_dependencies, metadata.import_names, metadata.import_namespaces = {}, None, None
        return _text(metadata)

    def entry_points(self) -> dict[str, dict[str, str]]:
        base = self._base
        return {
            "console_scripts": dict(base.scripts),
            "gui_scripts": dict(base.gui_scripts),
            **copy.deepcopy(base.entrypoints),
        }

    def _named(self, name: str, version: str) -> StandardMetadata:
        if not is_valid_name(name):
            raise WheelsetError(
                f'"{name}" is not a distribution name', 'use letters and digits, joined by ".", "_" or "-"'
            )
        metadata = copy.copy(self._base)
        metadata.name, metadata.version = name, Version(version)
        metadata.dependencies, metadata.optional_dependencies = list(metadata.dependencies), {}
        for extra, requirements in self._base.optional_dependencies.items():
            metadata.optional_dependencies.setdefault(normalize(extra), []).extend(requirements)
        return metadata

    def _merged_table(self, config: BuildConfig) -> dict[str, Any]:
        table = copy.deepcopy(self._project.table)
        _check_keys(table)
        # PEP 808 would raise the metadata version to 2.6, which PyPI may refuse. A wheel's fields are
        # all final, and an sdist marks the same fields as Dynamic without it.
        dynamic = table.pop("dynamic", [])
        table["version"] = "0"
        for field, more in (("classifiers", config.classifiers), ("license-files", config.license_files)):
            if more and isinstance(table.setdefault(field, []), list):
                table[field] += [item for item in dict.fromkeys(more) if item not in table[field]]
        _add_entries(table, "scripts", config.scripts)
        for group, entries in config.entry_points.items():
            if isinstance(table.setdefault("entry-points", {}), dict):
                _add_entries(table["entry-points"], group, entries)
        if {"import-names", "import-namespaces"} & set(dynamic):
            _add_import_names(table, config)
        if config.readme:
            if "readme" in table:
                raise WheelsetError(
                    "pyproject.toml: project.readme is both static and dynamic", "move it to [tool.wheelset]"
                )
            table["readme"] = config.readme
        self._inline_files(table)
        return table

    def _inline_files(self, table: dict[str, Any]) -> None:
        """pyproject-metadata would read these as strict UTF-8, and keep a byte-order mark."""
        if isinstance(readme := table.get("readme"), str):
            if Path(readme).suffix.lower() not in _README_TYPES:
                raise WheelsetError(
                    f"cannot tell the format of the readme {readme}",
                    'write readme = { file = "...", content-type = "text/markdown" }',
                )
            table["readme"] = {"file": readme, "content-type": _README_TYPES[Path(readme).suffix.lower()]}
        for field in ("readme", "license"):
            value = table.get(field)
            if isinstance(value, dict) and isinstance(value.get("file"), str) and "text" not in value:
                self.source_files.append(name := value.pop("file"))
                value["text"] = read_text(self._project.root / name, name)

    def _license_files(self) -> dict[str, str]:
        root, declared = self._project.root, self._base.license_files
        if declared is None:
            declared = [
                Path(path.name)
                for path in sorted(root.iterdir())
                if _USUAL_LICENSE_FILE.fullmatch(path.name) and path.is_file()
            ]
            legacy = self._project.table.get("license")
            if isinstance(legacy, dict) and ".." not in Path(legacy.get("file", "..")).parts:
                declared.append(Path(legacy["file"]))
            if isinstance(legacy, str) and declared:
                self._base.license_files = declared
        names = sorted({path.as_posix() for path in declared})
        self.source_files += names
        return {name: read_text(root / name, name) for name in names}


def _check_keys(table: dict[str, Any]) -> None:
    problems = Problems()
    for name in table.keys() - KNOWN_PROJECT_FIELDS:
        problems.add(f"pyproject.toml: project.{name} is not a field", suggest(name, KNOWN_PROJECT_FIELDS))
    for name in table.get("dynamic", []):
        if name not in _SUPPLIED:
            hint = (
                "give it a value in [project]" if name in KNOWN_PROJECT_FIELDS else suggest(name, _SUPPLIED)
            )
            problems.add(
                f'pyproject.toml: project.dynamic names "{name}", which wheelset cannot supply', hint
            )
    if "version" in table and "version" in table.get("dynamic", []):
        problems.add("pyproject.toml: project.version is both static and dynamic", "remove one of the two")
    if "\n" in str(table.get("description", "")).strip():
        problems.add(
            "pyproject.toml: project.description has several lines",
            "keep one line, and put the rest in the readme",
        )
    elif isinstance(table.get("description"), str):
        table["description"] = table["description"].strip()
    problems.raise_any()


def _add_entries(table: dict[str, Any], field: str, entries: Mapping[str, str]) -> None:
    if not entries or not isinstance(table.setdefault(field, {}), dict):
        return
    for name, value in entries.items():
        if table[field].setdefault(name, value) != value:
            raise WheelsetError(
                f'pyproject.toml: "{name}" in {field} is static, and cannot be changed',
                "move it from [project] to [tool.wheelset]",
            )


def _add_import_names(table: dict[str, Any], config: BuildConfig) -> None:
    names = [path.removesuffix(".py").replace("/", ".") for path in config.packages]
    names += [
        extension.name
        for extension in config.extensions
        if not any(extension.name.startswith(f"{name}.") for name in names)
    ]
    parents = {name.rsplit(".", depth)[0] for name in names for depth in range(1, name.count(".") + 1)} - set(
        names
    )
    for field, more in (("import-names", names), ("import-namespaces", sorted(parents))):
        static = [item.partition(";")[0].strip() for item in table.get(field, [])]
        if more:
            table[field] = [*table.get(field, []), *(name for name in more if name not in static)]


def _parse(table: dict[str, Any], root: Path) -> StandardMetadata:
    problems = Problems()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            metadata = StandardMetadata.from_pyproject({"project": table}, root, all_errors=True)
        except ExceptionGroup as group:
            for error in _leaves(group):
                problems.add(f"pyproject.toml: {error}")
    problems.raise_any()
    for warning in caught:
        report.warn(f"pyproject.toml: {warning.message}")
    if isinstance(metadata.license, str):
        from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

        try:
            metadata.license = canonicalize_license_expression(metadata.license)
        except InvalidLicenseExpression as error:
            raise WheelsetError(
                f"pyproject.toml: project.license: {error}", 'use an SPDX expression, such as "MIT"'
            ) from None
    return metadata


def _leaves(error: BaseException) -> list[BaseException]:
    return (
        [leaf for inner in error.exceptions for leaf in _leaves(inner)]
        if isinstance(error, ExceptionGroup)
        else [error]
    )


def _text(metadata: StandardMetadata) -> str:
    for extra in metadata.optional_dependencies:
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", extra):
            raise WheelsetError(
                f'"{extra}" is not a name for an extra', 'use letters and digits, joined by "-"'
            )
    for requirement in [
        *metadata.dependencies,
        *(item for items in metadata.optional_dependencies.values() for item in items),
    ]:
        if requirement.url:
            report.warn(
                f"{requirement.name} is required by URL, which PyPI refuses",
                'url-requirements = "name" keeps only the name',
            )
    return metadata.as_rfc822().as_bytes().decode()


def entry_points_text(groups: Mapping[str, Mapping[str, str]]) -> str:
    problems, sections = Problems(), []
    for group, entries in groups.items():
        for name, value in entries.items():
            is_script = group.endswith("_scripts")
            if not re.fullmatch(r"[^\s=\[#;/\\]([^=\n\r/\\]*[^\s=/\\])?", name) or not re.fullmatch(
                r"[\w.-]+", group
            ):
                problems.add(f'"{name}" in {group} is not a name for an entry point')
            if not _OBJECT.fullmatch(value) or "\n" in value or (is_script and ":" not in value):
                problems.add(f'the entry point {name} is "{value}"', 'write it as "package.module:function"')
        if entries:
            sections.append(
                f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
            )
    problems.raise_any()
    return "\n".join(sections)
