"""Opening the record. A build that may write to the source tree has it to itself until its wheel is written."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelset.host import process, storage
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.generated import record_folders
from wheelset.produce.generated.record import Record

_UNUSED_SECONDS = 180 * 24 * 3600


def hold_record(build: Build) -> Record:
    """The record, locked for as long as the build dir is held."""
    if build.draft.record is None:
        folder = _writable_folder(build)
        build.build_dir.held_with.enter_context(_locked(folder, build))
        build.draft.record = Record.read(folder)
    return build.draft.record


def peek_at_record(build: Build) -> Record:
    """The record, for a caller that writes nothing."""
    preferred, fallback = record_folders(build)
    if fallback.is_dir():
        return Record.read(fallback)
    return Record.read(preferred)


def _writable_folder(build: Build) -> Path:
    preferred, fallback = record_folders(build)
    if not fallback.is_dir():
        with suppress(OSError):
            if not preferred.exists():
                preferred.mkdir(parents=True, exist_ok=True)
                _remove_unused(preferred.parent)
            if os.access(preferred, os.W_OK):
                return preferred
    storage.write_if_changed(fallback / ".gitignore", "*\n")
    return fallback


def _remove_unused(records: Path) -> None:
    """Each install from an sdist builds in a new folder, and leaves a record that nobody will read."""
    for folder in records.iterdir():
        with suppress(OSError):
            is_unused = time.time() - folder.stat().st_mtime > _UNUSED_SECONDS
            if is_unused and not (folder / "aside").exists():
                storage.remove_tree(folder)


@contextmanager
def _locked(folder: Path, build: Build) -> Iterator[None]:
    holder = folder / "holder"
    if _is_started_by(holder, build):
        raise WheelsetError(
            f"a build of {build.plan.root} has started another build of the same project, "
            "and each would wait for the other",
            "do not build the project, or import an editable install of it that rebuilds, from its own build",
        )
    with storage.locked(folder / "lock", f"the generated files of {build.plan.root}"):
        holder.write_bytes(os.fsencode(f"{os.getpid()} {build.build_dir.root}"))
        try:
            yield
        finally:
            holder.unlink(missing_ok=True)


def _is_started_by(holder: Path, build: Build) -> bool:
    """Whether this process is a step of the build that has the lock."""
    try:
        pid, _, build_dir = os.fsdecode(holder.read_bytes()).partition(" ")
    except OSError:
        return False
    if not storage.is_locked(holder.with_name("lock")):
        return False
    if build.plan.env.get(process.MARK) == build_dir:
        return True
    # An editable install's rebuild drops that variable.
    return pid.isdecimal() and os.getpid() in process.descendants(int(pid))
