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
from wheelset.commands.sdist import build_sdists
from wheelset.config import values
from wheelset.host import report
from wheelset.host.errors import UsageError
from wheelset.produce import build_dir
from wheelset.resolve.job import Goal, Job, given_targets, load_specs
from wheelset.resolve.load import load_spec
from wheelset.target.environments import find_python


def build(arguments: Namespace) -> None:
    job = _release_job(arguments)
    folder = Path(arguments.out_dir or job.root / "dist")
    if arguments.matrix or arguments.missing:
        with report.ending_with_summary():
            _build_cells(arguments, job, folder)
        return
    if arguments.sdist:
        # An sdist is the same for every Python, torch and target.
        job = job._replace(pythons=(), torches=(), targets=job.targets[:1])
        written = build_sdists(load_specs(job), folder)
    else:
        with report.ending_with_summary():
            written = pipeline.run(job, folder)
    for path in written:
        print(path)


def _build_cells(arguments: Namespace, job: Job, folder: Path) -> None:
    from wheelset.commands.matrix.build import build_cells
    from wheelset.commands.matrix.wanted import wanted_builds

    if arguments.sdist:
        raise UsageError(
            "--sdist does not go with --matrix or --missing", "run `wheelset build --sdist` alone"
        )
    wanted = wanted_builds(job, from_matrix=arguments.matrix, stores=arguments.missing)
    for path in build_cells(wanted, folder, may_leave=arguments.matrix):
        print(path, flush=True)


def plan(arguments: Namespace) -> None:
    from wheelset.commands.matrix.wanted import wanted_builds
    from wheelset.commands.plan import explain, list_wanted

    job = _release_job(arguments)
    if arguments.matrix or arguments.missing:
        planned = list_wanted(wanted_builds(job, from_matrix=arguments.matrix, stores=arguments.missing))
    else:
        planned = explain(job)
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
    return Job(
        Path(arguments.dir),
        invocation,
        Goal.RELEASE,
        variants=arguments.variant,
        pythons=arguments.python,
        torches=_torch_versions(arguments.torch),
        targets=given_targets(invocation),
    )


def _torch_versions(given: list[str]) -> list[str]:
    if not given:
        return []
    try:
        return values.torch_versions(given)
    except ValueError as error:
        raise UsageError(f"--torch {error}") from None


def _interpreter(arguments: Namespace) -> str | None:
    return find_python(arguments.python, os.environ) if arguments.python else None
