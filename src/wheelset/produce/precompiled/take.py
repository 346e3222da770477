"""Taking a precompiled wheel's files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.host import patterns, report
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.inputs.globs import matches_of
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.precompiled.warnings import warn_of_differences
from wheelset.produce.produced import Lookups, Produced
from wheelset.wheel.build_record import Sources
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import METADATA, Entry, installed_path
from wheelset.wheel.wheel import Wheel


def take_binaries(build: Build, produced: Produced) -> None:
    """Lay the wheel's files over the checkout's, which `produced` holds."""
    precompiled = build.precompiled
    assert precompiled
    root = build.plan.root
    wheels: dict[str | None, Wheel] = {None: precompiled.main.load()}
    wheels |= {key: file.load() for key, file in precompiled.parts.items()}
    for wheel in wheels.values():
        if wheel.record and wheel.record.gpu_archs and not build.plan.config.gpu_archs:
            report.warn(
                f"{wheel.id.filename} has CUDA code only for {', '.join(wheel.record.gpu_archs)}",
                "its kernels may not run on other GPUs; for those, build without precompiled",
            )
    if sources := precompiled.sources:
        outputs = [entry for key, wheel in wheels.items() for entry in _recorded_outputs(wheel, key, root)]
        kept, taken = _choose(produced.entries, outputs)
        produced.toolkits = sources.toolkits
        _note_inputs(build.sources, sources, produced)
        warn_of_differences(build.plan, precompiled.main.filename, sources)
        for wheel in wheels.values():
            produced.provided |= wheel.record.provided if wheel.record else {}
    else:
        kept = {entry.path: entry for entry in produced.entries}
        taken = _likely_outputs(list(wheels.values()), build.plan.config.precompiled.take, set(kept))
    kept |= {entry.path: entry for entry in taken if not build.collector.excludes(entry.path)}
    produced.entries = list(kept.values())
    # These described the binaries that lie in the checkout.
    produced.prebuilt = {}
    produced.library_dirs = []


def _note_inputs(tree: SourceTree, sources: Sources, produced: Produced) -> None:
    """An editable install watches what the wheel's build read."""
    present = {
        path: digest for path, digest in sources.optional.items() if os.path.exists(tree.absolute(path))
    }
    produced.inputs = {tree.absolute(path): digest for path, digest in (sources.inputs | present).items()}
    produced.installed = list(sources.installed)
    produced.watched = [glob for glob in sources.watched if glob not in sources.installed]
    produced.globs = {pattern: matches_of(pattern) for pattern in map(tree.absolute, sources.globs)}
    produced.lookups = Lookups(set(map(tree.absolute, sources.search_dirs)), set(sources.search_names))


def _recorded_outputs(wheel: Wheel, part: str | None, root: Path) -> Iterator[Entry]:
    """At the paths where the native build put them."""
    wheel.load_record()
    for path in wheel.record.outputs if wheel.record else ():
        if path not in wheel.manifest:
            raise WheelsetError(
                f"{wheel.id.filename} lacks {path}, which its build record lists",
                "another tool has changed the wheel; use the original",
            )
    for entry in wheel.manifest:
        if not entry.native:
            continue
        entry = replace(entry, path=entry.moved_from or entry.path, moved_from=None)
        # No pattern of a part names what linking added to it.
        if entry.path.startswith(METADATA) or entry.path.partition("/")[0].endswith(".libs"):
            entry.part = part
        if entry.copy_of is None:
            yield entry
        elif (root / entry.copy_of).is_file():
            yield replace(entry, content=OnDisk(root / entry.copy_of))


def _choose(checkout: list[Entry], outputs: list[Entry]) -> tuple[dict[str, Entry], list[Entry]]:
    """The checkout's files to keep and the outputs to take. Sources win; what an earlier build left gives way."""
    sources = {entry.path: entry for entry in checkout if not entry.native}
    taken = []
    for entry in outputs:
        source = sources.get(entry.path)
        if source is None or looks_binary(source.path, source.content):
            taken.append(entry)
    output_paths = {entry.path for entry in outputs}
    kept = dict(sources)
    for entry in checkout:
        if entry.path not in output_paths and not looks_binary(entry.path, entry.content):
            kept[entry.path] = entry
    return kept, taken


def _likely_outputs(wheels: list[Wheel], take: list[str], in_checkout: set[str]) -> list[Entry]:
    """Without a record: what `take` names, and every file but Python's that the checkout lacks."""
    entries = [
        replace(entry, path=installed_path(entry.path), native=True)
        for wheel in wheels
        for entry in wheel.manifest
        if not entry.path.startswith(METADATA)
    ]
    for pattern in take:
        if not any(patterns.matches(entry.path, [pattern]) for entry in entries):
            raise WheelsetError(
                f'precompiled.take names "{pattern}", which matches nothing in {wheels[0].id.filename}',
                "correct the pattern",
            )

    def is_output(path: str) -> bool:
        return patterns.matches(path, take) or not (path in in_checkout or path.endswith((".py", ".pyc")))

    return [entry for entry in entries if is_output(entry.path)]
