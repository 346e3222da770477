"""Running Ninja so that the result is a clean build's.

Ninja goes by dates and by declared inputs. Here a step is stale if anything that it really read or searched for has
changed since it started. That one rule is applied before a build, and again after it.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import UNSETTLED, changed_at, modified_at, now_in, stamp_of
from wheelset.produce.build import Build
from wheelset.produce.inputs.generated import remove_generated
from wheelset.produce.inputs.probes import DATE, probed_names
from wheelset.produce.inputs.search import Search
from wheelset.produce.inputs.unsettled import names_of, warn_of_unsettled
from wheelset.produce.ninja.history import History, Step, read_history
from wheelset.produce.ninja.manifest import Edge, Manifest
from wheelset.produce.ninja.state import NinjaState
from wheelset.produce.produced import Produced

_LIBRARY_SUFFIX = re.compile(r"\.(?:so|dylib|dll\.a|a)$")


class NinjaBuild:
    def __init__(self, build: Build, manifest: Manifest, targets: list[str]) -> None:
        self._build = build
        self._manifest = manifest
        self._folder = manifest.folder
        self._targets = targets
        self._state = NinjaState.read(manifest.folder)
        self._on_disk = self._state.as_json()
        self._edges: tuple[list[int], list[Edge]] = ([], [])
        self._started = 0
        """When Ninja was last started."""

    def run(
        self, ninja: Callable[[], None], toolchain: dict[str, str], keep: Collection[str] = ()
    ) -> Produced:
        """Call `ninja`, which builds the targets. Returns what was read. No file in `keep` is removed."""
        self._discard_dead(keep)
        self._discard_stale(toolchain)
        overtaken = self._attempt(ninja, is_first=True)
        if overtaken:
            report.step(
                f"building again, because {names_of(self._build, overtaken)} changed during the build"
            )
            overtaken = self._attempt(ninja, is_first=False)
        if overtaken:
            warn_of_unsettled(self._build, overtaken)
        inputs = self._state.files.digests() | dict.fromkeys(overtaken, UNSETTLED)
        return Produced(
            inputs=inputs, generated=set(self._state.generated), lookups=self._state.search.lookups
        )

    def _discard_dead(self, keep: Collection[str]) -> None:
        """Remove the outputs of steps that no longer exist, which a compiler or a files rule could still find."""
        state = self._state
        if state.log[1:] == [stamp_of(self._manifest.file)] or not (runs := self._manifest.runs()):
            return
        alive = self._manifest.all_outputs()
        if not alive:
            return
        last_build = modified_at(state.log[0] if state.log else stamp_of(self._manifest.log))
        for path in runs.keys() - alive - set(keep):
            if path in state.generated:
                remove_generated(self._build, path, state.files.digests()[path])
            elif self._is_in_folder(path) and modified_at(stamp_of(path)) <= last_build:
                os.unlink(path)
        self._manifest.drop(runs.keys() - alive)

    def _discard_stale(self, toolchain: dict[str, str]) -> None:
        state = self._state
        if state.toolchain and state.toolchain != toolchain:
            names = [name for name, _ in state.toolchain.items() ^ toolchain.items()]
            report.step(f"compiling everything again, because {min(names)} changed")
            self._manifest.log.unlink(missing_ok=True)
        state.toolchain = toolchain

        changed = set(state.files.changed())
        changed |= self._rivals_of(state.search.changed(state.files.saved))
        epoch = self._manifest.env.get("SOURCE_DATE_EPOCH", "")
        if epoch != state.epoch:
            changed.update(path for path, names in state.probes.items() if DATE in names)
        state.epoch = epoch

        if changed:
            report.detail(f"changed since the last build: {', '.join(sorted(changed)[:10])}")
        if changed or (self._is_behind_log() and self._manifest.log.exists()):
            changes = dict.fromkeys(changed, now_in(self._folder))
            if self._has_other_steps():
                changes = state.changes | changes
            self._learn(changes, after_run=False)
        self._save()

    def _attempt(self, ninja: Callable[[], None], *, is_first: bool) -> set[str]:
        """Build, and return the files that changed after a step had started to read them."""
        self._started = now_in(self._folder)
        try:
            ninja()
        except WheelsetError:
            # The steps that did succeed are kept, so what they read must be known.
            self._review(is_first)
            raise
        return self._review(is_first)

    def _review(self, is_first: bool) -> set[str]:
        if not self._is_behind_log():
            return set()
        files = self._state.files
        changes = {}
        now = now_in(self._folder)
        for path in files.changed():
            date = changed_at(stamp_of(path))
            # A file that is older than the build was put in place by a link, or with its folder.
            changes[path] = date if date >= self._started else now
        touched = {}
        if is_first:
            # It may have held something else meanwhile. If it is touched again, the build itself does that.
            dates = {path: modified_at(stamp_of(path)) for path in files.saved}
            touched = {path: date for path, date in dates.items() if self._started < date <= now}
        overtaken = self._learn(changes, after_run=True, touched=touched)
        self._save()
        return overtaken

    def _learn(
        self, changes: dict[str, int], *, after_run: bool, touched: Mapping[str, int] = {}
    ) -> set[str]:
        """Read what the steps did, and discard the results that `changes` or newer files have overtaken.

        Both tables say when something happened to a file. Returns the files for which a step was discarded.
        """
        state = self._state
        generated = set(state.generated)
        history = read_history(
            self._manifest, self._current_edges(), state.files.saved.keys() - generated, generated
        )
        changes = self._follow(history, changes)

        overtaken: set[str] = set()
        stale = []
        for step in history.steps:
            # What a step has just written has changed, of course.
            files = step.read if after_run else step.read | step.written
            late = {path for path in files & changes.keys() if changes[path] > step.started}
            if step.started >= self._started:
                late.update(path for path in files & touched.keys() if touched[path] > step.started)
            if late and step.runs:
                overtaken |= late
                stale.append(step)
        self._discard(stale)

        lasting = state.changes | changes
        state.changes = {
            path: lasting[path]
            for path in lasting.keys() & state.files.saved.keys() - history.written
            if lasting[path] > history.oldest_run
        }
        state.targets = self._targets
        state.log = [stamp_of(self._manifest.log), stamp_of(self._manifest.file)]
        return overtaken

    def _follow(self, history: History, changes: dict[str, int]) -> dict[str, int]:
        """Watch the history's files from now on. Returns `changes`, with the dates of those that are new to us."""
        state = self._state
        files = history.files
        is_first_look = not state.search.listings
        known = state.files.saved.keys() | state.search.found
        unknown = files - state.files.saved.keys()
        state.files.track(sorted(files))
        state.generated = sorted(history.written)
        # The dates are taken after the digests, so that no change can fall between the two.
        dates = {path: changed_at(stamp_of(path)) for path in unknown}

        probes = {path: names for path, names in state.probes.items() if path in files}
        for path in files if is_first_look else unknown | (files & changes.keys()):
            probes[path] = probed_names(path)
        state.probes = {path: names for path, names in probes.items() if names}

        names = history.library_names.union(*state.probes.values()) - {DATE}
        folders = history.search_dirs | {os.path.dirname(path) for path in files}
        state.search = Search.run(folders, names, files)
        build_root = os.path.join(self._build.build_dir.root, "")
        newcomers = [path for path in state.search.found - known if not path.startswith(build_root)]
        rivals = self._rivals_by_name()
        for newcomer in newcomers:
            for path in rivals[_search_name(newcomer)]:
                dates[path] = max(dates.get(path, 0), changed_at(stamp_of(newcomer)))
        return {path: max(dates.get(path, 0), changes.get(path, 0)) for path in dates.keys() | changes.keys()}

    def _rivals_of(self, paths: Iterable[str]) -> set[str]:
        """The inputs whose readers would now find one of these files, or would no longer."""
        names = {_search_name(path) for path in paths}
        if not names:
            return set()
        rivals = self._rivals_by_name()
        return {path for name in names for path in rivals[name]}

    def _rivals_by_name(self) -> dict[str, list[str]]:
        rivals = defaultdict(list)
        for path in self._state.files.saved:
            rivals[_search_name(path)].append(path)
        for path, names in self._state.probes.items():
            for name in names:
                rivals[_search_name(name)].append(path)
        return rivals

    def _discard(self, steps: list[Step]) -> None:
        for step in steps:
            for output in step.runs:
                # A step that finds its output in place may leave it, with a date that its users take for unchanged.
                if self._is_in_folder(output):
                    os.unlink(output)
        self._manifest.drop({output for step in steps for output in step.runs})

    def _is_in_folder(self, path: str) -> bool:
        return Path(path).is_relative_to(self._folder) and os.path.isfile(path)

    def _current_edges(self) -> list[Edge]:
        stamp = stamp_of(self._manifest.file)
        if self._edges[0] != stamp:
            self._edges = (stamp, self._manifest.edges(self._targets))
        return self._edges[1]

    def _is_behind_log(self) -> bool:
        return self._has_other_steps() or self._state.log[0] != stamp_of(self._manifest.log)

    def _has_other_steps(self) -> bool:
        return self._state.log[1:] != [stamp_of(self._manifest.file)] or self._state.targets != self._targets

    def _save(self) -> None:
        current = self._state.as_json()
        if current != self._on_disk:
            self._state.write(self._folder)
            self._on_disk = current


def _search_name(path: str) -> str:
    """What a search asks for that could find this file. A linker takes libx.so and libx.a for the same."""
    return _LIBRARY_SUFFIX.sub("", os.path.basename(path))


def explain_ninja(build: Build, folder: Path) -> str:
    """Why a build in this folder would or would not compile anything."""
    state = NinjaState.read(folder)
    if not (state.log or state.files.saved) or not build.build_dir.is_current():
        return "it has not been built"
    if changed := build.build_dir.changed_files(state.files):
        return f"{names_of(build, changed)} changed"
    if changed := sorted(state.search.changed(state.files.saved)):
        return f"{names_of(build, changed)} appeared or vanished"
    return "no source has changed"
