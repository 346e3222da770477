"""The steps of `wheelset init`."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from wheelset.commands.init import starters
from wheelset.commands.init.change import Change, prepare, save
from wheelset.commands.init.detect import Origin, detect, is_moved, other_build_in_script, refusal
from wheelset.commands.init.draft import Draft
from wheelset.commands.init.existing import Existing, read_existing
from wheelset.commands.init.prove.history import files_at_head
from wheelset.commands.init.prove.proof import prove
from wheelset.commands.init.prove.verdict import Verdict
from wheelset.commands.init.scikit_build.learn import ask_and_learn
from wheelset.commands.init.scikit_build.translate import translate_scikit_build
from wheelset.commands.init.sdist_rules import add_sdist_rules
from wheelset.commands.init.setuppy.translate import translate_setup
from wheelset.config.model import CMake
from wheelset.config.project import layers, load_project
from wheelset.config.reader import FILE
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.other_builds import find_other_build
from wheelset.resolve.metadata import Metadata

_PROOF_QUESTION = "Build copies of the project the old way and the new, and import their modules?"


class Confirm(Protocol):
    def __call__(self, question: str, *, is_optional: bool = False) -> None:
        """Ask the user, and raise unless the answer is yes. `init` goes on without an optional step."""


class Declined(WheelsetError):
    """The user has answered no."""


class Outcome(NamedTuple):
    change: Change | None
    """None if the project had been moved already, and was only proved."""
    verdict: Verdict | None


def init_project(
    root: Path,
    *,
    template: str | None,
    timeout: float,
    dry_run: bool,
    with_proof: bool,
    show: Callable[[Change], None],
    confirm: Confirm,
) -> Outcome:
    """Configure a folder for wheelset, from a starter or from its present configuration."""
    existing = read_existing(root)
    if with_proof and not template and is_moved(existing):
        return Outcome(None, _prove_against_head(existing, timeout, confirm))
    origin = detect(existing, template)
    if with_proof and origin in (Origin.NOTHING, Origin.CMAKE):
        raise UsageError(f"{root} has no Python build that --prove could compare with", "leave out --prove")

    change = _make_change(existing, origin, template, timeout, confirm)
    show(change)
    if with_proof:
        confirm(_PROOF_QUESTION)
    if not dry_run:
        confirm(_write_question(change))
    # The proof comes first, so that one which fails to run, or is interrupted, leaves the project as it was.
    verdict = None
    if with_proof:
        new_files = {FILE: change.files[FILE].encode(errors="replace")}
        verdict = prove(change.project, {}, new_files, os.environ, timeout)
    if not dry_run:
        save(change)
    return Outcome(change, verdict)


def _write_question(change: Change) -> str:
    if change.draft.files:
        return f"Write {len(change.files)} files in {change.existing.root}?"
    return "Write pyproject.toml?"


def _prove_against_head(existing: Existing, timeout: float, confirm: Confirm) -> Verdict:
    old_files = files_at_head(existing)
    project = load_project(existing.root)
    report.step("the project has been moved already, so the old build is the one that git's HEAD configures")
    confirm(_PROOF_QUESTION)
    return prove(project, old_files, {}, os.environ, timeout)


def _make_change(
    existing: Existing, origin: Origin, template: str | None, timeout: float, confirm: Confirm
) -> Change:
    try:
        draft = _make_draft(existing, origin, template, timeout, confirm)
    except (UsageError, Declined):
        raise
    except WheelsetError as error:
        if other := other_build_in_script(existing):
            message = f"setup.py seems to run {other.name}, which cannot be translated"
            error.problems.append((message, f"keep its present build, or {other.remedy}"))
        raise
    change = prepare(existing, draft)
    # A starter's metadata is valid, but names a readme that is not written yet.
    if draft.files:
        return change
    if origin is Origin.SETUPTOOLS:
        add_sdist_rules(change.project, draft)
        _check_other_build(change)
        change = prepare(existing, draft)
    return _with_metadata_problems(change)


def _check_other_build(change: Change) -> None:
    """A translation that compiles nothing is suspect beside the files of another build system."""
    root = change.existing.root
    tables = [table for _, table in layers(change.project.config)]
    uses_cmake = change.project.config.cmake is not False and (root / "CMakeLists.txt").is_file()
    if uses_cmake or any(
        table.extensions or table.commands or isinstance(table.cmake, CMake) for table in tables
    ):
        return
    if other := other_build_in_script(change.existing):
        raise refusal(other, "setup.py runs it")
    if other := find_other_build(root):
        change.draft.by_hand.append(
            f"The project has {other.marker_in(root)}, and nothing runs {other.name}. If the wheel needs what that "
            f"builds, {other.remedy}. If not, write pure = true."
        )


def _make_draft(
    existing: Existing, origin: Origin, template: str | None, timeout: float, confirm: Confirm
) -> Draft:
    if origin is Origin.NOTHING:
        return starters.starter(existing.root, template or "cmake")
    if origin is Origin.CMAKE:
        draft = starters.around_cmake(existing)
        ask_and_learn(existing, draft, timeout, partial(confirm, is_optional=True))
        return draft
    if origin is Origin.SCIKIT_BUILD:
        draft = translate_scikit_build(existing)
        ask_and_learn(existing, draft, timeout, partial(confirm, is_optional=True))
        return draft

    program = "setup.py" if (existing.root / "setup.py").is_file() else "setuptools"
    report.step(f"{program} will be run on a copy of the project, with your permissions")
    confirm(f"Run {program}?")
    return translate_setup(existing, os.environ, timeout)


def _with_metadata_problems(change: Change) -> Change:
    """List metadata that other backends accept and the standards do not.

    It is not an error here, because it is easier to correct once it is written. Nor does it need an entry in
    `unfinished`, since it stops a build by itself.
    """
    try:
        Metadata(change.project, change.project.config)
    except WheelsetError as error:
        texts = ["; ".join(filter(None, problem)) for problem in error.problems]
        change.draft.by_hand[:0] = texts
        return prepare(change.existing, change.draft)._replace(is_buildable=False)
    return change
