"""What a command or hook asks for, and the builds that this comes to."""

from __future__ import annotations

import os
import sysconfig
from collections.abc import Sequence
from enum import Enum, auto
from itertools import product
from pathlib import Path
from typing import NamedTuple

from wheelset.config.overrides import Invocation
from wheelset.config.project import Project
from wheelset.config.settings import variable_of
from wheelset.host.errors import UsageError, WheelsetError, listing
from wheelset.resolve.load import make_request
from wheelset.resolve.plan import Plan
from wheelset.resolve.spec import BuildSpec, Cell, Detected, Request, resolve_spec
from wheelset.target import Platform, Python, environments
from wheelset.wheel.fields import Fields
from wheelset.wheel.wheel import WheelName


class Goal(Enum):
    RELEASE = auto()
    """Every wheel of the set."""
    ONE_WHEEL = auto()
    """A hook can return only one."""
    EDITABLE = auto()


class Job(NamedTuple):
    root: Path
    invocation: Invocation
    goal: Goal
    variants: Sequence[str] = ()
    """Those to build, or "all". Without any, the settings decide."""
    pythons: Sequence[str] = ()
    """Versions or paths of the Pythons to build for, each in an environment of its own."""
    interpreter: str | None = None
    """Without `pythons`, the one to build for in its present environment. None is the one that is running."""
    promised_metadata: Path | None = None
    """The folder that the metadata hook wrote, with which the wheel must agree."""
    refresh: bool = False
    """Whether to update the editable install that the interpreter has, and not to make a new one."""
    torches: Sequence[str] = ()
    """Versions of torch to build against, each in an environment of its own."""
    targets: Sequence[str] = ()
    now: float | None = None
    """The time that a nightly's version takes, where several jobs make one release."""

    def narrowed_to(self, cells: Sequence[Cell]) -> Job:
        """The same job for these cells alone, which differ only in their Python."""
        first = cells[0]
        return self._replace(
            variants=[first.variant] if first.variant else [],
            torches=[first.torch] if first.torch else [],
            targets=[first.target] if first.target else [],
            pythons=[cell.python for cell in cells if cell.python],
        )

    def promised(self, name: str) -> str:
        """A file of that folder, or nothing."""
        if self.promised_metadata is None or not (self.promised_metadata / name).is_file():
            return ""
        return (self.promised_metadata / name).read_bytes().decode()


def load_specs(job: Job) -> list[BuildSpec]:
    """One for each cell, less those that another's wheels serve."""
    pythons: list[str | None] = [*job.pythons] or [None]
    requests = {python: request_for(job, python) for python in pythons}
    first = next(iter(requests.values()))
    specs = []
    for cell in cells_of(job, first.project):
        # The clock is read once, so that builds on either side of midnight get the same version.
        request = requests[cell.python]._replace(now=first.now)
        specs.append(resolve_spec(for_cell(request, cell)))
    if job.goal is Goal.EDITABLE and (specs[0].release or specs[0].target.cross):
        raise UsageError(
            "an editable install cannot be a release build, a single part or a cross build",
            "leave out the settings release, part and target",
        )
    check_target_python(specs)
    return one_for_each_abi(specs)


def cells_of(job: Job, project: Project) -> list[Cell]:
    """Every combination of the job's lists."""
    variants = job.variants
    if "all" in variants:
        variants = list(project.config.variants)
    axes: list[Sequence[str | None]] = [variants, job.torches, job.targets, job.pythons]
    combinations = product(*(axis or [None] for axis in axes))
    return list(dict.fromkeys(Cell(*values) for values in combinations))


def given_targets(invocation: Invocation) -> list[str]:
    """The targets that the command line or the environment names."""
    sources = [
        invocation.flags.get("target"),
        invocation.config_settings.get("target"),
        invocation.env.get(variable_of("target")),
    ]
    text = next((source for source in sources if source is not None), "")
    return [target.strip() for target in text.split(",") if target.strip()]


