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
from wheelset.produce.run import Build
from wheelset.resolve.selection import Selection

FORMAT = 1


def explain(selections: list[Selection]) -> dict[str, Any]:
    builds = [Build(selection) for selection in selections]
    described = list(map(_describe, builds))
    check_distinct(builds)
    wheels: dict[object, dict[str, Any]] = {}
    for build in builds:
        plan, python = build.plan, build.plan.target.python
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


def _describe(build: Build) -> dict[str, Any]:
    runs_commands = any(command.stage == "before" for command in build.plan.shape.commands)
    if build.plan.waiting and build.plan.cmake and not runs_commands:
        with build.holding(fresh=False):
            build.configure()
    plan, context = build.plan, build.context
    entries = [
        *collect_packages(context, set()).entries,
        *collect_files(context, lambda _: False).entries,
        *build_info(plan, plan.toolkits),
    ]
    shape = {name: value for name, value in plan.shape.given().items() if name not in ("options", "settings")}
    return {
        "variant": {"value": plan.variant, "from": plan.origins["variant"]},
        "name": {"value": plan.main.name, "from": plan.origins.get("name", "project.name")},
        "version": {"value": plan.version, "from": plan.origins["version"]},
        "python": plan.target.python.executable,
        "build-dir": str(build.workspace.root),
        "applied": build.selection.layered.applied,
        "undecided": list(plan.waiting),
        "settings": {
            name: {
                "value": getattr(plan.settings, key.attribute),
                "from": build.selection.choices.sources.get(name, "the default"),
            }
            for name, key in Settings.keys.items()
        },
        "options": {
            name: {"value": option.value, "from": option.source} for name, option in plan.options.items()
        },
        "keys": {
            name: {"value": plain(value), "from": build.selection.layered.origins[name]}
            for name, value in shape.items()
        },
        "steps": _steps(build),
        "files": [
            {"path": entry.path, "from": entry.origin, "part": owner_of(entry, plan.shape.parts)}
            for entry in entries
        ],
        "skipped": [{"path": path, "reason": reason} for path, reason in context.collector.skipped],
    }


def _steps(build: Build) -> list[dict[str, str]]:
    """Each step of the native build, and why it would or would not run."""
    from wheelset.produce.commands import explain_command
    from wheelset.produce.ninja import explain_ninja

    if build.donor:
        return [{"step": f"take the binaries of {build.donor.describe()}", "why": "precompiled is set"}]
    plan, workspace = build.plan, build.workspace
    commands = [
        (command.stage, *explain_command(build.context, index))
        for index, command in enumerate(plan.shape.commands)
    ]
    steps = [(step, why) for stage, step, why in commands if stage == "before"]
    if plan.cmake:
        steps += [
            ("configure with CMake", _why_configure(build)),
            ("build with CMake", explain_ninja(workspace.cmake, plan.root)),
        ]
    steps += [
        (f"compile {extension.name}", explain_ninja(workspace.extensions, plan.root))
        for extension in plan.shape.extensions
    ]
    steps += [(step, why) for stage, step, why in commands if stage == "after"]
    return [{"step": step, "why": why} for step, why in steps]


def _why_configure(build: Build) -> str:
    if not build.workspace.cmake.is_dir():
        return "this build dir is not configured"
    try:
        with build.holding(fresh=False):
            return (build.configuration and build.configuration.explain()) or "up to date"
    except WheelsetError as error:
        return f"would fail: {error.problems[0][0]}"
