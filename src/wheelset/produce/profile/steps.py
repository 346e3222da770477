"""The steps that a run of Ninja took, and the longest chain among them."""

from __future__ import annotations

import os
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from wheelset.produce.build import Build
from wheelset.produce.ninja.launch import Launched
from wheelset.produce.ninja.spelling import relative
from wheelset.produce.scheduling.compiles import Compile, compiles_among

_NANOSECONDS = 1e9


class TimedStep(NamedTuple):
    name: str
    output: str
    start: float
    """In seconds since wheelset started."""
    seconds: float
    peak: int
    compile: Compile | None


def timed_steps(build: Build, launched: Launched, *, only_fresh: bool) -> list[TimedStep]:
    manifest = launched.manifest
    edges = manifest.edges(launched.targets)
    compiles = {item.output: item for item in compiles_among(edges, manifest, build.build_dir)}
    steps = []
    for edge in edges:
        output = edge.outputs[0]
        run = launched.runs.get(output)
        if run is None or (only_fresh and not run.is_fresh):
            continue
        item = compiles.get(output)
        name = os.path.basename(output)
        if item:
            name = ", ".join(relative(Path(source), build.plan.root) for source in item.sources)
        start = launched.started + run.start / _NANOSECONDS
        steps.append(
            TimedStep(name, output, start, run.duration / _NANOSECONDS, launched.peaks.get(output, 0), item)
        )
    return steps


def critical_path(launched: Launched, steps: list[TimedStep]) -> list[TimedStep]:
    """The slowest chain of steps that each wait for the one before. No number of cores makes a build shorter."""
    by_output = {step.output: step for step in steps}
    prerequisites = launched.manifest.prerequisites(launched.targets)
    lengths: dict[str | None, float] = {None: 0}
    previous: dict[str, str | None] = {}
    for path in TopologicalSorter(prerequisites).static_order():
        previous[path] = max(prerequisites.get(path, ()), key=lengths.__getitem__, default=None)
        lengths[path] = lengths[previous[path]]
        if path in by_output:
            lengths[path] += by_output[path].seconds

    chain = []
    last = max(lengths, key=lengths.__getitem__)
    while last is not None:
        if last in by_output:
            chain.append(by_output[last])
        last = previous[last]
    return chain[::-1]
