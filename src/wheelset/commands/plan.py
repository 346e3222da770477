"""`wheelset plan`: what a build would make, and why. It compiles nothing."""

from __future__ import annotations

from typing import Any

from wheelset.commands.build import check_distinct
from wheelset.config.settings import Settings
from wheelset.config.table import plain
from wheelset.host.errors import WheelsetError
from wheelset.pack.split import owner_of
from wheelset.produce.build_info import build_info
from wheelset.produce.files import collect_files
from wheelset.produce.packages import collect_packages
from wheelset.produce.run import Run
from wheelset.resolve.spec import BuildSpec

FORMAT = 1


def explain(specs: list[BuildSpec]) -> dict[str, Any]:
    builds = [Run(spec) for spec in specs]
    described = list(map(_describe, builds))
    check_distinct(builds)
    wheels: dict[object, dict[str, Any]] = {}
    for run in builds:
        plan, python = run.plan, run.plan.target.python
        for wheel in [plan.only] if plan.only else plan.wheels:
            settings = {
                "release": "true",
                **({"variant": plan.variant} if plan.variant else {}),
                **({"part": wheel.part} if wheel.part else {}),
            }
            row = {
                "name": wheel.name,
                "version": plan.version,
                "variant": plan.variant,
                "part": wheel.part,
                "python": f"{python.version[0]}.{python.version[1]}{'t' * python.free_threaded}",
                "platform": plan.target.platform.tag,
                "requires": wheel.requirements,
                "config-settings": " ".join(f"{name}={value}" for name, value in settings.items()),
            }
            # A part is taken to be the same for every Python, and listed with the first.
            wheels.setdefault((plan.variant, wheel.part, None if wheel.part else python.abi), row)
    return {"format": FORMAT, "wheels": list(wheels.values()), "builds": described}


def _describe(run: Run) -> dict[str, Any]:
    runs_commands = any(command.stage == "before" for command in run.plan.config.commands)
    if run.plan.undecided_options and run.plan.cmake and not runs_commands:
        with run.holding(fresh=False):
            run.configure()
    plan, build = run.plan, run.build
    entries = [
        *collect_packages(build, set()).entries,
        *collect_files(build, lambda _: False).entries,
        *build_info(plan, plan.toolkits),
    ]
    config = {
        name: value for name, value in plan.config.given().items() if name not in ("options", "settings")
    }
    return {
        "variant": {"value": plan.variant, "from": plan.origins["variant"]},
        "name": {"value": plan.main.name, "from": plan.origins.get("name", "project.name")},
        "version": {"value": plan.version, "from": plan.origins["version"]},
        "python": plan.target.python.executable,
        "build-dir": str(run.build_dir.root),
        "applied": run.spec.merged.applied,
        "undecided": list(plan.undecided_options),
        "settings": {
            name: {
                "value": getattr(plan.settings, key.attribute),
                "from": run.spec.overrides.sources.get(name, "the default"),
            }
            for name, key in Settings.keys.items()
        },
        "options": {
            name: {"value": option.value, "from": option.source} for name, option in plan.options.items()
        },
        "keys": {
            name: {"value": plain(value), "from": run.spec.merged.origins[name]}
            for name, value in config.items()
        },
        "steps": _steps(run),
        "files": [
            {"path": entry.path, "from": entry.origin, "part": owner_of(entry, plan.config.parts)}
            for entry in entries
        ],
        "skipped": [{"path": path, "reason": reason} for path, reason in build.collector.skipped],
    }


def _steps(run: Run) -> list[dict[str, str]]:
    """Each step of the native build, and why it would or would not run."""
    from wheelset.produce.commands import explain_command
    from wheelset.produce.ninja import explain_ninja

    if run.donor:
        return [{"step": f"take the binaries of {run.donor.describe()}", "why": "precompiled is set"}]
    plan, build_dir = run.plan, run.build_dir
    commands = [
        (command.stage, *explain_command(run.build, index))
        for index, command in enumerate(plan.config.commands)
    ]
    steps = [(step, why) for stage, step, why in commands if stage == "before"]
    if plan.cmake:
        steps += [
            ("configure with CMake", _why_configure(run)),
            ("build with CMake", explain_ninja(run.build, build_dir.cmake)),
        ]
    steps += [
        (f"compile {extension.name}", explain_ninja(run.build, build_dir.extensions))
        for extension in plan.config.extensions
    ]
    steps += [(step, why) for stage, step, why in commands if stage == "after"]
    return [{"step": step, "why": why} for step, why in steps]


def _why_configure(run: Run) -> str:
    if not run.build_dir.cmake.is_dir():
        return "this build dir is not configured"
    try:
        with run.holding(fresh=False):
            return (run.configuration and run.configuration.explain()) or "up to date"
    except WheelsetError as error:
        return f"would fail: {error.problems[0][0]}"
