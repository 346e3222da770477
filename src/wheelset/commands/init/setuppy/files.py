"""`packages`, `exclude` and `files` rules that give the wheel exactly the files that setuptools gave it."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path, PurePosixPath

from wheelset.commands.init.draft import Data, Draft, some
from wheelset.host import patterns
from wheelset.produce.sources import Collector, Ignored


def add_files(root: Path, observed: Data, draft: Draft) -> None:
    generated = draft.tool.get("build-info")
    listed = {path: source for source, path in observed["files"] if path != generated}
    wanted = {path: source for path, source in listed.items() if (root / source).is_file()}
    if made := sorted(listed[path] for path in listed.keys() - wanted.keys()):
        draft.by_hand.append(
            f"setup.py generates {some(made)}. Use build-info, or a [[tool.wheelset.commands]] entry with outputs."
        )
    packages = _packages(root, wanted)
    draft.set("packages", _spell(packages))
    packed = _packed(root, packages)
    draft.extend("exclude", _exclusions(sorted(packed - wanted.keys()), sorted(wanted)))
    missing = {path: source for path, source in wanted.items() if path not in packed}
    missing |= _outside_packages(observed, draft)
    draft.extend("files", _rules(root, missing))


def _packages(root: Path, wanted: dict[str, str]) -> dict[str, str]:
    """The fewest folders and modules that hold every Python file, by their paths in the wheel."""
    packages: dict[str, str] = {}
    for path in sorted(
        (path for path in wanted if path.endswith(".py")), key=lambda path: (path.count("/"), path)
    ):
        source = wanted[path]
        if any(
            path.startswith(f"{top}/") and folder + path[len(top) :] == source
            for top, folder in packages.items()
        ):
            continue
        top, folder = posixpath.dirname(path), posixpath.dirname(source)
        # The project's own folder as a package would take in the build dir and all else.
        if not top:
            packages[path] = source
        elif folder and "." not in top and top not in packages:
            packages[top] = folder
    return packages


def _spell(packages: dict[str, str]) -> list[str] | dict[str, str]:
    if all(posixpath.basename(source) == path for path, source in packages.items()):
        return list(packages.values())
    return {path.removesuffix(".py").replace("/", "."): source for path, source in packages.items()}


def _packed(root: Path, packages: dict[str, str]) -> set[str]:
    """What a build would take from these packages."""
    ignored, collector = Ignored(root, None), Collector([])
    return {
        entry.path
        for path, source in packages.items()
        for entry in collector.collect(
            root / source,
            path,
            f"the package {source}",
            None,
            None if ignored(str(root / source), True) else ignored,
        )
    }


def _exclusions(unwanted: list[str], wanted: list[str]) -> list[str]:
    """Whole folders and whole suffixes where that loses nothing, so that the rules outlast the next edit."""
    folders = {folder for path in wanted for folder in PurePosixPath(path).parents}
    suffixes = {(PurePosixPath(path).parts[0], PurePosixPath(path).suffix) for path in wanted}
    lines = []
    for path in map(PurePosixPath, unwanted):
        # CMake installs through the same filter, and a stale library must not hide its successor.
        by_suffix = (
            path.suffix not in ("", ".py", ".so", ".pyd") and (path.parts[0], path.suffix) not in suffixes
        )
        if empty := [folder for folder in path.parents if folder not in folders]:
            lines.append(f"/{_literal(empty[-1])}/")
        elif by_suffix:
            lines.append(f"/{_literal(path.parts[0])}/**/*{_literal(path.suffix)}")
        else:
            lines.append(f"/{_literal(path)}")
    return list(dict.fromkeys(lines))


def _literal(path: object) -> str:
    return re.sub(r"([\\*?\[\]]| $)", r"\\\1", str(path))


def _outside_packages(observed: Data, draft: Draft) -> dict[str, str]:
    groups = [("{scripts}", observed["scripts"] or []), ("{headers}", observed["headers"] or [])]
    for item in observed["data_files"] or ():
        folder, sources = ("", [item]) if isinstance(item, str) else item
        if posixpath.isabs(folder) or posixpath.normpath(folder).startswith(".."):
            draft.by_hand.append(
                f"data_files installs to {folder}, where no wheel can. Choose a folder below {{data}}."
            )
        else:
            groups.append((posixpath.normpath(f"{{data}}/{folder}"), sources))
    return {
        f"{folder}/{Path(source).name}": in_project(observed, source)
        for folder, sources in groups
        for source in sources
    }


def in_project(observed: Data, path: str) -> str:
    """A path as the project spells it, where setup.py has made it absolute in the copy."""
    inside = Path(path).is_relative_to(observed["root"])
    return posixpath.normpath((Path(path).relative_to(observed["root"]) if inside else Path(path)).as_posix())


def _rules(root: Path, missing: dict[str, str]) -> list[Data]:
    groups: dict[tuple[str, str], list[str]] = {}
    for path, source in missing.items():
        glob = posixpath.join(posixpath.dirname(source), "*" + posixpath.splitext(source)[1])
        groups.setdefault((posixpath.dirname(path), glob), []).append(source)
    rules: list[Data] = []
    for (folder, glob), sources in groups.items():
        is_exact = len(sources) > 1 and set(patterns.expand(root, glob)) == {
            root / source for source in sources
        }
        rules += [{"from": source, "to": folder} for source in ([glob] if is_exact else sources)]
    return rules
