"""The steps of a CMake build, and what `plan` asks about them.

Each function takes the project's `cmake` table, and the versions of CMake that will do.
"""

from __future__ import annotations

from pathlib import Path

from wheelset.config.model import CMake, Scalar
from wheelset.config.skbuild_variables import warn_of_unread
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import UNSETTLED
from wheelset.produce.build import Build
from wheelset.produce.cmake.arguments import current_arguments
from wheelset.produce.cmake.changes import NOT_CONFIGURED, find_change
from wheelset.produce.cmake.compile import compile_targets
from wheelset.produce.cmake.decisions import decided_options, show_summary, used_toolkits
from wheelset.produce.cmake.external import follow_external_projects
from wheelset.produce.cmake.install import in_their_places, install_components, staged_entries
from wheelset.produce.cmake.installed_inputs import installed_inputs
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.stage import undo_install
from wheelset.produce.cmake.state import Configured
from wheelset.produce.inputs.unsettled import warn_of_unsettled
from wheelset.produce.produced import Produced
from wheelset.target import resources


def configure_cmake(build: Build, cmake: CMake, versions: str) -> dict[str, Scalar]:
    """Configure if that is needed, and return the options that CMake decided."""
    project = CMakeProject.open(build, cmake, versions)
    warn_of_unread(build.plan.env)
    ran = _configure_if_needed(project)
    decided = decided_options(project)
    if ran or build.plan.settings.configure_only:
        show_summary(project, decided)
    return decided


def _configure_if_needed(project: CMakeProject) -> bool:
    """Run CMake, unless its last result still holds. Returns whether it ran."""
    undo_install(project.build.build_dir)
    last = project.state.configured
    stamps_before = _stamps(last)
    arguments = current_arguments(project)
    if change := find_change(project, arguments):
        # Reading a trace takes six modules, and an unchanged build is mostly imports.
        from wheelset.produce.cmake.configure import configure

        configure(project, arguments, change)
        return True
    if _stamps(last) != stamps_before:
        # Files that were only touched need not be read again.
        project.state.write(project.build.build_dir)
    return False


def _stamps(configured: Configured | None) -> object:
    if configured is None:
        return None
    return dict(configured.inputs.saved), configured.surroundings.search.as_json()


def compile_cmake(build: Build, cmake: CMake, versions: str) -> Produced:
    """Build and install a project that `configure_cmake` has configured."""
    project = CMakeProject.open(build, cmake, versions)
    configured = project.state.configured
    assert configured

    # A part that is built alone may name the targets and components that it needs.
    targets = []
    components = []
    for key in build.plan.parts_alone:
        part = build.plan.config.parts[key]
        targets += part.cmake.targets
        components += part.cmake.components

    toolkits = used_toolkits(project)
    memory_per_job = resources.MEMORY_PER_GPU_JOB if toolkits else resources.MEMORY_PER_JOB
    external = follow_external_projects(project)
    compiled = compile_targets(project, targets or cmake.targets, memory_per_job)
    if build.plan.settings.shard:
        return compiled
    if cmake.install:
        entries = install_components(project, components or cmake.components)
    else:
        entries = staged_entries(build, cmake)
    entries = in_their_places(build, cmake, entries)
    produced = Produced(
        entries=entries,
        library_dirs=[Path(path) for path in configured.library_dirs],
        version_use=configured.version_use,
        build_type=project.build_type(),
        toolkits=toolkits,
    )
    produced.add(compiled)
    external.uncertain -= compiled.inputs.keys()
    produced.add(external)
    produced.add(_configure_inputs(project, configured, compiled))
    if cmake.install:
        produced.add(installed_inputs(build, configured.surroundings.installed, entries))
    return produced


def _configure_inputs(project: CMakeProject, configured: Configured, compiled: Produced) -> Produced:
    # If one was saved meanwhile, Ninja may have run CMake again by itself, at any point of the build.
    changed = [path for path in configured.inputs.changed() if path not in compiled.generated]
    if changed:
        configured.inputs.unsettle(changed)
        project.save_state()
    inputs = configured.inputs.digests()
    if unsettled := [path for path, digest in inputs.items() if digest == UNSETTLED]:
        warn_of_unsettled(project.build, unsettled)
    surroundings = configured.surroundings
    # Projects copy their package beside the binaries to test it there. That makes it no input of them.
    copies = surroundings.copied_modules
    idle = set(copies.values()) - {copies[copy] for copy in copies.keys() & compiled.inputs.keys()}
    inputs = {path: digest for path, digest in inputs.items() if path not in idle}
    return Produced(
        inputs=inputs,
        generated=project.state.written.keys() & inputs.keys(),
        configured=set(inputs),
        variables=set(surroundings.own_variables),
        globs=dict(surroundings.globs),
        lookups=surroundings.search.lookups,
    )


def why_configure(build: Build, cmake: CMake, versions: str) -> str:
    """Why a build would configure, or that it would not."""
    if not _has_been_used(build):
        return NOT_CONFIGURED
    try:
        project = CMakeProject.open(build, cmake, versions)
        change = find_change(project, current_arguments(project))
    except WheelsetError as error:
        message, _ = error.problems[0]
        return f"would fail: {message}"
    if change:
        return change.reason
    return "up to date"


def current_decisions(build: Build, cmake: CMake, versions: str) -> dict[str, Scalar] | None:
    """The options that CMake decided, or None if a build would configure again."""
    if not _has_been_used(build):
        return None
    project = CMakeProject.open(build, cmake, versions)
    if find_change(project, current_arguments(project)):
        return None
    return decided_options(project)


def _has_been_used(build: Build) -> bool:
    return build.build_dir.is_current() and build.build_dir.cmake.is_dir()
