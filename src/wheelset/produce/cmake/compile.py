"""Compiling a configured CMake project, and learning what the compilers read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from wheelset.host import process, report
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import changed_at, stamp_of
from wheelset.host.languages import SOURCE_SUFFIXES
from wheelset.produce.cmake.msvc import mend_include_prefix
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.side_effects import NinjaSideEffects, build_without_log
from wheelset.produce.cmake.state import Configured
from wheelset.produce.inputs.globs import globs_beside, list_watched
from wheelset.produce.ninja.build import NinjaBuild
from wheelset.produce.ninja.launch import Ninja
from wheelset.produce.ninja.manifest import Manifest
from wheelset.produce.produced import Produced
from wheelset.produce.scheduling.order import reorder
from wheelset.produce.unity import clashes_explained

_WHAT = "the CMake build"


def compile_targets(project: CMakeProject, targets: list[str], memory_per_job: int) -> Produced:
    """Build these targets, or the default ones. Returns what was read."""
    state = project.state
    configured = state.configured
    assert configured
    compiled = _build(project, configured, _spelled_targets(project, targets), memory_per_job)

    build = project.build
    if build.plan.settings.shard:
        # Only a whole build shows what the project's sources are.
        project.save_state()
        return compiled
    sources = [
        path for path in compiled.inputs if path.endswith(SOURCE_SUFFIXES) and build.sources.holds(path)
    ]
    sources = list(filter(build.sources.is_in_any_checkout, sources))
    compiled.suspected = globs_beside(build.plan.root, sources)
    # A program that CMake runs may list sources or write them, and is in no trace.
    watched = []
    if configured.surroundings.runs_programs:
        watched = globs_beside(build.plan.root, sources, is_guess=False)
    compiled.watched += watched
    if configured.dirty or watched != state.watched:
        configured.listing = list_watched(build.plan.root, watched)
    if configured.dirty and configured.surroundings.runs_programs:
        _watch_what_programs_wrote(project, configured, compiled)
    state.watched = watched
    configured.dirty = False
    project.save_state()
    return compiled


def _spelled_targets(project: CMakeProject, targets: list[str]) -> list[str]:
    if project.config.install and "install" in targets:
        # wheelset installs afterwards, and only then are all destinations kept inside the build dir.
        everything = "all" if project.ninja or "Makefiles" in project.env["CMAKE_GENERATOR"] else "ALL_BUILD"
        targets = [everything if target == "install" else target for target in targets]
    if not project.config.extra_build_types:
        return targets
    return [f"{target}:{name}" for name in project.build_types() for target in targets or ["all"]]


def _build(
    project: CMakeProject, configured: Configured, targets: list[str], memory_per_job: int
) -> Produced:
    manifest = _ninja_manifest(project)
    if manifest is None:
        return _build_without_ninja(project, targets, project.build.jobs(memory_per_job))

    def attempt(ninja: Callable[[], None]) -> Produced:
        build = NinjaBuild(project.build, manifest, targets or ["all"])
        return build.run(ninja, configured.surroundings.toolchain, keep=project.state.written)

    # `cmake --build` would do no more than this, and takes longer to start than Ninja does to find no work.
    ninja = Ninja(
        project.build, manifest, targets or ["all"], kind="cmake", what=_WHAT, memory_per_job=memory_per_job
    )
    mend_include_prefix(project)
    if configured.dirty:
        reorder(manifest.file, ninja.ranks)
    if project.build.plan.settings.shard:
        ninja.narrow_to_shard(targets or ["all"])

    def run() -> None:
        with _building(project):
            ninja.run(["-v"] if report.level == report.VERBOSE else [], targets)

    return NinjaSideEffects(project, manifest.log, targets).build(run, attempt)


def _build_without_ninja(project: CMakeProject, targets: list[str], jobs: int) -> Produced:
    from wheelset.produce.cmake.other_generators import build_with_other_generator

    if project.build.plan.settings.shard:
        raise WheelsetError(
            f'shard needs Ninja, and the generator is "{project.env["CMAKE_GENERATOR"]}"',
            "unset CMAKE_GENERATOR and any -G argument, so that wheelset chooses Ninja",
        )
    run = partial(_run_build, project, _cmake_command(project, targets, jobs))
    clean = partial(_run_build, project, _cmake_command(project, ["clean"], 1))
    return build_without_log(project, partial(build_with_other_generator, project, run, clean), clean)


def _ninja_manifest(project: CMakeProject) -> Manifest | None:
    if not project.ninja:
        return None
    file = project.folder / "build.ninja"
    # Ninja Multi-Config has a file for each build type, and its build.ninja is for the first of them.
    if any(project.folder.glob("build-*.ninja")):
        file = project.folder / f"build-{project.build_type()}.ninja"
    if not file.exists():
        return None
    return Manifest(project.ninja, file, project.folder, project.env)


def _watch_what_programs_wrote(project: CMakeProject, configured: Configured, compiled: Produced) -> None:
    """Another variant's run of CMake would write other contents to the same files."""
    started, ended = configured.surroundings.period
    for path in compiled.inputs:
        if project.build.sources.holds(path) and started <= changed_at(stamp_of(path)) <= ended:
            configured.inputs.digest(path)


def _cmake_command(project: CMakeProject, targets: list[str], jobs: int) -> list[str]:
    command = [project.program.path, "--build", str(project.folder)]
    command += ["--config", project.build_type(), "--parallel", str(jobs)]
    if targets:
        command += ["--target", *targets]
    if report.level == report.VERBOSE:
        command.append("--verbose")
    return command


def _run_build(project: CMakeProject, command: list[str]) -> None:
    with _building(project):
        process.run(command, what=_WHAT, env=project.env, cwd=project.folder, limit=project.build.time_limit)


@contextmanager
def _building(project: CMakeProject) -> Iterator[None]:
    try:
        if project.config.unity:
            with clashes_explained(project.build.plan.root, project.folder, "cmake.unity-exclude"):
                yield
        else:
            yield
    except BaseException:
        # The build may have run CMake again, and what that changed in the cache is not an edit.
        project.save_state()
        raise
