"""Removing the products of commands that this build does not have."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.host.paths import relative_path
from wheelset.produce.build import Build
from wheelset.produce.commands import kinds
from wheelset.produce.commands.job import command_jobs, state_folder
from wheelset.produce.commands.state import CommandState
from wheelset.produce.generated.git_view import GitView
from wheelset.produce.generated.record import NO_COMMAND, Claim, Record


def retire_absent_commands(build: Build, record: Record) -> None:
    keys = {job.key for job in command_jobs(build)}

    def is_absent(key: str) -> bool:
        # A block that waits for CMake to decide an option may yet add such a command.
        if build.plan.undecided_options and key.startswith("after-"):
            return False
        return key != NO_COMMAND and key not in keys

    _retire_in_build_dir(build, record, is_absent)
    paths = {path for path, entry in record.files.items() if is_absent(entry.owner) and not entry.is_stale}
    git = GitView(build.plan)
    altered = []
    for path in paths:
        entry = record.files.pop(path)
        if not entry.is_at(path) or git.is_tracked(path):
            continue
        if entry.claim is Claim.CERTAIN:
            os.unlink(path)
        elif entry.claim is not Claim.REWRITTEN or kinds.is_native(path) or git.is_ignored(path):
            record.files[path] = entry._replace(is_stale=True)
        else:
            altered.append(relative_path(path, build.plan.root))
    for owner in filter(is_absent, set(record.made_folders.values())):
        record.remove_empty_folders(owner)
    record.write()
    if altered:
        report.warn(
            "a command of an earlier build, which this build does not run, changed these existing files:"
            + listing(sorted(altered)),
            "they now count as sources; delete those that are not",
        )


def _retire_in_build_dir(build: Build, record: Record, is_absent: Callable[[str], bool]) -> None:
    for file in state_folder(build).glob("*.json"):
        if not is_absent(file.stem):
            continue
        for path, entry in CommandState.read(file).made.items():
            if not Path(path).is_relative_to(build.build_dir.root):
                record.files.setdefault(path, entry)
            elif entry.claim is Claim.CERTAIN and entry.is_at(path):
                os.unlink(path)
        file.unlink()
