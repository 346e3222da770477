"""The project's Python packages."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError, listing, nearest
from wheelset.produce.build import Build
from wheelset.produce.cmake import stage
from wheelset.produce.generated.select import Generated
from wheelset.produce.sources import IGNORED
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import Entry


def collect_packages(build: Build, packages: dict[str, str], generated: Generated) -> list[Entry]:
    entries = []
    problems = Problems()
    for path, source in packages.items():
        with problems.collect():
            entries += _collect_package(build, path, source, generated)
    problems.raise_any()
    return entries


def _collect_package(build: Build, path: str, spelling: str, generated: Generated) -> list[Entry]:
    source = build.path(spelling)
    subject = f'tool.wheelset.packages names "{spelling}"'
    if not os.path.lexists(source):
        hint = 'give the path of its folder, relative to pyproject.toml, such as "src/NAME"'
        if source.parent.is_dir() and (match := nearest(source.name, os.listdir(source.parent))):
            hint = f'did you mean "{match}"?'
        raise WheelsetError(f"{subject}, which does not exist", hint)

    origin = f"the package {spelling}"
    inside = (build.plan.project.top, source)
    # An sdist has been filtered already.
    ignored = None if build.plan.project.sdist else build.ignored.within(source)
    entries = {}
    for entry in build.collector.collect(source, path, origin, inside, ignored):
        entries[entry.path] = entry
        build.collector.on_package_file(entry.content)
    for file in sorted(generated.declared):
        if not file.startswith(os.path.join(source, "")) or not os.path.lexists(file):
            continue
        inner_path = path + file.removeprefix(str(source)).replace(os.sep, "/")
        for entry in build.collector.collect(source / file, inner_path, origin, inside):
            entries[inner_path] = entry
    packed = generated.without_leftovers(list(entries.values()))
    for entry in packed:
        assert isinstance(entry.content, OnDisk)
        entry.native = entry.content.path in generated.current
    if not packed:
        raise WheelsetError(
            f"{subject}, which has no file to pack",
            "run `wheelset plan` to see which files are skipped, and why",
        )
    return packed


def source_of(build: Build, path: str) -> Path | None:
    """Where a package's folder would hold this path of the wheel."""
    for package, source in build.plan.config.package_sources.items():
        if Path(path).is_relative_to(package):
            return build.path(source) / Path(path).relative_to(package)
    return None


def without_replaced(entries: list[Entry], built: list[Entry]) -> list[Entry]:
    """What CMake installs takes the place of a package's file, as it does with scikit-build-core."""
    installed = {entry.path: entry.content for entry in built if entry.origin == stage.ORIGIN}
    replaced = {
        entry.path
        for entry in entries
        if entry.path in installed and not same_bytes(entry.content, installed[entry.path])
    }
    if replaced:
        report.note(
            "CMake installs its own version of these files, which is the one that is packed:"
            + listing(sorted(replaced))
        )
    return [entry for entry in entries if entry.path not in replaced]


def report_ignored(build: Build, packed: set[str]) -> None:
    ignored = [path for path, reason in build.collector.skipped if reason == IGNORED and path not in packed]
    if not ignored:
        return
    folders = _folders_above(packed)
    left_out = [path for path in dict.fromkeys(ignored) if path not in folders]
    if left_out:
        report.note(
            "git ignores these files, so they are left out; a [[tool.wheelset.files]] rule would add them:"
            + listing(left_out)
        )


def _folders_above(paths: set[str]) -> set[str]:
    """Each with a final slash."""
    folders = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        while folder and f"{folder}/" not in folders:
            folders.add(f"{folder}/")
            folder = folder.rpartition("/")[0]
    return folders
