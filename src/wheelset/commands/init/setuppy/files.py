"""`packages`, `exclude` and `files` rules that give the wheel exactly the files that setuptools gave it."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from wheelset.commands.init.draft import Draft, unique
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.host import patterns
from wheelset.produce.sources import Collector, Ignored

Sources = dict[str, str]
"""For each path in the wheel, the path in the project that it comes from."""

# What CMake installs is filtered by `exclude` too, so a rule for a stale library would also drop the new one.
_NEVER_EXCLUDED_SUFFIXES = ("", ".py", ".so", ".pyd")


@dataclass
class Contents:
    """The files of the old wheel, by where they come from."""

    paths: list[str] = field(default_factory=list)
    """All of them."""
    kept: Sources = field(default_factory=dict)
    """The project's own files."""
    outside: Sources = field(default_factory=dict)
    """Its scripts, headers and data files."""
    made: Sources = field(default_factory=dict)
    """Those that exist only once a command or CMake has run."""
    strays: list[str] = field(default_factory=list)
    """The paths in the project of all that the build wrote, some of which may lie in a package."""
    dropped: list[str] = field(default_factory=list)
    """The paths in the wheel of what CMake installed and the wheel lacked."""


def add_files(root: Path, contents: Contents, draft: Draft) -> None:
    packages = _packages(contents.kept)
    draft.set("packages", _packages_value(packages))

    packed = _packed_paths(root, tuple(packages.items()))
    strays = [_path_in_wheel(source, packages) for source in contents.strays]
    unwanted = {*packed, *filter(None, strays), *contents.dropped} - set(contents.paths)
    draft.extend("exclude", _exclusions(sorted(unwanted), sorted(contents.paths)))

    missing = {
        path: source
        for path, source in contents.kept.items()
        if not _is_packed(path, source, packed, packages)
    }
    draft.extend("files", _file_rules(root, missing | contents.outside | contents.made))


def _is_packed(path: str, source: str, packed: frozenset[str], packages: Sources) -> bool:
    return path in packed and (packages.get(path) == source or _is_covered(path, source, packages))


def _path_in_wheel(source: str, packages: Sources) -> str | None:
    for package, folder in packages.items():
        if source.startswith(folder + "/"):
            return package + source.removeprefix(folder)
    return None


def _packages(wanted: Sources) -> Sources:
    """The fewest folders and modules that hold every Python file."""
    modules = [path for path in wanted if path.endswith(".py")]
    modules.sort(key=lambda path: (path.count("/"), path))
    packages: Sources = {}
    for path in modules:
        source = wanted[path]
        if _is_covered(path, source, packages):
            continue
        package = posixpath.dirname(path)
        folder = posixpath.dirname(source)
        if not package:
            packages[path] = source
        # The project's own folder is never a package, since it would take in the build dir and all else.
        elif folder and "." not in package and package not in packages:
            packages[package] = folder
    return packages


def _is_covered(path: str, source: str, packages: Sources) -> bool:
    """Whether one of the packages already puts this source at this path."""
    for package, folder in packages.items():
        if path.startswith(f"{package}/") and source == folder + path.removeprefix(package):
            return True
    return False


def _packages_value(packages: Sources) -> list[str] | dict[str, str]:
    """A list if each package is named after its folder, and otherwise a table by import name."""
    if all(posixpath.basename(source) == path for path, source in packages.items()):
        return list(packages.values())
    return {path.removesuffix(".py").replace("/", "."): source for path, source in packages.items()}


@cache
def _packed_paths(root: Path, packages: tuple[tuple[str, str], ...]) -> frozenset[str]:
    """The paths that a build would take from these packages."""
    ignored = Ignored(root, None)
    collector = Collector([])
    paths: set[str] = set()
    for path, source in packages:
        folder = root / source
        entries = collector.collect(folder, path, f"the package {source}", None, ignored.within(folder))
        paths.update(entry.path for entry in entries)
    return frozenset(paths)


def _exclusions(unwanted: list[str], wanted: list[str]) -> list[str]:
    """Patterns for `exclude`. They name whole folders and suffixes where they can, to cover future files."""
    wanted_folders: set[PurePosixPath] = set()
    wanted_suffixes = set()
    for path in map(PurePosixPath, wanted):
        wanted_folders.update(path.parents)
        wanted_suffixes.add((path.parts[0], path.suffix))

    lines = []
    for path in map(PurePosixPath, unwanted):
        package = path.parts[0]
        unwanted_folders = [folder for folder in path.parents if folder not in wanted_folders]
        if unwanted_folders:
            outermost = unwanted_folders[-1]
            lines.append(f"/{_escape(outermost)}/")
        elif path.suffix in _NEVER_EXCLUDED_SUFFIXES or (package, path.suffix) in wanted_suffixes:
            lines.append(f"/{_escape(path)}")
        else:
            lines.append(f"/{_escape(package)}/**/*{_escape(path.suffix)}")
    return unique(lines)


def _escape(path: str | PurePosixPath) -> str:
    """A path as a gitignore pattern that matches only itself."""
    return re.sub(r"([\\*?\[\]]| $)", r"\\\1", str(path))


def files_outside_packages(observed: Observed, draft: Draft) -> Sources:
    """The scripts, headers and data files."""
    groups = [("{scripts}", observed["scripts"] or []), ("{headers}", observed["headers"] or [])]
    for item in observed["data_files"] or ():
        if isinstance(item, str):
            item = ("", [item])
        folder, sources = item
        if posixpath.isabs(folder) or posixpath.normpath(folder).startswith(".."):
            draft.blockers.append(
                f"data_files installs to {folder}, where no wheel can. Choose a folder below {{data}}."
            )
        else:
            groups.append((posixpath.normpath("{data}/" + folder), sources))

    files = {}
    for folder, sources in groups:
        for source in sources:
            files[f"{folder}/{Path(source).name}"] = source
    return files


def _file_rules(root: Path, missing: Sources) -> list[dict[str, str]]:
    """`files` rules for these files, with a glob wherever one matches exactly the right ones."""
    rules = []
    groups: dict[tuple[str, str], list[str]] = {}
    for path, source in missing.items():
        folder, name = posixpath.split(path)
        if _has_same_name(name, source):
            glob = posixpath.join(posixpath.dirname(source), "*" + posixpath.splitext(source)[1])
            groups.setdefault((folder, glob), []).append(source)
        else:
            rules.append({"from": source, "to": folder, "rename": name})

    for (folder, glob), sources in groups.items():
        files = {root / source for source in sources}
        if len(sources) > 1 and set(patterns.expand(root, glob)) == files:
            rules.append({"from": glob, "to": folder})
        else:
            rules += [{"from": source, "to": folder} for source in sources]
    return rules


def _has_same_name(name: str, source: str) -> bool:
    stem, template, _ = posixpath.basename(source).partition("{python.ext-suffix}")
    if template:
        return name.startswith(stem + ".")
    return name == stem
