"""Compiling a configured CMake project, and learning what the compilers read."""

from __future__ import annotations

import os
import time
from pathlib import Path

from wheelset.host import patterns, process, report
from wheelset.host.fingerprints import Fingerprints
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.build import Build
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.ninja import NinjaBuild
from wheelset.produce.produced import Produced, globs_beside, list_watched


def compile_targets(project: CMakeProject, targets: list[str], jobs: int) -> Produced:
    """Build these targets, or the default ones. Returns what was read."""
    state = project.state
    configured = state.configured
    assert configured
    if project.ninja and (project.folder / "build.ninja").exists():
        ninja = NinjaBuild.open(project.build, project.ninja, project.folder, project.folder, project.env)
        if configured.dirty:
            ninja.discard_dead()
        compiled = _build_with_ninja(project, ninja, targets, jobs)
    else:
        compiled = _build_with_other_generator(project, targets, jobs)

    watched = _source_globs(project.build, compiled)
    if configured.dirty or watched != state.watched:
        configured.listing = list_watched(project.build.plan.root, watched)
    state.watched = watched
    configured.dirty = False
    project.save_state()
    return Produced(inputs=compiled.inputs, watched=watched + compiled.watched)


def _source_globs(build: Build, compiled: Produced) -> list[str]:
    """Globs for files like the compiled sources, since CMake does not say which files it globbed."""
    sources = [path for path in compiled.inputs if path.endswith(SOURCE_SUFFIXES) and build.is_source(path)]
    return globs_beside(build.plan.root, map(Path, sources))


def _build_with_ninja(project: CMakeProject, ninja: NinjaBuild, targets: list[str], jobs: int) -> Produced:
    ninja.discard_stale()
    _run_build(project, targets, jobs)
    if ninja.state.inputs.changed():
        # Ninja does not know a header that it has just generated under the relative path that a cache reports.
        _run_build(project, targets, jobs)
    return ninja.record(targets or ["all"])


def _build_with_other_generator(project: CMakeProject, targets: list[str], jobs: int) -> Produced:
    """Other generators do not say what was read, so every source and header counts as an input."""
    state = project.state
    # A copy, so that after a failed build the next one sees the same changes.
    sources = Fingerprints(state.sources.saved)
    # These generators go by dates, and would miss a change that is dated before the last build.
    dates = [os.stat(path).st_mtime for path in sources.changed() if os.path.exists(path)]
    is_backdated = any(date <= state.built_at for date in dates)
    _run_build(project, targets, jobs, clean_first=is_backdated)

    suffixes = SOURCE_SUFFIXES + HEADER_SUFFIXES
    files = patterns.expand(project.source, "**")
    sources.track(str(path) for path in files if path.name.endswith(suffixes) and path.is_file())
    state.sources = sources
    state.built_at = time.time()
    return Produced(inputs=sources.digests())


def _run_build(project: CMakeProject, targets: list[str], jobs: int, clean_first: bool = False) -> None:
    command = [project.program.path, "--build", str(project.folder)]
    command += ["--config", project.build_type(), "--parallel", str(jobs)]
    if clean_first:
        command.append("--clean-first")
    if targets:
        command += ["--target", *targets]
    if report.level == report.VERBOSE:
        command.append("--verbose")
    try:
        process.run(command, what="the CMake build", env=project.env)
    except BaseException:
        # The build may have run CMake again, and what that changed in the cache is not an edit.
        project.save_state()
        raise
