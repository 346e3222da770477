"""Installing a compiled CMake project into the build dir, and collecting what it installed."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.host import patterns, process, storage
from wheelset.host.errors import WheelsetError, suggest
from wheelset.produce.build import Build
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.defines import SCHEME_DIRS, STAGE_DIRS
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.replies import Installer
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import Entry


def install_components(project: CMakeProject, components: list[str]) -> list[Entry]:
    """Install these components, or the default ones. Returns the installed files."""
    build = project.build
    installers = project.file_api().installers()
    _check_destinations(project, _chosen_installers(installers, components))

    # Nothing says which files an earlier install left, so each starts from an empty folder.
    storage.remove_tree(build.build_dir.stage)
    for component in components or [""]:
        command = [project.program.path, "--install", str(project.folder), "--config", project.build_type()]
        if component:
            command += ["--component", component]
        process.run(command, what="the CMake install", env=project.env, quiet=True)

    entries = _collect_stage(build)
    originals = _copied_project_files(build, installers)
    for entry in entries:
        entry.native = True
        _use_original(build, entry, originals)
    return entries


def _chosen_installers(installers: list[Installer], components: list[str]) -> list[Installer]:
    if not components:
        return [installer for installer in installers if not installer.is_excluded_from_all]
    known = {installer.component for installer in installers}
    for component in components:
        if component not in known:
            raise WheelsetError(f'CMake has no install component "{component}"', suggest(component, known))
    return [installer for installer in installers if installer.component in components]


def _check_destinations(project: CMakeProject, installers: list[Installer]) -> None:
    allowed = [project.build.build_dir.stage / name for name in STAGE_DIRS]
    prefix = replies.read_cache(project.folder)["CMAKE_INSTALL_PREFIX"].value
    for installer in installers:
        folder = Path(os.path.normpath(os.path.join(prefix, installer.destination)))
        if not any(folder.is_relative_to(parent) for parent in allowed):
            raise WheelsetError(
                f"CMake would install to {folder}, which is outside the wheel",
                "use a relative DESTINATION, or one below "
                "${SKBUILD_SCRIPTS_DIR}, ${SKBUILD_HEADERS_DIR} or ${SKBUILD_DATA_DIR}",
            )


def _collect_stage(build: Build) -> list[Entry]:
    stage = build.build_dir.stage
    inside = (build.build_dir.root, build.plan.root)
    entries: list[Entry] = []
    for name, prefix in SCHEME_DIRS.items():
        if (stage / name).is_dir():
            entries += build.collector.collect(stage / name, prefix, "CMake's install", inside)

    config = build.plan.config
    if not any(stage.glob("*/*")) and not config.files and not config.extensions:
        raise WheelsetError(
            "CMake installed nothing",
            "add install() rules, or write install = false and pick from {cmake} with a files rule",
        )
    return entries


def _copied_project_files(build: Build, installers: list[Installer]) -> dict[str, list[Path]]:
    """The project's files that CMake installs as they are, by file name."""
    originals: dict[str, list[Path]] = {}
    for installer in installers:
        for source in installer.copied:
            if not source.is_relative_to(build.plan.root) or source.is_relative_to(build.build_dir.root):
                continue
            paths = patterns.expand(source, "**") if source.is_dir() else [source]
            for path in paths:
                originals.setdefault(path.name, []).append(path)
    return originals


def _use_original(build: Build, entry: Entry, originals: dict[str, list[Path]]) -> None:
    """Read a plain copy of a project's file from the project, so that editing it needs no native build."""
    parts = entry.path.split("/")
    candidates = originals.get(parts[-1])
    if entry.real_path or not candidates:
        return
    # Among equally close paths, the later rule's file has replaced the earlier one's.
    original = max(reversed(candidates), key=lambda path: _shared_tail_length(path.parts, parts))
    if not original.is_file() or looks_binary(entry.path, entry.content) or build.ignored(str(original)):
        return
    if same_bytes(OnDisk(original), entry.content):
        entry.content = OnDisk(original)
        entry.copy_of = original.relative_to(build.plan.root).as_posix()


def _shared_tail_length(first: Sequence[str], second: Sequence[str]) -> int:
    length = 0
    for one, other in zip(reversed(first), reversed(second), strict=False):
        if one != other:
            break
        length += 1
    return length
