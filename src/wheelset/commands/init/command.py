"""The steps of `wheelset init`."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from wheelset.commands.init import starters
from wheelset.commands.init.change import Change, prepare, save
from wheelset.commands.init.detect import Origin, detect
from wheelset.commands.init.draft import Draft
from wheelset.commands.init.existing import Existing, read_existing
from wheelset.commands.init.scikit_build.translate import translate_scikit_build
from wheelset.commands.init.setuppy.run import run_setup
from wheelset.commands.init.setuppy.translate import translate_setup
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.resolve.metadata import Metadata

Confirm = Callable[[str], None]
"""Asks the user a question, and raises unless the answer is yes."""


def init_project(
    root: Path,
    *,
    template: str | None,
    timeout: float,
    dry_run: bool,
    show: Callable[[Change], None],
    confirm: Confirm,
) -> Change:
    """Configure a folder for wheelset, from a starter or from its present configuration."""
    existing = read_existing(root)
    draft = _make_draft(existing, template, timeout, confirm)
    change = prepare(existing, draft)
    # A starter's metadata is valid, but names a readme that is not written yet.
    if not draft.files:
        change = _with_metadata_problems(change)
    show(change)
    if dry_run:
        return change
    if draft.files:
        confirm(f"Write {len(change.files)} files in {root}?")
    else:
        confirm("Write pyproject.toml?")
    save(change)
    return change


def _make_draft(existing: Existing, template: str | None, timeout: float, confirm: Confirm) -> Draft:
    origin = detect(existing, template)
    if origin is Origin.NOTHING:
        return starters.starter(existing.root, template or "cmake")
    if origin is Origin.CMAKE:
        return starters.around_cmake(existing)
    if origin is Origin.SCIKIT_BUILD:
        return translate_scikit_build(existing)

    program = "setup.py" if (existing.root / "setup.py").is_file() else "setuptools"
    report.step(
        f"{program} will be run on a copy of the project, with your permissions, up to its call of setup()"
    )
    confirm(f"Run {program}?")
    observed = run_setup(existing.root, os.environ, timeout)
    return translate_setup(existing, observed, os.environ)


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
