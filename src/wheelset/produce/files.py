"""`[[tool.wheelset.files]]`: files from anywhere."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.config.model import Files
from wheelset.host import patterns
from wheelset.host.errors import Problems, WheelsetError
from wheelset.host.fingerprints import digest_of
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry


def collect_files(build: Build, must_match: Callable[[Files], bool]) -> Produced:
    produced, problems = Produced(), Problems()
    for rule in build.plan.config.files:
        with problems.collect():
            pattern = build.expand(rule.from_)
            hits = patterns.expand(build.plan.root, pattern)
            if (
                not rule.optional
                and must_match(rule)
                and not any(not hit.is_dir() or any(hit.iterdir()) for hit in hits)
            ):
                hint = (
                    rule.hint
                    or "correct the path, or build those files first; optional = true allows their absence"
                )
                raise WheelsetError(f'the files rule "{rule.from_}" matches nothing', hint)
            entries = _entries(build, rule, patterns.split_at_wildcard(build.plan.root, pattern)[0], hits)
            produced.entries += entries
            produced.library_dirs += {
                Path(entry.content.path).parent
                for entry in entries
                if isinstance(entry.content, OnDisk) and entry.native
            }
    problems.raise_any()
    produced.library_dirs.sort()
    for entry in produced.entries:
        if entry.native and isinstance(entry.content, OnDisk) and build.is_source(entry.content.path):
            produced.prebuilt[entry.content.path] = digest_of(entry.content.path)
    return produced


def _entries(build: Build, rule: Files, base: Path, hits: list[Path]) -> list[Entry]:
    if rule.rename and (len(hits) > 1 or any(hit.is_dir() for hit in hits)):
        raise WheelsetError(
            f'the files rule "{rule.from_}" has rename, but matches more than one file', "name one file"
        )
    entries: list[Entry] = []
    folders = set(filter(Path.is_dir, hits))
    for hit in hits:
        if folders.isdisjoint(hit.parents):
            below = hit.name if hit == base and not hit.is_dir() else hit.relative_to(base).as_posix()
            path = rule.to if below == "." else posixpath.join(rule.to, rule.rename or below)
            entries += build.collector.collect(hit, path, f'the files rule "{rule.from_}"', None)
    for entry in entries:
        assert isinstance(entry.content, OnDisk)
        entry.native = not build.is_source(entry.content.path) or looks_binary(entry.path, entry.content)
    return entries
