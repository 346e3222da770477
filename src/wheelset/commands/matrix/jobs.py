"""The builds of a release as jobs for a CI service, each with the words that run it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from typing import TypedDict

from wheelset.commands.matrix.wanted import Wanted, WantedBuild, by_shared_parts
from wheelset.config.settings import Settings
from wheelset.resolve.job import Job
from wheelset.resolve.spec import Cell
from wheelset.wheel.build_record import short_hash


class PlannedJob(TypedDict):
    """What --json prints. Its keys are a released interface."""

    name: str
    id: str
    """The same in letters and digits, for the names of artifacts."""
    machine: str
    """The system and architecture that build it natively, such as linux-x86_64."""
    pythons: list[str]
    arguments: str


def describe_jobs(wanted: Wanted) -> list[PlannedJob]:
    """One for each build. Builds that share a part or are cut from one compile are one job, which compiles once."""
    groups: list[list[WantedBuild]] = []
    for group in by_shared_parts(wanted.builds):
        if group[0].plan.config.parts:
            groups.append(group)
        else:
            groups += [[build] for build in group]
    jobs: dict[tuple[Cell, ...], list[WantedBuild]] = {}
    for group in groups:
        compiled = tuple(build.plan.cell._replace(variant=build.plan.compiled_as) for build in group)
        jobs.setdefault(compiled, []).extend(group)
    return [_describe_job(wanted.job, builds) for builds in jobs.values()]


def _describe_job(job: Job, builds: list[WantedBuild]) -> PlannedJob:
    plan = builds[0].plan
    cells = [build.plan.cell for build in builds]
    pythons = _distinct(cell.python for cell in cells)
    variants = _distinct(cell.variant for cell in cells)
    platform = plan.target.platform
    name = str(plan.cell._replace(variant=" ".join(variants), python=" ".join(pythons)))
    return {
        "name": name,
        "id": short_hash(name),
        "machine": f"{platform.os}-{platform.arch}",
        "pythons": pythons,
        "arguments": arguments_for(job, cells),
    }


def _distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))


def arguments_for(job: Job, cells: Sequence[Cell], part: str | None = None) -> str:
    """The words after `wheelset build` for these cells, which differ only in Python and variant, quoted for a shell."""
    first = cells[0]
    chosen = {"variant": first.variant, "target": first.target, "part": part}
    words = [f"--variant={variant}" for variant in _distinct(cell.variant for cell in cells)]
    words += [f"--{name}={chosen[name]}" for name in ("target", "part") if chosen[name]]
    if first.torch:
        words.append(f"--torch={first.torch}")
    words += [f"--python={python}" for python in _distinct(cell.python for cell in cells)]

    # The plan's own settings, such as a label, went into the names that it lists.
    def is_passed_on(name: str) -> bool:
        return not chosen.get(name) and not (name in Settings.keys and Settings.keys[name].one_time)

    for name, value in job.invocation.config_settings.items():
        if is_passed_on(name):
            words += ["-C", f"{name}={value}"]
    for name, value in job.invocation.flags.items():
        if is_passed_on(name):
            words.append(f"--{name}={value}")
    return shlex.join(words)
