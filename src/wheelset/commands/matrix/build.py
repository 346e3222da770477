"""`wheelset build --matrix`: builds the cells that this machine can, and says which it left."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wheelset import pipeline
from wheelset.commands.matrix.obstacles import why_not_built
from wheelset.commands.matrix.wanted import Wanted, WantedBuild, by_shared_parts
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.pack.build_writer import Written
from wheelset.resolve.job import Job, check_target_python, load_specs
from wheelset.resolve.spec import Cell
from wheelset.resolve.unfinished import refuse_unfinished


def build_cells(wanted: Wanted, folder: Path, *, may_leave: bool) -> Iterator[Path]:
    """Yields each file once it is written.

    The Pythons of one variant, torch and target are written together. A failure keeps what came before it,
    since a release may take hours, and `--missing` can go on from there.
    """
    if not wanted.builds:
        report.step("no wheel is missing, so nothing is built")
        return
    for build in wanted.builds:
        refuse_unfinished(build.plan.config)

    left: dict[Cell, str] = {}
    jobs = []
    for group in by_shared_parts(wanted.builds):
        if may_leave:
            cells = [cell for build in group if (cell := _buildable_cell(wanted.job, build, left))]
        else:
            cells = [build.plan.cell for build in group]
        if cells:
            jobs.append(wanted.job.narrowed_to(cells))
    if not jobs and not wanted.finished:
        raise WheelsetError("this machine can build no cell of the matrix:" + _listing(left))
    check_target_python([spec for job in jobs for spec in load_specs(job)])

    written: dict[str, Written] = {}
    try:
        for job in jobs:
            if len(jobs) > 1:
                report.step(f"building {_title(job)}")
            yield from pipeline.run(job, folder, written)
    finally:
        if left:
            total = len(wanted.builds) + wanted.finished
            report.warn(f"left {len(left)} of {total} cells for another machine:" + _listing(left))


def _buildable_cell(job: Job, build: WantedBuild, left: dict[Cell, str]) -> Cell | None:
    """Any of the Pythons that share a wheel can build it. If none can, the reason is added to `left`."""
    reasons = []
    for cell in build.cells:
        reason = why_not_built(job, cell)
        if reason is None:
            return cell
        reasons.append(reason)
    left[build.plan.cell] = reasons[0]
    return None


def _title(job: Job) -> str:
    return ", ".join([*job.variants, *(f"torch {version}" for version in job.torches), *job.targets])


def _listing(left: dict[Cell, str]) -> str:
    return listing([f"{cell}: {reason}" for cell, reason in left.items()], limit=len(left))