def request_for(job: Job, python: str | None) -> Request:
    """The request that the job's cells for one Python start from."""
    invocation = job.invocation
    if job.goal is Goal.RELEASE:
        invocation = invocation._replace(flags={**invocation.flags, "release": "true"})
    if python or job.torches:
        # Tools that were installed beside wheelset serve other environments too.
        path = os.pathsep.join([invocation.env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        invocation = invocation._replace(env={**invocation.env, "PATH": path})
    interpreter = job.interpreter
    if python:
        interpreter = environments.find_python(python, invocation.env)
    request = make_request(job.root, invocation, interpreter)
    return request._replace(
        now=job.now or request.now,
        # The metadata hook's version is binding, whatever the clock says now.
        version=Fields(job.promised("METADATA")).get("Version") or None,
        editable=job.goal is Goal.EDITABLE,
    )


def for_cell(request: Request, cell: Cell) -> Request:
    flags = dict(request.invocation.flags)
    if cell.variant:
        flags["variant"] = cell.variant
    if cell.target and given_targets(request.invocation) != [cell.target]:
        flags["target"] = cell.target
    if cell.torch:
        # Conditions and templates decide what the environment gets, so they must see its torch before it exists.
        request = request._replace(detected=Detected(versions={"torch": cell.torch}))
    return request._replace(cell=cell, invocation=request.invocation._replace(flags=flags))


def one_for_each_abi(specs: list[BuildSpec]) -> list[BuildSpec]:
    """Of the Pythons that can share a wheel, the oldest builds it."""
    return [sharing[0] for sharing in sharing_a_wheel(specs)]


def sharing_a_wheel(specs: list[BuildSpec]) -> list[list[BuildSpec]]:
    """The specs that one wheel serves, the oldest Python first."""
    groups: dict[Cell, list[BuildSpec]] = {}
    for spec in specs:
        groups.setdefault(spec.cell.for_any_python, []).append(spec)
    found: list[list[BuildSpec]] = []
    for group in groups.values():
        by_abi: dict[str, list[BuildSpec]] = {}
        for spec in sorted(group, key=lambda spec: spec.target.python.version):
            by_abi.setdefault(_abi_served(spec.config.python_tag, spec.target.python), []).append(spec)
        found += by_abi.values()
    return found


def _abi_served(python_tag: str | None, python: Python) -> str:
    if python_tag and (python_tag.endswith("-none") or python.stable_abi(python_tag)):
        return python_tag
    return python.abi


def check_target_python(specs: list[BuildSpec]) -> None:
    """Headers of another architecture would compile, and give a module that crashes."""
    first_user: dict[str, Platform] = {}
    for spec in specs:
        if not spec.settings.target or not spec.settings.target_python:
            continue
        platform = spec.target.platform
        other = first_user.setdefault(spec.settings.target_python, platform)
        is_same_system = other.os == platform.os
        if not is_same_system or (other.arch != platform.arch and platform.os != "macos"):
            raise UsageError(
                f"one target-python cannot serve both {other.tag} and {platform.tag}",
                "build one --target at a time, each with its own --target-python",
            )


def check_distinct(plans: list[Plan]) -> None:
    """Refuse builds that would write the same file. Those that differ only in Python may share a wheel."""
    owners: dict[tuple[object, ...], list[Plan]] = {}
    for plan in plans:
        labels = [plan.label]
        if plan.label == "null":
            # The null variant is also written as an ordinary wheel.
            labels.append(None)
        for wheel, label in product(plan.wheels, labels):
            stem = WheelName(wheel.name, plan.version).stem
            others = owners.setdefault((stem, _platform_in_name(plan), label), [])
            for other in others:
                _check_pair(other, plan, stem, is_part=wheel.part is not None)
            others.append(plan)


def _platform_in_name(plan: Plan) -> object:
    platform = plan.target.platform
    if plan.requested_tag:
        return Platform.from_tag(plan.requested_tag)
    return (platform.tag, platform.libc)


def _check_pair(first: Plan, second: Plan, stem: str, *, is_part: bool) -> None:
    if first.variant != second.variant:
        raise WheelsetError(
            f'the variants "{first.variant}" and "{second.variant}" would both write {stem}',
            'give each variant its own local version label (local = "..."), name or properties',
        )
    abis = {_abi_served(plan.config.python_tag, plan.target.python) for plan in (first, second)}
    if len(abis) > 1 and first.compiles and not is_part:
        return
    message = f"two builds would both write {stem}:" + listing([first.cell, second.cell])
    if first.cell.torch != second.cell.torch:
        raise WheelsetError(
            message, 'put torch in the version, such as with local-suffix = "torch{torch.version}"'
        )
    if first.cell.target != second.cell.target:
        raise WheelsetError(message, "these targets give one platform tag, so keep one of them")


def check_promise(job: Job, plan: Plan) -> None:
    """Refuse a final plan whose metadata is not what the installer was told."""
    if not job.promised("METADATA"):
        return
    wheel = plan.only or plan.main
    for name in ("METADATA", "entry_points.txt"):
        before = job.promised(name).splitlines()
        after = wheel.dist_info.get(name, "").splitlines()
        if before == after:
            continue
        changed = [line for line in (*after, *before) if line not in before or line not in after]
        what = changed[0] if changed else "the order of lines"
        raise WheelsetError(
            f"the wheel's {name} differs from the one that the installer was given before the build: {what}",
            'if CMake may overrule an option that a condition tests, give that option default = "auto"',
        )
