"""The commands that work on a project."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from pathlib import Path

from wheelset import pipeline
from wheelset.cli.invocation import invocation_from
from wheelset.cli.render import render_plan
from wheelset.commands import develop as installing
from wheelset.commands.plan import explain
from wheelset.commands.sdist import build_sdists
from wheelset.host import report
from wheelset.produce import build_dir
from wheelset.resolve.job import Goal, Job, load_specs
from wheelset.resolve.load import load_spec
from wheelset.target.environments import find_python


def build(arguments: Namespace) -> None:
    job = _release_job(arguments)
    folder = Path(arguments.out_dir or job.root / "dist")
    if arguments.sdist:
        # An sdist is the same for every Python.
        written = build_sdists(load_specs(job._replace(pythons=())), folder)
    else:
        written = pipeline.run(job, folder)
    for path in written:
        print(path)


def plan(arguments: Namespace) -> None:
    planned = explain(_release_job(arguments))
    if arguments.json:
        print(json.dumps(planned, indent=2))
    else:
        print(render_plan(planned, every_file=report.level == report.VERBOSE))


def develop(arguments: Namespace) -> None:
    installing.develop(
        Path(arguments.dir),
        invocation_from(arguments, one_variant=True),
        _interpreter(arguments),
        refresh=arguments.refresh,
        dependencies=not arguments.no_deps,
    )


def install(arguments: Namespace) -> None:
    installing.install(
        Path(arguments.dir),
        invocation_from(arguments, one_variant=True),
        _interpreter(arguments),
        dependencies=not arguments.no_deps,
    )


def clean(arguments: Namespace) -> None:
    from wheelset.pack.editable.homes import rescue_edits

    spec = load_spec(Path(arguments.dir), invocation_from(arguments, one_variant=True))
    for folder in build_dir.clean(spec.project.root, spec.settings.build_dir, spec.target.env, rescue_edits):
        report.step(f"removed {folder}")


def _release_job(arguments: Namespace) -> Job:
    invocation = invocation_from(arguments)
    return Job(Path(arguments.dir), invocation, Goal.RELEASE, arguments.variant, arguments.python)


def _interpreter(arguments: Namespace) -> str | None:
    return find_python(arguments.python, os.environ) if arguments.python else None
