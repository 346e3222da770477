"""The commands that work on a project."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from pathlib import Path

from wheelset.config.overrides import Invocation
from wheelset.host import report
from wheelset.host.errors import UsageError


def _call(arguments: Namespace, *, one_variant: bool = False) -> Invocation:
    flags = {
        name[8:]: value
        for name, value in vars(arguments).items()
        if name.startswith("setting:") and value is not None
    }
    settings = {}
    for item in arguments.config_setting:
        name, equals, value = item.partition("=")
        if not equals:
            raise UsageError(f"-C {item} has no value", f"write -C {item}=VALUE")
        settings[name] = value
    # Settings take paths relative to the project, but a shell completes them from where it stands.
    for name in ("precompiled", "prebuilt-part", "build-dir", "target-python"):
        if (
            name in flags
            and flags[name] not in ("same", "auto")
            and (
                name == "build-dir"
                or (os.path.exists(flags[name]) and (name != "prebuilt-part" or flags[name].endswith(".whl")))
            )
        ):
            flags[name] = os.path.abspath(os.path.expanduser(flags[name]))
    if one_variant and arguments.variant:
        if len(arguments.variant) > 1 or "all" in arguments.variant:
            raise UsageError(
                f"wheelset {arguments.command} takes one variant",
                "flavours cannot be installed over each other",
            )
        flags["variant"] = arguments.variant[0]
    return Invocation(flags, settings, dict(os.environ))


def build(arguments: Namespace) -> None:
    from wheelset.commands import build as release

    root = Path(arguments.dir)
    folder = Path(arguments.out_dir) if arguments.out_dir else root / "dist"
    specs = release.specs_for(
        root, _call(arguments), arguments.variant, [] if arguments.sdist else arguments.python
    )
    if arguments.sdist:
        from wheelset.commands.sdist import build_sdists

        written = build_sdists(specs, folder)
    else:
        written = release.build_set(
            list(map(release.in_own_environment, specs)) if arguments.python else specs, folder
        )
    for path in written:
        print(path)


def plan(arguments: Namespace) -> None:
    from wheelset.cli.render import render_plan
    from wheelset.commands import build as release
    from wheelset.commands.plan import explain

    specs = release.specs_for(Path(arguments.dir), _call(arguments), arguments.variant, arguments.python)
    described = explain(
        [
            release.in_own_environment(item) if arguments.python and release.needs_packages(item) else item
            for item in specs
        ]
    )
    print(
        json.dumps(described, indent=2)
        if arguments.json
        else render_plan(described, every_file=report.level == report.VERBOSE)
    )


def _python(arguments: Namespace) -> str | None:
    from wheelset.target.environments import find_python

    return find_python(arguments.python, os.environ) if arguments.python else None


def develop(arguments: Namespace) -> None:
    from wheelset.commands import develop

    develop.develop(
        Path(arguments.dir),
        _call(arguments, one_variant=True),
        _python(arguments),
        refresh=arguments.refresh,
        dependencies=not arguments.no_deps,
    )


def install(arguments: Namespace) -> None:
    from wheelset.commands import develop

    develop.install(
        Path(arguments.dir),
        _call(arguments, one_variant=True),
        _python(arguments),
        dependencies=not arguments.no_deps,
    )


def clean(arguments: Namespace) -> None:
    from wheelset.produce import build_dir as build_dir
    from wheelset.resolve.load import start

    spec = start(Path(arguments.dir), _call(arguments, one_variant=True))
    for folder in build_dir.clean(spec.project.root, spec.settings.build_dir, spec.target.env):
        report.step(f"removed {folder}")
