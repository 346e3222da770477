"""Running a graph with Ninja."""

from __future__ import annotations

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions.failures import Failures
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.ninja.build import NinjaBuild
from wheelset.produce.ninja.manifest import Manifest
from wheelset.produce.produced import Produced
from wheelset.target import tools


def run_graph(build: Build, graph: Graph, failures: Failures, what: str) -> Produced:
    """Make the targets of each extension that has not failed yet, and return what was read."""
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
    storage.write_if_changed(manifest.file, graph.text(all_targets))
    command = [*manifest.command, "-j", str(build.jobs())]
    if report.level == report.VERBOSE:
        command += ["-v", "-d", "explain"]
    if any(map(failures.tolerates, targets)):
        command += ["-k", "0"]

    def run() -> None:
        try:
            process.run(command, what=what, env=env, cwd=root)
        except WheelsetError as error:
            unfinished = [name for name, paths in targets.items() if not _is_done(manifest, paths)]
            if not unfinished:
                raise
            for name in unfinished:
                failures.add(name, error)

    return NinjaBuild(build, manifest, all_targets).run(run, build.toolchain.identity(*graph.compilers))


def _is_done(manifest: Manifest, targets: list[str]) -> bool:
    """An output that exists may be an earlier build's, so Ninja is asked."""
    output = process.try_capture([*manifest.command, "-n", *targets], env=manifest.env, cwd=manifest.cwd)
    return "ninja: no work to do" in (output or "")
