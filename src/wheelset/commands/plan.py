"""`wheelset plan`: what a build would make, and why. It changes neither the project nor its build dirs."""

from __future__ import annotations

import time
from typing import TypedDict

from wheelset.commands.matrix.jobs import PlannedJob, arguments_for, describe_jobs
from wheelset.commands.matrix.obstacles import why_not_planned
from wheelset.commands.matrix.wanted import Wanted
from wheelset.config.settings import Settings
from wheelset.config.table import plain
from wheelset.host import report
from wheelset.host.git import Checkout
from wheelset.pack.split import owner_of
from wheelset.produce.build import Build
from wheelset.produce.build_dir import build_dir_for
from wheelset.produce.environment import in_own_environment
from wheelset.produce.produced import Produced
from wheelset.produce.producers import producers_for
from wheelset.produce.run import preview, resolve_build
from wheelset.resolve.conditions import tests_any
from wheelset.resolve.forecast import Forecaster
from wheelset.resolve.job import Job, cells_of, check_distinct, load_specs, one_for_each_abi
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.resolve.requirements import pin_kinds
from wheelset.resolve.resolver import resolve_plan
from wheelset.resolve.spec import BuildSpec, Cell
from wheelset.resolve.unfinished import warn_of_unfinished

FORMAT = 1

# What --json prints. Its keys are a released interface.
Sourced = TypedDict("Sourced", {"value": object, "from": str})
PlannedFile = TypedDict("PlannedFile", {"path": str, "from": str, "part": str | None})
PlannedWheel = TypedDict(
    "PlannedWheel",
    {
        "name": str,
        "version": str,
        "variant": str | None,
        "part": str | None,
        "python": str,
        "torch": str | None,
        "target": str | None,
        "platform": str,
        "requires": list[str],
        "config-settings": str,
        "arguments": str,
    },
)
PlannedBuild = TypedDict(
    "PlannedBuild",
    {
        "variant": Sourced,
        "name": Sourced,
        "version": Sourced,
        "python": str,
        "build-dir": str,
        "applied": list[str],
        "undecided": list[str],
        "settings": dict[str, Sourced],
        "options": dict[str, Sourced],
        "keys": dict[str, Sourced],
        "steps": list[dict[str, str]],
        "files": list[PlannedFile],
        "skipped": list[dict[str, str]],
    },
)


class _Report(TypedDict):
    format: int
    wheels: list[PlannedWheel]
    builds: list[PlannedBuild]


class PlanReport(_Report, total=False):
    jobs: list[PlannedJob]


def explain(job: Job) -> PlanReport:
    plans = []
    builds = []
    for spec in _specs(job):
        if spec.request.is_forecast:
            plan = resolve_plan(spec, Checkout.find(spec.project.root, spec.target.env))
            builds.append(_describe_plan(spec, plan))
        else:
            if job.pythons and _metadata_needs_packages(spec):
                spec = in_own_environment(spec)
            build, produced = preview(resolve_build(spec, job.root / "dist"))
            plan = build.plan
            builds.append(_describe_build(build, produced))
        plans.append(plan)
    check_distinct(plans)
    for plan in plans:
        warn_of_unfinished(plan.config)
    return {"format": FORMAT, "wheels": _describe_wheels(job, plans), "builds": builds}


def list_wanted(wanted: Wanted) -> PlanReport:
    """The wheels of a release, and the jobs that build them. It explains no build, since there may be hundreds."""
    wheels = []
    for build in wanted.builds:
        warn_of_unfinished(build.plan.config)
        wheels += [_describe_wheel(wanted.job, build.plan, wheel) for wheel in build.wheels]
    return {"format": FORMAT, "wheels": wheels, "builds": [], "jobs": describe_jobs(wanted)}


