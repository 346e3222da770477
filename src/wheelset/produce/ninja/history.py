"""What each step of a Ninja build really read and wrote, the last time that it ran."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelset.host.fingerprints import changed_at, now_in, stamp_of
from wheelset.produce.inputs.command_lines import CommandReader, Mentions
from wheelset.produce.inputs.depfiles import read_depfile
from wheelset.produce.ninja.log import Launch, Run
from wheelset.produce.ninja.manifest import Edge, Manifest
from wheelset.produce.ninja.state import NinjaState
from wheelset.produce.scheduling.includes import Includes
from wheelset.produce.toolchain.identity import LIBRARY_VARIABLES, SEARCH_VARIABLES, folders_in

# Ninja measures a duration in whole milliseconds, and by another clock than the one that dates files.
_SLACK_NS = 50_000_000


class Step(NamedTuple):
    runs: dict[str, Run]
    """By declared output. It is empty if the step has not run."""
    started: int
    read: set[str]
    written: set[str]
    """Outside the Ninja folder, where other builds write too."""

    @property
    def fresh_run(self) -> Run | None:
        """Its run in the build that has just ended."""
        return next((run for run in self.runs.values() if run.is_fresh), None)


@dataclass
class History:
    steps: list[Step] = field(default_factory=list)
    other_runs: dict[str, Run] = field(default_factory=dict)
    """Of the outputs in the log that only other targets need."""
    search_dirs: set[str] = field(default_factory=set)
    library_names: set[str] = field(default_factory=set)
    intermediates: set[str] = field(default_factory=set)
    """The declared outputs in the Ninja folder, which Ninja itself keeps up to date."""

    @property
    def written(self) -> set[str]:
        return {path for step in self.steps for path in step.written}

    def fresh_files(self) -> dict[str, int]:
        """What the last build's steps wrote, with the time in Ninja's log at which the last of them ended."""
        ends: dict[str, int] = {}
        for step in self.steps:
            if run := step.fresh_run:
                for path in step.written:
                    ends[path] = max(run.end, ends.get(path, 0))
        return ends

    @property
    def files(self) -> set[str]:
        """All that must be watched."""
        read: set[str] = set()
        for step in self.steps:
            read |= step.read
        return (read - self.intermediates) | self.written


def read_history(manifest: Manifest, edges: list[Edge], state: NinjaState, launch: Launch | None) -> History:
    """`launch` is that of the build that has just ended, if one has."""
    return _Reader(manifest, state, launch).read(edges)


def _launch_date(launch: Launch | None, runs: Iterable[Run], folder: Path) -> int:
    """When Ninja began to count, at the earliest. No step can have dated its output after it ended."""
    if launch is None:
        return 0
    now = now_in(folder)
    bounds = [run.date - run.end for run in runs if run.is_fresh and run.date <= now]
    return max([launch.date, *bounds])


class _Reader:
    def __init__(self, manifest: Manifest, state: NinjaState, launch: Launch | None) -> None:
        self._known_outputs = set(state.generated)
        self._known_inputs = state.files.saved.keys() - self._known_outputs
        self._prefix = os.path.join(manifest.folder, "")
        self._runs = manifest.log.runs(launch)
        self._launched = _launch_date(launch, self._runs.values(), manifest.folder)
        self._dependencies = manifest.dependencies()
        self._commands = CommandReader(str(manifest.cwd))
        self._header_dirs = folders_in(SEARCH_VARIABLES, manifest.env, manifest.cwd)
        self._library_dirs = folders_in(LIBRARY_VARIABLES, manifest.env, manifest.cwd)
        self._is_file = cache(os.path.isfile)
        self._includes = cache(lambda *folders: Includes(folders, self._is_file))
        self._changed_at = cache(lambda path: changed_at(stamp_of(path)))

    def read(self, edges: list[Edge]) -> History:
        history = History(search_dirs={*self._header_dirs, *self._library_dirs})
        needed = {output for edge in edges for output in edge.outputs}
        history.other_runs = {output: run for output, run in self._runs.items() if output not in needed}
        for edge in edges:
            mentions = self._commands.read(edge.command)
            history.search_dirs.update(mentions.search_dirs)
            history.library_names.update(mentions.library_names)
            # ExternalProject's build step declares the files that only its install step writes, unseen by Ninja.
            if not any(output.endswith("-build") for output in edge.outputs):
                history.intermediates.update(filter(self._is_in_folder, edge.outputs))
            history.steps.append(self._step(edge, mentions))
        return history

    def _step(self, edge: Edge, mentions: Mentions) -> Step:
        runs = {output: self._runs[output] for output in edge.outputs if output in self._runs}
        started = min((self._started(output, run) for output, run in runs.items()), default=0)
        ended = started + max((run.duration for run in runs.values()), default=0)
        read = self._reported_inputs(edge, mentions)
        written = {path for path in edge.outputs if not self._is_in_folder(path)}

        for path in self._named_files(edge, mentions) - read - written:
            is_new = path not in self._known_inputs and started <= self._changed_at(path) <= ended + _SLACK_NS
            if is_new or path in self._known_outputs:
                written.add(path)
            elif path in mentions.files:
                read.add(path)
        return Step(runs, started, read, written)

    def _started(self, output: str, run: Run) -> int:
        if run.is_fresh:
            return max(run.started(output), self._launched + run.start)
        return run.started(output)

    def _reported_inputs(self, edge: Edge, mentions: Mentions) -> set[str]:
        read = set(filter(self._is_file, edge.inputs))
        for output in edge.outputs:
            read.update(self._dependencies.get(output, ()))
        if len(mentions.archs) > 1 and edge.outputs[0].endswith(".o"):
            # Clang compiles once for each architecture, and each pass overwrites the dependency file.
            reached = self._includes(*mentions.search_dirs).reached_from(read)
            read.update(filter(os.path.isabs, reached))
        linked: set[str] = set()
        for depfile in mentions.depfiles:
            linked |= read_depfile(depfile, mentions.cwd)
        return read | (linked or mentions.libraries(self._library_dirs))

    def _named_files(self, edge: Edge, mentions: Mentions) -> set[str]:
        """The files outside the folder that a command names, and copies of its output in the folders that it names."""
        name = os.path.basename(edge.outputs[0])
        copies = [os.path.join(folder, name) for folder in mentions.folders]
        paths = [*mentions.files, *filter(self._is_file, copies)]
        return {path for path in paths if not self._is_in_folder(path)}

    def _is_in_folder(self, path: str) -> bool:
        return path.startswith(self._prefix)
