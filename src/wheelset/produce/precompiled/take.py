"""The producer that takes a donor's files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.produce.precompiled.wheel import PrecompiledWheel
from wheelset.produce.produced import Produced
from wheelset.produce.sources import Collector
from wheelset.wheel import build_record as record
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import METADATA, Entry, installed_path
from wheelset.wheel.wheel import Wheel


def take_binaries(
    donor: PrecompiledWheel, root: Path, take: list[str], checkout: list[Entry], collector: Collector
) -> Produced:
    """The checkout's files together with the donor's."""
    produced = Produced(
        donor=donor.record if donor.has_record else {}, toolkits=donor.record.get("toolkits", {})
    )
    produced.inputs = {str(root / path): digest for path, digest in donor.record.get("inputs", {}).items()}
    produced.watched = donor.record.get("watched", [])
    wheels = {key: file.load() for key, file in [(None, donor.main), *donor.parts.items()]}
    if donor.has_record:
        # What an earlier native build left in the checkout gives way to the donor's.
        own = {entry.path: entry for entry in checkout if not entry.native}
        taken = [entry for key, wheel in wheels.items() for entry in _recorded(wheel, key, root, produced)]
        paths = {entry.path for entry in taken}
        taken = [
            entry
            for entry in taken
            if entry.path not in own or looks_binary(entry.path, own[entry.path].content)
        ]
        own |= {
            entry.path: entry
            for entry in checkout
            if entry.path not in paths and not looks_binary(entry.path, entry.content)
        }
    else:
        own = {entry.path: entry for entry in checkout}
        taken = list(
            _unrecorded(
                [entry for wheel in wheels.values() for entry in wheel.manifest], take, set(own), donor
            )
        )
    produced.entries = list(
        (own | {entry.path: entry for entry in taken if not collector.excludes(entry.path)}).values()
    )
    return produced


def _recorded(wheel: Wheel, part: str | None, root: Path, produced: Produced) -> Iterator[Entry]:
    built = record.restore(wheel) or {}
    produced.provided |= built.get("provided", {})
    if absent := [path for path in built.get("outputs", {}) if path not in wheel.manifest]:
        raise WheelsetError(
            f"{wheel.id.filename} lacks {absent[0]}, which its build record lists",
            "another tool has changed the wheel; use the original",
        )
    for entry in wheel.manifest:
        if not entry.native:
            continue
        path = entry.moved_from or entry.path
        # No pattern of a part names what linking added to it.
        entry = replace(
            entry,
            path=path,
            moved_from=None,
            part=part if path.startswith(METADATA) or path.partition("/")[0].endswith(".libs") else None,
        )
        if entry.copy_of is None:
            yield entry
        elif (root / entry.copy_of).is_file():
            yield replace(entry, content=OnDisk(root / entry.copy_of))


def _unrecorded(
    entries: list[Entry], take: list[str], supplied: set[str], donor: PrecompiledWheel
) -> Iterator[Entry]:
    entries = [
        replace(entry, path=installed_path(entry.path), native=True)
        for entry in entries
        if not entry.path.startswith(METADATA)
    ]
    for pattern in take:
        if not any(patterns.matches(entry.path, [pattern]) for entry in entries):
            raise WheelsetError(
                f'precompiled.take names "{pattern}", which matches nothing in {donor.main.filename}',
                "correct the pattern",
            )
    return (
        entry
        for entry in entries
        if patterns.matches(entry.path, take)
        or not (entry.path in supplied or entry.path.endswith((".py", ".pyc")))
    )
