"""The files that configuring writes. CMake removes none, and a clean build would not have those of an earlier run."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host.fingerprints import digest_of, modified_at, stamp_of
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.trace import Trace
from wheelset.produce.inputs.generated import remove_generated

# CMake's own files, and the sources that FetchContent downloads and may patch once.
_LEFT_ALONE = ("CMakeFiles", "_deps")


def remove_rewritten(project: CMakeProject) -> None:
    """Before CMake runs, remove the files that it would leave as they are, or append to again."""
    for path in project.state.rewritten:
        _remove(project, path)
    project.state.rewritten = []


def dates_of_rewritten(project: CMakeProject) -> dict[str, tuple[str, int]]:
    """The digest and the date of each file that is about to be removed."""
    return {path: (digest_of(path), modified_at(stamp_of(path))) for path in project.state.rewritten}


def restore_dates(dates: dict[str, tuple[str, int]]) -> None:
    """A file that came back the same must not have its readers compiled again."""
    for path, (digest, date) in dates.items():
        if date and digest_of(path) == digest:
            os.utime(path, ns=(date, date))


def note_written(project: CMakeProject, trace: Trace, *, is_complete: bool) -> None:
    """After CMake ran. If it did all that a first run does, what it no longer writes is removed."""
    state = project.state
    written = {path for path in trace.written if _is_kept_track_of(project, trace, path)}
    guards = _guarded_folders(project, trace)
    if is_complete:
        for path in state.written.keys() - written - trace.read:
            if not _is_guarded(path, guards):
                _remove(project, path)
                del state.written[path]
    state.written |= {path: digest_of(path) for path in written}

    written_if_absent = {
        path for path in written & trace.tested if path.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES)
    }
    updated = {path for path in written & trace.updated if not _is_guarded(path, guards)}
    # In the source tree, the file that is appended to, or written only if it is absent, may be the user's.
    rewritten = written_if_absent | updated
    state.rewritten = sorted(path for path in rewritten if Path(path).is_relative_to(project.folder))


def _is_kept_track_of(project: CMakeProject, trace: Trace, path: str) -> bool:
    if Path(path).is_relative_to(project.folder):
        return not set(Path(path).relative_to(project.folder).parts).intersection(_LEFT_ALONE)
    # What is appended to may be the user's, and so may a namesake of a file that file(COPY) left out.
    if path in trace.copies:
        return digest_of(path) == digest_of(trace.copies[path])
    return path not in trace.updated


def _guarded_folders(project: CMakeProject, trace: Trace) -> set[Path]:
    """Where the project tests for something before it writes, as for a download. A skipped write is in no trace."""
    guards = set()
    for path in map(Path, trace.tested):
        if path.is_relative_to(project.folder) and path != project.folder:
            guards.add(project.folder / path.relative_to(project.folder).parts[0])
        elif not project.source.is_relative_to(path):
            guards.add(path)
    return guards


def _is_guarded(path: str, guards: set[Path]) -> bool:
    return not guards.isdisjoint([Path(path), *Path(path).parents])


def _remove(project: CMakeProject, path: str) -> None:
    if not Path(path).is_relative_to(project.build.build_dir.root):
        remove_generated(project.build, path, project.state.written[path])
    elif os.path.isfile(path):
        os.unlink(path)
