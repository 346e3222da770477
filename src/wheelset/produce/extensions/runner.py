"""Running a graph with Ninja."""

from __future__ import annotations

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.time_limit import OutOfTime
from wheelset.produce.build import Build
from wheelset.produce.extensions.failures import Failures, missing_library_explained
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.shared import SharedObjects
from wheelset.produce.ninja.build import NinjaBuild
from wheelset.produce.ninja.launch import Ninja
from wheelset.produce.ninja.manifest import Manifest
from wheelset.produce.ninja.spelling import relative
from wheelset.produce.produced import Produced
from wheelset.produce.scheduling.order import slowest_first
from wheelset.produce.unity import clashes_explained
from wheelset.target import resources, tools


def run_graph(
    build: Build, graph: Graph, failures: Failures, what: str, shared: SharedObjects | None = None
) -> Produced:
    """Make the targets of each extension that has not failed yet, and return what was read.

    `shared` goes with the graph that compiles.
    """
    targets = {name: paths for name, paths in graph.targets.items() if name not in failures}
    program = None
    for name in targets:
        with failures.of(name):
            program = program or build.tool("ninja", tools.NINJA, "building extensions")
    if program is None:
        return Produced()

    root = build.plan.root
    # Left to itself, hipcc compiles for NVIDIA wherever it finds nvcc.
    env = {"HIP_PLATFORM": "amd", **build.toolchain.env}
    manifest = Manifest(program.path, graph.folder / "build.ninja", root, env)
    all_targets = [path for paths in targets.values() for path in paths]
    kind = "extensions" if shared else "translations"
    ninja = Ninja(build, manifest, all_targets, kind=kind, what=what, memory_per_job=resources.MEMORY_PER_JOB)
    storage.write_if_changed(manifest.file, slowest_first(graph.text(all_targets), ninja.ranks))
    if shared and build.plan.settings.shard:
        ninja.narrow_to_shard([relative(path, root) for path in graph.objects], shared.taken)
    flags = []
    if report.level == report.VERBOSE:
        flags += ["-v", "-d", "explain"]
    if any(map(failures.tolerates, targets)):
        flags += ["-k", "0"]

    def run() -> None:
        try:
            with clashes_explained(root, root, "unity-exclude"), missing_library_explained():
                ninja.run(flags)
        except OutOfTime:
            raise
        except WheelsetError as error:
            unfinished = [name for name, paths in targets.items() if not _is_done(manifest, paths)]
            if not unfinished:
                raise
            for name in unfinished:
                failures.add(name, error)

    builder = NinjaBuild(build, manifest, all_targets, shared.note_made if shared else None)
    return builder.run(run, build.toolchain.identity(*graph.compilers))


def _is_done(manifest: Manifest, targets: list[str]) -> bool:
    """An output that exists may be an earlier build's, so Ninja is asked."""
    output = process.try_capture([*manifest.command, "-n", *targets], env=manifest.env, cwd=manifest.cwd)
    return "ninja: no work to do" in (output or "")
