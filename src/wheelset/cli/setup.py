"""`wheelset init`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from pathlib import Path

from wheelset.commands.init import change, scikit_build, starters
from wheelset.commands.init.detect import Origin, detect
from wheelset.commands.init.draft import Draft
from wheelset.commands.init.setuppy import run, translate
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.resolve.metadata import Metadata


def init(arguments: Namespace) -> None:
    root = Path(arguments.dir).resolve()
    if root.exists() and not root.is_dir():
        raise UsageError(f"{arguments.dir} is not a folder", "name the project's folder")
    if not 0 < arguments.timeout < float("inf"):
        raise UsageError(f"--timeout is {arguments.timeout:g}", "give a number of seconds above 0")
    existing = change.read_existing(root)
    draft = _draft(existing, arguments)
    planned = change.prepare(existing, draft)
    if not draft.files:
        _check_metadata(planned, draft)
    if arguments.dry_run or not arguments.yes:
        print(change.as_diff(planned), flush=True)
    for item in draft.by_hand:
        report.warn(f"to finish by hand: {item}")
    if arguments.dry_run:
        return
    _confirm(
        arguments, f"Write {len(planned.files)} files in {root}?" if draft.files else "Write pyproject.toml?"
    )
    change.save(planned)
    report.step(f"wrote {', '.join(planned.files)}")
    report.step(f"next, run `wheelset build{'' if root == Path.cwd() else ' ' + arguments.dir}`")
    if draft.replaces:
        report.note(
            f"wheelset does not read {', '.join(draft.replaces)}; "
            "compare the old wheel and the new with `wheelset diff` before you remove them"
        )


def _draft(existing: change.Existing, arguments: Namespace) -> Draft:
    origin = detect(existing, arguments.template)
    if origin is Origin.NOTHING:
        return starters.starter(existing.root, arguments.template or "cmake")
    if origin is Origin.CMAKE:
        return starters.around_cmake(existing)
    if origin is Origin.SCIKIT_BUILD:
        return scikit_build.translate(existing)
    what = "setup.py" if (existing.root / "setup.py").is_file() else "setuptools"
    report.step(
        f"{what} will be run on a copy of the project, with your permissions, up to its call of setup()"
    )
    _confirm(arguments, f"Run {what}?")
    return translate.translate(
        existing, run.observe(existing.root, os.environ, arguments.timeout), os.environ
    )


def _check_metadata(planned: change.Change, draft: Draft) -> None:
    """Other backends accept metadata that the standards do not. It is easier to correct once it is written."""
    try:
        Metadata(planned.project, planned.project.config)
    except WheelsetError as error:
        draft.by_hand += [f"{message}; {hint}" if hint else message for message, hint in error.problems]


def _confirm(arguments: Namespace, question: str) -> None:
    if arguments.yes:
        return
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if not answer:
        raise UsageError("there is nobody to ask, so nothing was changed", "pass --yes to go ahead")
    if answer.strip().lower() not in ("y", "yes"):
        raise WheelsetError("stopped, and nothing was changed")