def _specs(job: Job) -> list[BuildSpec]:
    """With `--variant all` or `--torch`, a cell that needs what this machine lacks is forecast."""
    if "all" not in job.variants and not job.torches:
        return load_specs(job)
    job = job._replace(now=time.time())
    forecaster = Forecaster(job)
    specs = []
    for forecast in one_for_each_abi([forecaster.spec(cell) for cell in cells_of(job, forecaster.project)]):
        if reason := why_not_planned(job, forecast.cell):
            report.note(f"{forecast.cell} is planned without its steps and files: {reason}")
            specs.append(forecast)
        else:
            specs += load_specs(job.narrowed_to([forecast.cell]))
    return specs


def _metadata_needs_packages(spec: BuildSpec) -> bool:
    tests_torch = any(tests_any(block, "torch") for block in spec.blocks)
    return bool(pin_kinds(spec.config)) or tests_torch or "{torch." in repr(spec.config)


def _describe_wheels(job: Job, plans: list[Plan]) -> list[PlannedWheel]:
    wheels: dict[tuple[Cell, str], PlannedWheel] = {}
    for plan in plans:
        for wheel in [plan.only] if plan.only else plan.wheels:
            # A part is taken to be the same for every Python, and is listed with the first.
            key = f"part {wheel.part}" if wheel.part else plan.target.python.abi
            wheels.setdefault((plan.cell.for_any_python, key), _describe_wheel(job, plan, wheel))
    return list(wheels.values())


def _describe_wheel(job: Job, plan: Plan, wheel: WheelPlan) -> PlannedWheel:
    major, minor, _ = plan.target.python.version
    python = f"{major}.{minor}"
    if plan.target.python.free_threaded:
        python += "t"
    target = plan.settings.target
    settings = {"release": "true", "variant": plan.variant, "part": wheel.part, "target": target}
    return {
        "name": wheel.name,
        "version": plan.version,
        "variant": plan.variant,
        "part": wheel.part,
        "python": python,
        "torch": plan.cell.torch,
        "target": target,
        "platform": plan.target.platform.tag,
        "requires": wheel.requirements,
        "config-settings": " ".join(f"{name}={value}" for name, value in settings.items() if value),
        "arguments": arguments_for(job, [plan.cell], wheel.part),
    }


def _describe_plan(spec: BuildSpec, plan: Plan) -> PlannedBuild:
    """What is known without the tools."""
    return {
        "variant": _sourced(plan.variant, plan.origins["variant"]),
        "name": _sourced(plan.main.name, plan.origins.get("name", "project.name")),
        "version": _sourced(plan.version, plan.origins["version"]),
        "python": plan.cell.python or plan.target.python.executable,
        "build-dir": str(build_dir_for(plan).root),
        "applied": spec.merged.applied,
        "undecided": list(plan.undecided_options),
        "settings": _describe_settings(spec),
        "options": {name: _sourced(option.value, option.source) for name, option in plan.options.items()},
        "keys": _describe_keys(spec, plan),
        "steps": [],
        "files": [],
        "skipped": [],
    }


def _describe_build(build: Build, produced: Produced) -> PlannedBuild:
    plan = build.plan
    steps = [step for producer in producers_for(plan) for step in producer.explain(build)]
    described = _describe_plan(build.spec, plan)
    described["python"] = plan.target.python.executable
    described["steps"] = [{"step": step.title, "why": step.why} for step in steps]
    described["files"] = [
        {"path": entry.path, "from": entry.origin, "part": owner_of(entry, plan.config.parts)}
        for entry in produced.entries
    ]
    described["skipped"] = [{"path": path, "reason": reason} for path, reason in build.collector.skipped]
    return described


def _describe_settings(spec: BuildSpec) -> dict[str, Sourced]:
    described = {}
    for name, key in Settings.keys.items():
        source = spec.overrides.sources.get(name, "the default")
        described[name] = _sourced(getattr(spec.settings, key.attribute), source)
    return described


def _describe_keys(spec: BuildSpec, plan: Plan) -> dict[str, Sourced]:
    """Options and settings have tables of their own."""
    return {
        name: _sourced(plain(value), spec.merged.origins[name])
        for name, value in plan.config.given().items()
        if name not in ("options", "settings")
    }


def _sourced(value: object, source: str) -> Sourced:
    return {"value": value, "from": source}
