"""Core metadata, entry points and licence files."""

from __future__ import annotations

import copy
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import pyproject_metadata
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.requirements import Requirement
from packaging.version import Version
from pyproject_metadata import StandardMetadata
from pyproject_metadata.errors import ExceptionGroup

from wheelset.config.model import BuildConfig
from wheelset.config.project import Project
from wheelset.host import patterns, report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.host.text import read_text
from wheelset.resolve.project_table import ProjectTable, static_table
from wheelset.resolve.requirements import WheelRequirement
from wheelset.wheel.names import is_valid_name, normalize

_README_TYPES = {
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".rst": "text/x-rst",
    ".txt": "text/plain",
    "": "text/plain",
}
_USUAL_LICENSE_FILE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|AUTHORS)([.\-_].*)?", re.IGNORECASE)


class Metadata:
    """`[project]` together with what a merged configuration adds to it, read and checked."""

    def __init__(self, project: Project, config: BuildConfig) -> None:
        # PEP 639 has no spelling for a licence above the project, so pyproject-metadata must not see one.
        above = [glob for glob in config.license_files if glob.startswith("../")]
        inside = [glob for glob in config.license_files if glob not in above]
        table = static_table(project.table, config.changed(license_files=inside))
        inlined = _inline_files(table, project.root)
        self._base = _parse(table, project.root)

        paths = self._base.license_files
        if paths is None:
            paths = _find_license_files(project)
            # License-File needs metadata version 2.4, which a licence expression has asked for anyway.
            if paths and isinstance(project.table.get("license"), str):
                self._base.license_files = paths
        self.license_paths = {name: name for name in sorted({path.as_posix() for path in paths})}
        """The path of each licence file, by its name in the metadata."""
        if above:
            self.license_paths |= _licenses_above(project.root, above, set(self.license_paths))
            if not isinstance(project.table.get("license"), dict):
                self._base.license_files = [Path(name) for name in self.license_paths]

        self.license_files = {
            name: read_text(project.root / path, path) for name, path in self.license_paths.items()
        }
        """The text of each licence file, by that name."""
        self.source_files = [*inlined, *self.license_paths.values()]
        """Every file that was read, other than pyproject.toml."""

    def render(
        self,
        name: str,
        version: str,
        requirements: Iterable[WheelRequirement],
        dynamic: Iterable[str] | None = None,
    ) -> str:
        """The main wheel's METADATA, or with `dynamic`, an sdist's PKG-INFO."""
        metadata = self._copy_as(name, version)
        for requirement in requirements:
            listed = metadata.dependencies
            if requirement.extra:
                listed = metadata.optional_dependencies.setdefault(requirement.extra, [])
            if not requirement.line:
                continue
            parsed = Requirement(requirement.line)
            if parsed not in listed:
                listed.append(parsed)
        if dynamic is not None:
            headers: set[str] = set()
            for field in dynamic:
                headers.update(pyproject_metadata.field_to_metadata(field))
            metadata.dynamic_metadata = sorted(headers)
            metadata.metadata_version = max(metadata.auto_metadata_version, "2.2")
        return _to_text(metadata)

    def render_part(
        self, name: str, version: str, main_name: str, requirements: Iterable[WheelRequirement]
    ) -> str:
        """A part's METADATA."""
        metadata = self._copy_as(name, version)
        metadata.description = f"Native files of {main_name}"
        metadata.readme = pyproject_metadata.Readme(
            f"This distribution is a part of {main_name}, which installs it.\n", None, "text/plain"
        )
        metadata.dependencies = [Requirement(requirement.line) for requirement in requirements]
        metadata.optional_dependencies = {}
        metadata.import_names = None
        metadata.import_namespaces = None
        return _to_text(metadata)

    def entry_points(self) -> dict[str, dict[str, str]]:
        """The entry points by group, as a copy that the caller may change."""
        return {
            "console_scripts": dict(self._base.scripts),
            "gui_scripts": dict(self._base.gui_scripts),
            **copy.deepcopy(self._base.entrypoints),
        }

    def _copy_as(self, name: str, version: str) -> StandardMetadata:
        if not is_valid_name(name):
            raise WheelsetError(
                f'"{name}" is not a distribution name', 'use letters and digits, joined by ".", "_" or "-"'
            )
        metadata = copy.copy(self._base)
        metadata.name = name
        metadata.version = Version(version)
        metadata.dependencies = list(self._base.dependencies)
        metadata.optional_dependencies = {}
        for extra, requirements in self._base.optional_dependencies.items():
            metadata.optional_dependencies.setdefault(normalize(extra), []).extend(requirements)
        return metadata


