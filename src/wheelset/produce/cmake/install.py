"""Installing a compiled CMake project into the build dir, and collecting what it installed."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from wheelset.host import process, storage
from wheelset.host.errors import WheelsetError, suggest
from wheelset.produce.build import Build
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.copies import Copies
from wheelset.produce.cmake.defines import SCHEME_DIRS, STAGE_DIRS
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.replies import Installer
from wheelset.wheel.manifest import Entry


def install_components(project: CMakeProject, components: list[str]) -> list[Entry]:
    """Install these components, or the default ones. Returns the installed files."""
    build = project.build
    installers = _chosen_installers(project.file_api().installers(), components)
    prefix = replies.read_cache(project.folder)["CMAKE_INSTALL_PREFIX"].value
    _check_destinations(project, installers, prefix)

    # Nothing says which files an earlier install left, so each starts from an empty folder.
    storage.remove_tree(build.build_dir.stage)
    if _would_copy_its_own_destination(build, installers):
        _install_by_way_of_another_folder(project, components)
    else:
        _install(project, components, project.env)

    entries = _collect_stage(build)
    for entry in entries:
        entry.native = True
    return Copies(project, installers, prefix).sift(entries)


def _install(project: CMakeProject, components: list[str], env: dict[str, str]) -> None:
    for component in components or [""]:
        command = [project.program.path, "--install", str(project.folder), "--config", project.build_type()]
        if component:
            command += ["--component", component]
        process.run(command, what="the CMake install", env=env, quiet=True)


def _would_copy_its_own_destination(build: Build, installers: list[Installer]) -> bool:
    """Given a folder that holds the build dir, install(DIRECTORY) copies its own copies until a path is too long."""
    # A script need not honour DESTDIR, so such a project must exclude the build dir itself.
    if any(installer.is_script for installer in installers):
        return False
    above = {*build.build_dir.root.parents, *build.build_dir.root.resolve().parents}
    return any(not above.isdisjoint(installer.copied) for installer in installers)


def _install_by_way_of_another_folder(project: CMakeProject, components: list[str]) -> None:
    # Few projects get here, and the others should not pay for it.
    import tempfile

    stage = project.build.build_dir.stage
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        _install(project, components, {**project.env, "DESTDIR": folder})
        installed = folder / stage.relative_to(stage.anchor)
        if installed.is_dir():
            shutil.move(installed, stage)


def _chosen_installers(installers: list[Installer], components: list[str]) -> list[Installer]:
    if not components:
        return [installer for installer in installers if not installer.is_excluded_from_all]
    known = {installer.component for installer in installers}
    for component in components:
        if component not in known:
            raise WheelsetError(f'CMake has no install component "{component}"', suggest(component, known))
    return [installer for installer in installers if installer.component in components]


def _check_destinations(project: CMakeProject, installers: list[Installer], prefix: str) -> None:
    allowed = [project.build.build_dir.stage / name for name in STAGE_DIRS]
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
