"""The wheels that a release still needs, and the builds that make them."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from wheelset.host.git import Checkout
from wheelset.resolve.forecast import Forecaster
from wheelset.resolve.job import Job, cells_of, check_distinct, sharing_a_wheel
from wheelset.resolve.matrix import matrix_cells, picked_cells
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.resolve.resolver import resolve_plan
from wheelset.resolve.spec import BuildSpec, Cell
from wheelset.resolve.templates import Unavailable


class WantedBuild(NamedTuple):
    plan: Plan
    """A forecast, which needs nothing of this machine."""
    wheels: list[WheelPlan]
    """Those that it is wanted for. A part is listed with one of the builds that share it."""
    cells: list[Cell]
    """The plan's cell, and then those of newer Pythons that its wheel serves too."""


class Wanted(NamedTuple):
    job: Job
    builds: list[WantedBuild]
    finished: int
    """How many more builds the release has, whose wheels are in a store."""


def wanted_builds(job: Job, *, from_matrix: bool, stores: Sequence[str]) -> Wanted:
    # The clock is read once, so that builds on either side of midnight get the same version.
    job = job._replace(now=time.time())
    forecaster = Forecaster(job)
    if from_matrix:
        cells = picked_cells(matrix_cells(forecaster.project.config), job)
    else:
        cells = cells_of(job, forecaster.project)
    checkout = Checkout.find(forecaster.project.root, job.invocation.env)

    builds = []
    for sharing in sharing_a_wheel([forecaster.spec(cell) for cell in cells]):
        plan = _plan_of(sharing[0], checkout)
        wheels = [plan.only] if plan.only else [wheel for wheel in plan.wheels if not wheel.supplied]
        builds.append(WantedBuild(plan, wheels, [spec.cell for spec in sharing]))
    plans = [build.plan for build in builds]
    check_distinct(plans)

    if stores:
        # This brings in the HTTP client, which nothing else here needs.
        from wheelset.commands.matrix.published import Published

        published = Published(stores, plans)
        builds = [build._replace(wheels=published.lacking(build.plan, build.wheels)) for build in builds]
    wanted = [build for group in by_shared_parts(builds) for build in _with_each_part_once(group)]
    return Wanted(job, wanted, finished=len(plans) - len(wanted))


def by_shared_parts(builds: list[WantedBuild]) -> list[list[WantedBuild]]:
    """The builds that differ only in their Python."""
    groups: dict[Cell, list[WantedBuild]] = {}
    for build in builds:
        groups.setdefault(build.plan.cell.for_any_python, []).append(build)
    return list(groups.values())


def _plan_of(spec: BuildSpec, checkout: Checkout | None) -> Plan:
    try:
        return resolve_plan(spec, checkout)
    except Unavailable as error:
        message, _ = error.problems[0]
        if "the version of torch" in message:
            raise Unavailable(
                message, "list its versions under [tool.wheelset.matrix], or pass --torch"
            ) from None
        raise


def _with_each_part_once(group: list[WantedBuild]) -> list[WantedBuild]:
    """A missing part comes from a build that must run anyway, if there is one."""
    needed_for_main = [build for build in group if any(not wheel.part for wheel in build.wheels)]
    listed: set[str] = set()
    builds = []
    for build in needed_for_main or group:
        wheels = [wheel for wheel in build.wheels if wheel.part not in listed]
        listed.update(wheel.part for wheel in wheels if wheel.part)
        if wheels:
            builds.append(build._replace(wheels=wheels))
    return builds
