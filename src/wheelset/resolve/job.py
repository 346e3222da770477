"""What a command or hook asks for, and the builds that this comes to."""

from __future__ import annotations

import os
import sysconfig
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from wheelset.config.overrides import Invocation
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.resolve.load import make_request
from wheelset.resolve.plan import Plan
from wheelset.resolve.spec import BuildSpec, Request, resolve_spec
from wheelset.target import environments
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

    def promised(self, name: str) -> str:
        """A file of that folder, or nothing."""
        if self.promised_metadata is None or not (self.promised_metadata / name).is_file():
            return ""
        return (self.promised_metadata / name).read_bytes().decode()


def load_specs(job: Job) -> list[BuildSpec]:
    """One for each variant and Python, less those that an earlier one's wheels serve."""
    requests = [request._replace(editable=job.goal is Goal.EDITABLE) for request in _requests(job)]
    variants = job.variants
    if "all" in variants:
        variants = list(requests[0].project.config.variants)
    specs = []
    for variant in dict.fromkeys(variants) or [None]:
        flags = dict(job.invocation.flags)
        if job.goal is Goal.RELEASE:
            flags["release"] = "true"
        if variant:
            flags["variant"] = variant
        invocation = requests[0].invocation._replace(flags=flags)
        specs += _one_for_each_abi([resolve_spec(item._replace(invocation=invocation)) for item in requests])
    if job.goal is Goal.EDITABLE and (specs[0].release or specs[0].target.cross):
        raise UsageError(
            "an editable install is one whole wheel for this machine", "leave out release, part and target"
        )
    return specs


def _requests(job: Job) -> list[Request]:
    """One for each Python."""
    if not job.pythons:
        # The metadata hook's version is binding, whatever the clock says now.
        version = Fields(job.promised("METADATA")).get("Version") or None
        return [make_request(job.root, job.invocation, job.interpreter)._replace(version=version)]
    # Tools that were installed beside wheelset serve other Pythons too.
    path = os.pathsep.join([job.invocation.env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    env = {**job.invocation.env, "PATH": path}
    invocation = job.invocation._replace(env=env)
    requests = [
        make_request(job.root, invocation, environments.find_python(name, env)) for name in job.pythons
    ]
    # The clock is read once, so that builds on either side of midnight get the same version.
    return [request._replace(now=requests[0].now) for request in requests]


def _one_for_each_abi(specs: list[BuildSpec]) -> list[BuildSpec]:
    """Of the Pythons that can share a wheel, the oldest builds it."""
    by_abi: dict[str, BuildSpec] = {}
    for spec in sorted(specs, key=lambda spec: spec.target.python.version):
        tag = spec.config.python_tag or ""
        is_shared = tag.endswith("-none") or spec.target.python.stable_abi(tag)
        by_abi.setdefault(tag if is_shared else spec.target.python.abi, spec)
    return list(by_abi.values())


def check_distinct(plans: list[Plan]) -> None:
    """Refuse variants that would write the same file."""
    owners: dict[tuple[str, str, str | None], str | None] = {}
    for plan in plans:
        labels = [plan.label]
        if plan.label == "null":
            # The null variant is also written as an ordinary wheel.
            labels.append(None)
        for wheel in plan.wheels:
            stem = WheelName(wheel.name, plan.version).stem
            for label in labels:
                first = owners.setdefault((stem, plan.target.platform.tag, label), plan.variant)
                if first != plan.variant:
                    raise WheelsetError(
                        f'the variants "{first}" and "{plan.variant}" would both write {stem}',
                        "give each its own name, local or properties",
                    )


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
            f"{name} has changed since the installer asked for it: {what}",
            'if CMake may overrule an option that a condition tests, give that option default = "auto"',
        )
