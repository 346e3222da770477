"""Where scikit-build-core puts the files of a project's packages."""

from __future__ import annotations

import posixpath

from wheelset.commands.init.draft import lookup
from wheelset.commands.init.existing import Existing
from wheelset.wheel.names import escape


def wheel_path(existing: Existing, source: str) -> str | None:
    """The path in the wheel of one of the project's files, or None if it is in no package."""
    for folder_in_wheel, folder in package_folders(existing):
        prefix = posixpath.normpath(folder) + "/"
        if source.startswith(prefix):
            return f"{folder_in_wheel}/{source.removeprefix(prefix)}"
    return None


def found_package(existing: Existing) -> dict[str, str]:
    """The package that scikit-build-core finds by itself. A dot in the project's name may stand for a namespace."""
    parts = _name(existing).replace("-", "_").split(".")
    for parent in ("src", "python", ""):
        for path in ("_".join(parts), "/".join(parts)):
            source = posixpath.join(parent, path)
            if any((existing.root / source / name).is_file() for name in ("__init__.py", "__init__.pyi")):
                return {path: source}
    return {}


def package_folders(existing: Existing) -> list[tuple[str, str]]:
    """Each package's folder in the wheel, and its folder in the project."""
    name = escape(_name(existing))
    default = found_package(existing) or [f"src/{name}", f"python/{name}", name]
    packages = lookup(existing.data, "tool.scikit-build.wheel.packages", default)
    if isinstance(packages, dict):
        return [(path, str(folder)) for path, folder in packages.items()]
    if isinstance(packages, list):
        return [(posixpath.basename(folder.rstrip("/")), folder) for folder in map(str, packages)]
    return []


def _name(existing: Existing) -> str:
    return str(lookup(existing.data, "project.name", ""))
