"""The project's Python packages."""

from __future__ import annotations

import os

from wheelset.host import report
from wheelset.host.errors import Problems, listing, nearest
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.produce.sources import IGNORED


def collect_packages(build: Build, generated: set[str]) -> Produced:
    """`generated` holds the files that commands declare as outputs, which go in although git ignores them."""
    plan, collector = build.plan, build.collector
    produced, problems = Produced(), Problems()
    for path, spelling in plan.config.package_sources.items():
        source, origin = build.path(spelling), f"the package {spelling}"
        if not os.path.lexists(source):
            match = nearest(source.name, os.listdir(source.parent)) if source.parent.is_dir() else None
            problems.add(
                f'tool.wheelset.packages names "{spelling}", which does not exist',
                match and f'did you mean "{match}"?',
            )
            continue
        # An sdist has been filtered already, and a folder that is named outright is wanted even if ignored.
        ignored = None if plan.project.sdist or build.ignored(str(source), True) else build.ignored
        with problems.collect():
            entries = {
                entry.path: entry
                for entry in collector.collect(source, path, origin, (plan.root, source), ignored)
            }
            for file in sorted(file for file in generated if file.startswith(os.path.join(source, ""))):
                inner = path + file[len(str(source)) :].replace(os.sep, "/")
                for entry in collector.collect(source / file, inner, origin, (plan.root, source)):
                    entry.native, entries[inner] = True, entry
            produced.entries += entries.values()
            if not entries:
                problems.add(
                    f'tool.wheelset.packages names "{spelling}", which has no file to pack',
                    "`wheelset plan` shows what is skipped",
                )
    problems.raise_any()
    return produced


def report_ignored(build: Build, packed: set[str]) -> None:
    ignored = [path for path, reason in build.collector.skipped if reason == IGNORED and path not in packed]
    left_out = [
        path
        for path in ignored
        if not (path.endswith("/") and any(other.startswith(path) for other in packed))
    ]
    if left_out:
        report.note(
            "git ignores these, so they are left out; a [[tool.wheelset.files]] rule would add them:"
            + listing(left_out)
        )