def _inline_files(table: ProjectTable, root: Path) -> list[str]:
    """Put the text of the readme and the licence in place of their file names, and return those names.

    pyproject-metadata would read them as strict UTF-8, and keep a byte-order mark.
    """
    readme = table.get("readme")
    if isinstance(readme, str):
        content_type = _README_TYPES.get(Path(readme).suffix.lower())
        if content_type is None:
            raise WheelsetError(
                f"cannot tell the format of the readme {readme}",
                'write readme = { file = "...", content-type = "text/markdown" }',
            )
        table["readme"] = {"file": readme, "content-type": content_type}
    names = []
    for field in ("readme", "license"):
        value = table.get(field)
        if isinstance(value, dict) and isinstance(value.get("file"), str) and "text" not in value:
            name = value.pop("file")
            value["text"] = read_text(root / name, name)
            names.append(name)
    return names


def _find_license_files(project: Project) -> list[Path]:
    """The licence files of a project that has no `license-files`: those with usual names, and `license.file`."""
    paths = []
    for path in sorted(project.root.iterdir()):
        if _USUAL_LICENSE_FILE.fullmatch(path.name) and path.is_file():
            paths.append(Path(path.name))
    legacy = project.table.get("license")
    if isinstance(legacy, dict) and "file" in legacy:
        path = Path(legacy["file"])
        if ".." not in path.parts:
            paths.append(path)
    return paths


def _licenses_above(root: Path, globs: list[str], taken: set[str]) -> dict[str, str]:
    paths: dict[str, str] = {}
    for glob in globs:
        files = patterns.expand_files(root, [glob])
        if not files:
            raise WheelsetError(
                f'tool.wheelset.license-files names "{glob}", which matches no file', "correct the path"
            )
        for file in files:
            path = Path(os.path.relpath(file, root)).as_posix()
            name = path.replace("../", "")
            if name in taken or paths.get(name, path) != path:
                name = path.replace("../", "parent/")
            paths[name] = path
    return paths


def _parse(table: ProjectTable, root: Path) -> StandardMetadata:
    problems = Problems()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            metadata = StandardMetadata.from_pyproject({"project": table}, root, all_errors=True)
        except ExceptionGroup as group:
            for error in _flatten(group):
                problems.add(f"pyproject.toml: {error}")
    problems.raise_any()
    for warning in caught:
        report.warn(f"pyproject.toml: {warning.message}")
    if isinstance(metadata.license, str):
        metadata.license = _canonical_license(metadata.license)
    return metadata


def _flatten(error: BaseException) -> list[BaseException]:
    if not isinstance(error, ExceptionGroup):
        return [error]
    errors = []
    for inner in error.exceptions:
        errors += _flatten(inner)
    return errors


def _canonical_license(expression: str) -> str:
    try:
        return canonicalize_license_expression(expression)
    except InvalidLicenseExpression as error:
        raise WheelsetError(
            f"pyproject.toml: project.license: {error}", 'use an SPDX expression, such as "MIT"'
        ) from None


def _to_text(metadata: StandardMetadata) -> str:
    requirements = list(metadata.dependencies)
    for extra, optional in metadata.optional_dependencies.items():
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", extra):
            raise WheelsetError(
                f'"{extra}" is not a name for an extra', 'use letters and digits, joined by "-"'
            )
        requirements += optional
    for requirement in requirements:
        if requirement.url:
            report.warn(
                f"{requirement.name} is required by URL, which PyPI refuses",
                'url-requirements = "name" keeps only the name',
            )
    return metadata.as_rfc822().as_bytes().decode()
