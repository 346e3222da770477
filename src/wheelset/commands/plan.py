"""`wheelset plan`: what a build would make, and why. It changes neither the project nor its build dirs."""

from __future__ import annotations

from typing import TypedDict

from wheelset.config.settings import Settings
from wheelset.config.table import plain
from wheelset.pack.split import owner_of
from wheelset.produce.build import Build
from wheelset.produce.environment import in_own_environment
from wheelset.produce.produced import Produced
from wheelset.produce.producers import producers_for
from wheelset.produce.run import preview, resolve_build
from wheelset.resolve.conditions import tests_any
from wheelset.resolve.job import Job, check_distinct, load_specs
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.resolve.requirements import pin_kinds
from wheelset.resolve.spec import BuildSpec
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
        "platform": str,
        "requires": list[str],
        "config-settings": str,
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


class PlanReport(TypedDict):
    format: int
    wheels: list[PlannedWheel]
    builds: list[PlannedBuild]


def explain(job: Job) -> PlanReport:
    previews = []
    for spec in load_specs(job):
        if job.pythons and _metadata_needs_packages(spec):
            spec = in_own_environment(spec)
        previews.append(preview(resolve_build(spec, job.root / "dist")))
    plans = [build.plan for build, _ in previews]
    check_distinct(plans)
    for plan in plans:
        warn_of_unfinished(plan.config)
    builds = [_describe_build(build, produced) for build, produced in previews]
    return {"format": FORMAT, "wheels": _describe_wheels(plans), "builds": builds}


def _metadata_needs_packages(spec: BuildSpec) -> bool:
    tests_torch = any(tests_any(block, "torch") for block in spec.blocks)
    return bool(pin_kinds(spec.config)) or tests_torch or "{torch." in repr(spec.config)


def _describe_wheels(plans: list[Plan]) -> list[PlannedWheel]:
    wheels: dict[tuple[str | None, str], PlannedWheel] = {}
    for plan in plans:
        for wheel in [plan.only] if plan.only else plan.wheels:
            # A part is taken to be the same for every Python, and is listed with the first.
            key = f"part {wheel.part}" if wheel.part else plan.target.python.abi
            wheels.setdefault((plan.variant, key), _describe_wheel(plan, wheel))
    return list(wheels.values())


def _describe_wheel(plan: Plan, wheel: WheelPlan) -> PlannedWheel:
    major, minor, _ = plan.target.python.version
    python = f"{major}.{minor}"
    if plan.target.python.free_threaded:
        python += "t"
    settings = {"release": "true", "variant": plan.variant, "part": wheel.part}
    return {
        "name": wheel.name,
        "version": plan.version,
        "variant": plan.variant,
        "part": wheel.part,
        "python": python,
        "platform": plan.target.platform.tag,
        "requires": wheel.requirements,
        "config-settings": " ".join(f"{name}={value}" for name, value in settings.items() if value),
    }


def _describe_build(build: Build, produced: Produced) -> PlannedBuild:
    plan = build.plan
    steps = [step for producer in producers_for(plan) for step in producer.explain(build)]
    return {
        "variant": _sourced(plan.variant, plan.origins["variant"]),
        "name": _sourced(plan.main.name, plan.origins.get("name", "project.name")),
        "version": _sourced(plan.version, plan.origins["version"]),
        "python": plan.target.python.executable,
        "build-dir": str(build.build_dir.root),
        "applied": build.spec.merged.applied,
        "undecided": list(plan.undecided_options),
        "settings": _describe_settings(build.spec),
        "options": {name: _sourced(option.value, option.source) for name, option in plan.options.items()},
        "keys": _describe_keys(build),
        "steps": [{"step": step.title, "why": step.why} for step in steps],
        "files": [
            {"path": entry.path, "from": entry.origin, "part": owner_of(entry, plan.config.parts)}
            for entry in produced.entries
        ],
        "skipped": [{"path": path, "reason": reason} for path, reason in build.collector.skipped],
    }


def _describe_settings(spec: BuildSpec) -> dict[str, Sourced]:
    described = {}
    for name, key in Settings.keys.items():
        source = spec.overrides.sources.get(name, "the default")
        described[name] = _sourced(getattr(spec.settings, key.attribute), source)
    return described


def _describe_keys(build: Build) -> dict[str, Sourced]:
    """Options and settings have tables of their own."""
    return {
        name: _sourced(plain(value), build.spec.merged.origins[name])
        for name, value in build.plan.config.given().items()
        if name not in ("options", "settings")
    }


def _sourced(value: object, source: str) -> Sourced:
    return {"value": value, "from": source}
