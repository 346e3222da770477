"""Files that a build's steps write to the stage without declaring them, as a POST_BUILD copy or SWIG does.

A clean build has exactly those that its steps write now. So each is remembered with the steps that ran as it was
written. If such a step runs again and leaves the file untouched, the file is removed, to see whether it comes back.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection

from wheelset.host import report
from wheelset.host.fingerprints import changed_at, now_in
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.stage import staged_files
from wheelset.produce.ninja.log import Launch, Log, Run
from wheelset.produce.produced import Produced
from wheelset.wheel.build_record import short_hash

Step = Callable[[], None]

# Files are dated by a clock that ticks this coarsely, in nanoseconds.
_TICK = 20_000_000
# Compilers, and the steps with which ExternalProject fetches, write nothing to the stage and are dear to repeat.
_NO_WRITERS = (".o", ".obj", ".gch", ".pch", ".ddi", ".ninja", "-mkdir", "-download", "-update", "-patch")


class NinjaSideEffects:
    def __init__(self, project: CMakeProject, log: Log, targets: list[str]) -> None:
        self._project = project
        self._log = log
        self._staged = project.state.staged
        self._targets = targets

    def build(self, ninja: Step, attempt: Callable[[Step], Produced]) -> Produced:
        """`attempt` builds, by calling the function that it is given in place of `ninja`."""

        def noting_ninja() -> None:
            launch = Launch(now_in(self._project.folder), self._log.content())
            try:
                ninja()
            finally:
                self._note(launch)

        if self._has_unexplained_files():
            self._start_over()
        self._staged.targets = self._targets
        self._repeat_writers(self._missing())
        produced = attempt(noting_ninja)

        if doubtful := self._doubtful():
            report.detail(f"checking that the build still writes {doubtful[0]}")
            _remove(doubtful)
            self._repeat_writers(doubtful)
            try:
                produced = attempt(noting_ninja)
            except BaseException:
                # The last writer may only change what another step wrote.
                self._start_over()
                raise
        if missing := self._missing():
            report.detail(f"running the custom commands again, since they did not write {missing[0]}")
            self._start_over()
            produced = attempt(noting_ninja)
        return produced

    def _has_unexplained_files(self) -> bool:
        """A build for other targets leaves some, and so does one that is killed."""
        files = _built_files(self._project)
        if not files:
            return False
        if self._staged.targets != self._targets:
            return True
        return bool(files - self._staged.built.keys() - self._log.runs().keys())

    def _missing(self) -> list[str]:
        return [path for path in self._staged.built if not os.path.lexists(path)]

    def _doubtful(self) -> list[str]:
        if not self._staged.built:
            return []
        current = {_identity(output, run) for output, run in self._log.runs().items()}
        paths = [path for path, writers in self._staged.built.items() if not current.issuperset(writers)]
        return list(filter(os.path.lexists, paths))

    def _repeat_writers(self, paths: list[str]) -> None:
        writers = {writer for path in paths for writer in self._staged.built[path]}
        self._log.drop({writer.partition(" ")[2] for writer in writers})

    def _start_over(self) -> None:
        self._log.drop({output for output in self._log.runs() if not output.endswith(_NO_WRITERS)})
        _remove(_built_files(self._project))
        self._staged.built = {}
        self._project.save_state()

    def _note(self, launch: Launch) -> None:
        dates = _written_since(_built_files(self._project), launch.date)
        if not dates:
            return
        ended = now_in(self._project.folder)
        runs = self._log.runs(launch)
        fresh = {output: run for output, run in runs.items() if run.is_fresh}
        # Ninja counts from its own start, which lies between the launch and this.
        latest_start = ended - max((run.end for run in fresh.values()), default=0)
        candidates = {output: run for output, run in fresh.items() if not output.endswith(_NO_WRITERS)}
        for path in dates.keys() - runs.keys():
            writers = [
                _identity(output, run)
                for output, run in candidates.items()
                if launch.date + run.start - _TICK <= dates[path] <= latest_start + run.end + _TICK
            ]
            # A step that failed is in no log, and what it wrote stays unexplained.
            self._staged.built.pop(path, None)
            if writers:
                self._staged.built[path] = writers
        self._project.save_state()


def build_without_log(project: CMakeProject, attempt: Callable[[], Produced], clean: Step) -> Produced:
    """With Make and the like, the whole build counts as one step."""
    staged = project.state.staged
    earlier = _built_files(project) | staged.built.keys()
    started = now_in(project.folder)
    produced = attempt()
    identity = [short_hash(produced.inputs)]

    rewritten = _written_since(_built_files(project), started)
    has_run = rewritten or any(staged.built.get(path) != identity for path in earlier)
    untouched = earlier - rewritten.keys()
    if untouched and (has_run or not all(map(os.path.lexists, untouched))):
        _remove(_built_files(project))
        clean()
        produced = attempt()
    staged.built = dict.fromkeys(sorted(_built_files(project)), identity)
    return produced


def _identity(output: str, run: Run) -> str:
    return f"{run.date}:{run.start}:{run.end} {output}"


def _built_files(project: CMakeProject) -> set[str]:
    return staged_files(project.build.build_dir).difference(project.state.staged.configured)


def _written_since(paths: Collection[str], date: int) -> dict[str, int]:
    dates = {}
    for path in paths:
        # A link has a date of its own.
        status = os.lstat(path)
        written = changed_at([status.st_size, status.st_mtime_ns, status.st_ctime_ns])
        if written >= date:
            dates[path] = written
    return dates


def _remove(paths: Collection[str]) -> None:
    for path in paths:
        os.unlink(path)
