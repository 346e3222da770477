"""`wheelset init`."""

from __future__ import annotations

import math
import sys
from argparse import Namespace
from pathlib import Path

from wheelset.commands.init.change import Change, as_diff
from wheelset.commands.init.command import Declined, init_project
from wheelset.commands.init.prove.verdict import render_verdict
from wheelset.commands.init.remaining import remaining
from wheelset.host import report
from wheelset.host.errors import UsageError


def init(arguments: Namespace) -> int:
    root = Path(arguments.dir).resolve()
    if root.exists() and not root.is_dir():
        raise UsageError(f"{arguments.dir} is not a folder", "name the project's folder")
    if not 0 < arguments.timeout < math.inf:
        raise UsageError(f"--timeout is {arguments.timeout:g}", "give a number of seconds above 0")

    def show(change: Change) -> None:
        if arguments.dry_run or not arguments.yes:
            print(as_diff(change), flush=True)
        _report_remaining(change)

    def confirm(question: str, *, is_optional: bool = False) -> None:
        if arguments.yes:
            return
        # Scripts pipe in one answer, which is for the question whether to write.
        if is_optional and not (sys.stdin and sys.stdin.isatty()):
            raise Declined("there is no terminal to ask at")
        _ask(question)

    change, verdict = init_project(
        root,
        template=arguments.template,
        timeout=arguments.timeout,
        dry_run=arguments.dry_run,
        with_proof=arguments.prove,
        show=show,
        confirm=confirm,
    )
    has_losses = bool(verdict and verdict.losses)
    if verdict:
        # After --dry-run, stdout holds a patch and nothing else.
        print(render_verdict(verdict), file=sys.stderr if arguments.dry_run else sys.stdout, flush=True)
    if change and not arguments.dry_run:
        _report_written(change, arguments.dir, has_losses=has_losses, is_proved=arguments.prove)
    return 1 if has_losses else 0


def _ask(question: str) -> None:
    """Raise unless the user answers yes."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    # Only a terminal echoes the newline that ends the answer.
    if not answer or not sys.stdin.isatty():
        print(file=sys.stderr)
    if not answer:
        raise UsageError("there is nobody to ask, so nothing was changed", "pass --yes to go ahead")
    if answer.strip().lower() not in ("y", "yes"):
        raise Declined("stopped, and nothing was changed")


def _report_remaining(change: Change) -> None:
    left = remaining(change.draft)
    for text in left.blockers:
        report.warn(
            f"to finish by hand: {text}", "the wheel would be wrong without this, so builds stop for it"
        )
    for text in left.by_hand:
        report.warn(f"to finish by hand: {text}")
    for text in left.advice:
        report.note(text)


def _report_written(change: Change, folder: str, *, has_losses: bool, is_proved: bool) -> None:
    report.step(f"wrote {', '.join(change.files)}")
    if change.project.config.unfinished:
        report.step(
            "it does not build yet: do what `unfinished` in pyproject.toml lists, and delete each entry"
        )
    elif not change.is_buildable:
        report.step("it does not build yet: correct the metadata in pyproject.toml")
    elif has_losses:
        report.step(
            "add what is lost to pyproject.toml; in a checkout, `wheelset init --prove` then compares again"
        )
    elif change.existing.root == Path.cwd():
        report.step("next, run `wheelset build`")
    else:
        report.step(f"next, run `wheelset build {folder}`")
    if not change.draft.replaces:
        return
    text = f"wheelset does not read {', '.join(change.draft.replaces)}"
    if has_losses or not is_proved:
        text += "; compare the old wheel and the new with `wheelset diff` before you remove them"
    report.note(text)
