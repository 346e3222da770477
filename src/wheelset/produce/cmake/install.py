"""Installing a compiled CMake project into the build dir, and collecting what it installed."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.config.model import CMake
from wheelset.host import process, storage
from wheelset.host.errors import WheelsetError, suggest
from wheelset.produce.build import Build
from wheelset.produce.cmake import diverted, replies
from wheelset.produce.cmake.copies import Copies
from wheelset.produce.cmake.defines import install_prefix
from wheelset.produce.cmake.moves import moved
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.replies import Installer
from wheelset.produce.cmake.stage import ORIGIN, SCHEME_DIRS, STAGE_DIRS, set_aside, staged_files
from wheelset.produce.sources import Collector
from wheelset.wheel.manifest import Entry


def install_components(project: CMakeProject, components: list[str]) -> list[Entry]:
    """Install these components, or the default ones. Returns the files of the stage."""
    build = project.build
    installers = []
    for build_type in project.build_types():
        api = replies.FileApi(project.folder, project.source, build_type)
        installers += _chosen_installers(api.installers(), components)
    prefix = _prefix(project)
    destinations = [prefix / installer.destination for installer in installers]
    _check_destinations(destinations)

    set_aside(build.build_dir)
    climbs_out = any(_climbs_out(build, path) for path in destinations)
    if climbs_out or _would_copy_its_own_destination(build, installers):
        _install_by_way_of_another_folder(project, components, prefix)
    elif project.config.install_targets or any(_may_leave_stage(build, prefix, item) for item in installers):
        _install_diverted(project, components, prefix)
    else:
        _install(project, components, prefix, project.env)

    entries = staged_entries(build, project.config)
    _check_that_something_is_installed(build)
    return Copies(project, installers, str(prefix)).sift(entries)


def _prefix(project: CMakeProject) -> Path:
    """Where relative destinations start. A project's own prefix counts only if it lies in the wheel."""
    own = Path(os.path.normpath(replies.read_report(project.folder).get("CMAKE_INSTALL_PREFIX", "")))
    if _is_staged(project.build, own):
        return own
    return install_prefix(project.build, project.config)


def _is_staged(build: Build, path: Path) -> bool:
    plain = Path(os.path.normpath(path))
    return any(plain.is_relative_to(build.build_dir.stage / name) for name in STAGE_DIRS)


def _may_leave_stage(build: Build, prefix: Path, installer: Installer) -> bool:
    # A variable in a destination is read while installing.
    if installer.is_script or "$" in installer.destination:
        return True
    return not _is_staged(build, prefix / installer.destination)


def _climbs_out(build: Build, path: Path) -> bool:
    """Whether `..` leads out of CMake's folders, and so would lead out of a DESTDIR that links to them."""
    if not path.is_relative_to(build.build_dir.root) or _is_staged(build, path):
        return False
    return not Path(os.path.normpath(path)).is_relative_to(build.build_dir.cmake)


def _check_destinations(destinations: list[Path]) -> None:
    """DESTDIR cannot hold a path that leads above the root folder."""
    for path in destinations:
        if Path(os.path.normpath(path.relative_to(path.anchor))).parts[:1] == ("..",):
            raise WheelsetError(f"CMake would install to {path}, which is outside the wheel", diverted.HINT)


def _install(project: CMakeProject, components: list[str], prefix: Path, env: dict[str, str]) -> None:
    # CMake keeps a file that is already there if its date is within a second of the new one's.
    env = {**env, "CMAKE_INSTALL_ALWAYS": "1"}
    targets = project.config.install_targets
    if not components and not targets:
        components = [""]
    for build_type in project.build_types():
        for target in targets:
            command = [project.program.path, "--build", str(project.folder)]
            command += ["--config", build_type, "--target", target]
            process.run(command, what=f"the CMake target {target}", env=env, quiet=True)
        for component in components:
            command = [project.program.path, "--install", str(project.folder)]
            command += ["--config", build_type, "--prefix", prefix.as_posix()]
            if component:
                command += ["--component", component]
            process.run(command, what="the CMake install", env=env, quiet=True)


def _install_diverted(project: CMakeProject, components: list[str], prefix: Path) -> None:
    build = project.build
    destdir = build.build_dir.scratch / "destdir"
    with diverted.build_dir_shown_in(destdir, build):
        _install(project, components, prefix, {**project.env, "DESTDIR": destdir.as_posix()})
    diverted.settle(build, destdir)
    storage.remove_tree(destdir)


def _would_copy_its_own_destination(build: Build, installers: list[Installer]) -> bool:
    """Given a folder that holds the build dir, install(DIRECTORY) copies its own copies until a path is too long."""
    # A script need not honour DESTDIR, so such a project must exclude the build dir itself.
    if any(installer.is_script for installer in installers):
        return False
    above = {*build.build_dir.root.parents, *build.build_dir.root.resolve().parents}
    return any(not above.isdisjoint(installer.copied) for installer in installers)


def _install_by_way_of_another_folder(project: CMakeProject, components: list[str], prefix: Path) -> None:
    # Few projects get here, and the others should not pay for it.
    import tempfile

    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        _install(project, components, prefix, {**project.env, "DESTDIR": Path(folder).as_posix()})
        diverted.settle(project.build, Path(folder))


def _chosen_installers(installers: list[Installer], components: list[str]) -> list[Installer]:
    if not components:
        return [installer for installer in installers if not installer.is_excluded_from_all]
    known = {installer.component for installer in installers}
    for component in components:
        if component not in known:
            raise WheelsetError(f'CMake has no install component "{component}"', suggest(component, known))
    return [installer for installer in installers if installer.component in components]


def staged_entries(build: Build, cmake: CMake) -> list[Entry]:
    stage = build.build_dir.stage
    inside = (build.build_dir.root, build.plan.root)
    collector = build.collector
    if cmake.move:
        # `exclude` speaks of the paths that the files have once they are moved.
        collector = Collector([], outputs=collector.outputs, is_generated=collector.is_generated)
    entries: list[Entry] = []
    for name, prefix in SCHEME_DIRS.items():
        if (stage / name).is_dir():
            entries += collector.collect(stage / name, prefix, ORIGIN, inside)
    for entry in entries:
        entry.native = True
    return entries


def in_their_places(build: Build, cmake: CMake, entries: list[Entry]) -> list[Entry]:
    """The staged entries, at the paths that `cmake.move` gives them."""
    if not cmake.move:
        return entries
    for entry in entries:
        entry.path = moved(entry.path, cmake.move)
    return [entry for entry in entries if not build.collector.excludes(entry.path)]


def _check_that_something_is_installed(build: Build) -> None:
    config = build.plan.config
    if not staged_files(build.build_dir) and not config.files and not config.extensions:
        raise WheelsetError(
            "CMake installed nothing",
            "add a rule such as install(TARGETS NAME DESTINATION PACKAGE) to CMakeLists.txt; "
            "or set cmake.install = false, and copy files from {cmake}, CMake's build folder, "
            "with a [[tool.wheelset.files]] rule",
        )
