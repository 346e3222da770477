"""Running Ninja so that the result is a clean build's.

Ninja goes by dates and by declared inputs. Here a step is stale if anything that it really read or searched for has
changed since it started. That one rule is applied before a build, and again after it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import UNSETTLED, changed_at, modified_at, now_in, stamp_of
from wheelset.produce.build import Build
from wheelset.produce.inputs.generated import remove_generated
from wheelset.produce.inputs.probes import DATE
from wheelset.produce.inputs.unsettled import names_of, warn_of_unsettled
from wheelset.produce.ninja.log import Launch, Run
from wheelset.produce.ninja.manifest import Edge, Manifest
from wheelset.produce.ninja.state import NinjaState
from wheelset.produce.ninja.watch import inputs_affected_by, watch
from wheelset.produce.produced import Produced
from wheelset.produce.toolchain.identity import changed_tools

if TYPE_CHECKING:
    from wheelset.produce.ninja.history import History, Step

_MODULE_SUFFIXES = (".mod", ".smod", ".gcm", ".pcm", ".ifc")

Dates = dict[str, int]
"""When something happened to each file, in nanoseconds."""
OnMade = Callable[[str, set[str], NinjaState], None]
"""Is told of an output that is new and current, what was read for it, and the state that has those files' digests."""


class NinjaBuild:
    def __init__(
        self, build: Build, manifest: Manifest, targets: list[str], on_made: OnMade | None = None
    ) -> None:
        self._build = build
        self._on_made = on_made
        self._manifest = manifest
        self._log = manifest.log
        self._folder = manifest.folder
        self._targets = targets
        self._state = NinjaState.read(manifest.folder)
        self._on_disk = self._state.as_json()
        self._edges: list[Edge] = []
        self._edges_stamp: list[int] = []

    def run(
        self, ninja: Callable[[], None], toolchain: dict[str, str], keep: Collection[str] = ()
    ) -> Produced:
        """Call `ninja`, which builds the targets. Returns what was read. No file in `keep` is removed."""
        self._remove_dead_outputs(keep)
        self._check_toolchain(toolchain)
        self._discard_stale_steps()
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

    def _remove_dead_outputs(self, keep: Collection[str]) -> None:
        """Those of steps that no longer exist, which a compiler or a files rule could still find."""
        state = self._state
        if state.manifest_stamp == stamp_of(self._manifest.file):
            return
        runs = self._log.runs()
        if not runs:
            return
        declared = self._manifest.all_outputs()
        if not declared:
            # Ninja cannot read the manifest, and the build will say why.
            return
        dead = runs.keys() - declared - _live_modules(runs, declared)
        last_build = modified_at(state.log_stamp or stamp_of(self._log.file))
        generated = set(state.generated)
        digests = state.files.digests()
        for path in dead.difference(keep):
            if path in generated:
                remove_generated(self._build, path, digests[path])
            elif self._is_in_folder(path) and modified_at(stamp_of(path)) <= last_build:
                os.unlink(path)
        self._log.drop(dead)

    def _check_toolchain(self, toolchain: dict[str, str]) -> None:
        if self._state.toolchain and (changed := changed_tools(self._state.toolchain, toolchain)):
            report.step(f"compiling everything again, because {changed[0]} changed")
            self._log.file.unlink(missing_ok=True)
        self._state.toolchain = toolchain

    def _discard_stale_steps(self) -> None:
        """Those for which something has changed since the last build."""
        state = self._state
        changed = set(state.files.changed())
        changed |= inputs_affected_by(state, state.search.changed(state.files.saved))
        epoch = self._manifest.env.get("SOURCE_DATE_EPOCH", "")
        if epoch != state.epoch:
            changed.update(path for path, names in state.probes.items() if DATE in names)
        state.epoch = epoch

        if changed:
            report.detail(f"changed since the last build: {', '.join(sorted(changed)[:10])}")
        if changed or (self._is_behind_log() and self._log.file.exists()):
            changes = dict.fromkeys(changed, now_in(self._folder))
            history, changes = self._learn(changes, launch=None)
            self._discard(self._stale_steps(history, changes))
            self._remember(history, changes)
        self._save()

    def _stale_steps(self, history: History, changes: Dates) -> list[Step]:
        unchecked = set(self._state.unchecked)
        stale = []
        for step in history.steps:
            late = _newer(step, step.read | step.written, changes)
            if not unchecked.isdisjoint(step.runs):
                late |= _newer(step, step.read, self._state.changes)
            if late:
                stale.append(step)
        return stale

    def _attempt(self, ninja: Callable[[], None], *, is_first: bool) -> set[str]:
        """Build, and return the files that changed after a step had started to read them."""
        launch = Launch(now_in(self._folder), self._log.content())
        try:
            ninja()
        except WheelsetError:
            # The steps that did succeed are kept, so what they read must be known.
            self._review(launch, is_first=is_first)
            raise
        return self._review(launch, is_first=is_first)

    def _review(self, launch: Launch, *, is_first: bool) -> set[str]:
        """Discard the steps whose inputs changed during the build, and return those inputs."""
        if not self._is_behind_log():
            return set()
        now = now_in(self._folder)
        changes = self._changes_between(launch.date, now)
        # A file that was only touched may have held something else meanwhile. If that recurs, the build does it.
        touched = self._touches_between(launch.date, now) if is_first else {}
        if not (changes or touched) and self._made_nothing(launch):
            self._state.log_stamp = stamp_of(self._log.file)
            self._save()
            return set()
        history, changes = self._learn(changes, launch)

        stale = []
        made = []
        overtaken: set[str] = set()
        finished = history.fresh_files()
        for step in history.steps:
            late = _newer(step, step.read, changes)
            if run := step.fresh_run:
                late |= _newer(step, step.read, touched)
                # Ninja's own order is exact, where dates are not.
                late -= {path for path in late & finished.keys() if finished[path] <= run.start}
            if late:
                overtaken |= late
                stale.append(step)
            elif step.fresh_run and not step.written:
                made.append(step)
        self._discard(stale)
        self._remember(history, changes)
        self._save()
        if self._on_made:
            for step in made:
                self._on_made(next(iter(step.runs)), step.read, self._state)
        return overtaken

    def _made_nothing(self, launch: Launch) -> bool:
        """Whether only steps that always run did so, such as CMake's check of its globs, and to no effect."""
        if self._has_other_steps():
            return False
        earlier = self._log.outputs_before(launch)
        for output, run in self._log.runs(launch).items():
            if run.is_fresh and (output not in earlier or changed_at(stamp_of(output)) >= launch.date):
                return False
        return True

    def _changes_between(self, start: int, end: int) -> Dates:
        changes = {}
        for path in self._state.files.changed():
            date = changed_at(stamp_of(path))
            # A file that is older than the build was put in place by a link, or with its folder.
            changes[path] = date if date >= start else end
        return changes

    def _touches_between(self, start: int, end: int) -> Dates:
        dates = {path: modified_at(stamp_of(path)) for path in self._state.files.saved}
        return {path: date for path, date in dates.items() if start < date <= end}

    def _learn(self, changes: Dates, launch: Launch | None) -> tuple[History, Dates]:
        """Read what the steps did, and watch their files. Returns `changes` too, with the files that are new to us."""
        # An unchanged build, which is mostly imports, never gets here.
        from wheelset.produce.ninja.history import read_history

        history = read_history(self._manifest, self._current_edges(), self._state, launch)
        dates = watch(self._state, history, changes, os.path.join(self._build.build_dir.root, ""))
        for path, date in changes.items():
            dates[path] = max(date, dates.get(path, 0))
        return history, dates

    def _discard(self, steps: list[Step]) -> None:
        outputs = {output for step in steps for output in step.runs}
        # A step that finds its output in place may leave it, with a date that its users take for unchanged.
        for output in filter(self._is_in_folder, outputs):
            os.unlink(output)
        self._log.drop(outputs)

    def _remember(self, history: History, changes: Dates) -> None:
        """Keep the changes that a step of another target may not have caught up with."""
        state = self._state
        changes = state.changes | changes
        sources = state.files.saved.keys() - history.written
        state.changes = {}
        if history.other_runs:
            oldest = min(run.date - run.duration for run in history.other_runs.values())
            state.changes = {
                path: date for path, date in changes.items() if path in sources and date > oldest
            }
        state.unchecked = sorted(history.other_runs)
        state.targets = self._targets
        state.log_stamp = stamp_of(self._log.file)
        state.manifest_stamp = stamp_of(self._manifest.file)

    def _is_in_folder(self, path: str) -> bool:
        return Path(path).is_relative_to(self._folder) and os.path.isfile(path)

    def _current_edges(self) -> list[Edge]:
        stamp = stamp_of(self._manifest.file)
        if self._edges_stamp != stamp:
            self._edges = self._manifest.edges(self._targets)
            self._edges_stamp = stamp
        return self._edges

    def _is_behind_log(self) -> bool:
        return self._has_other_steps() or self._state.log_stamp != stamp_of(self._log.file)

    def _has_other_steps(self) -> bool:
        state = self._state
        return state.manifest_stamp != stamp_of(self._manifest.file) or state.targets != self._targets

    def _save(self) -> None:
        current = self._state.as_json()
        if current != self._on_disk:
            self._state.write(self._folder)
            self._on_disk = current


def _live_modules(runs: dict[str, Run], declared: set[str]) -> set[str]:
    """No manifest has the modules of Fortran and C++. The log shows which object each was made with."""
    live = {(run.start, run.end) for path, run in runs.items() if path in declared}
    modules = [path for path in runs if path.endswith(_MODULE_SUFFIXES)]
    return {path for path in modules if (runs[path].start, runs[path].end) in live}


def _newer(step: Step, files: set[str], dates: Dates) -> set[str]:
    """Those of the files that are dated after the step's last start."""
    if not step.runs:
        return set()
    return {path for path in files if path in dates and dates[path] > step.started}


def explain_ninja(build: Build, folder: Path) -> str:
    """Why a build in this folder would or would not compile anything."""
    state = NinjaState.read(folder)
    if not (state.manifest_stamp or state.files.saved) or not build.build_dir.is_current():
        return "it has not been built"
    if changed := build.build_dir.changed_files(state.files):
        return f"{names_of(build, changed)} changed"
    if changed := sorted(state.search.changed(state.files.saved)):
        return f"{names_of(build, changed)} appeared or vanished"
    return "no source has changed"
