"""One observed run of a command: clearing its way, running it, and recording what it wrote."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import UNSETTLED, digest_of
from wheelset.produce.commands import kinds
from wheelset.produce.commands.aside import Aside, keep, report_replaced
from wheelset.produce.commands.claims import Judge, Vocabulary
from wheelset.produce.commands.dates import newer_than
from wheelset.produce.commands.execute import execute
from wheelset.produce.commands.inputs import surroundings, unmatched
from wheelset.produce.commands.interrupted import journal
from wheelset.produce.commands.rerun import Planner
from wheelset.produce.commands.scan import Scan
from wheelset.produce.commands.situation import Situation
from wheelset.produce.commands.state import CommandState
from wheelset.produce.generated.git_view import GitView
from wheelset.produce.generated.record import Claim, Product, link_stamp


class Attempt:
    """It leaves a state under which the command must run again. Only `conclude` marks anything as current."""

    def __init__(
        self, situation: Situation, spared: Collection[str] = (), written_before: Collection[str] = ()
    ) -> None:
        """The `spared` files stay in place. `written_before` changed during this build's last attempt."""
        self.situation = situation
        self.job = situation.job
        self.record = situation.record
        self.state = situation.state
        self.spared = set(spared)
        self._written_before = written_before

        self.tree = self.job.scan(self.record)
        """Before anything was touched."""
        self.git = GitView(self.job.build.plan)
        self.inputs = situation.digests(situation.evident | situation.traced(self.tree))
        self.nearby = surroundings(self.job, self.tree)
        self.vocabulary = Vocabulary(self.job, situation.scripts, self.inputs, self.nearby)

        self._planner = Planner(situation, self.tree, self.inputs, self.git)
        self.products = self._planner.products
        self.unknown = self._planner.unknown_files()
        self.rerun = self._planner.plan(self.nearby, afresh=bool(self.unknown - self.spared))
        self.cleared = self.rerun.cleared - self.spared
        self.hidden = (self._stale_files() | self.unknown) - self.spared
        self.kept = self.products.keys() - self.cleared

        self.started_ns = 0
        self.after = Scan()
        self.written: set[str] = set()
        self.not_remade: set[str] = set()
        """The files that were taken out of its way, or were missing, and that it did not make."""

    def run(self) -> None:
        # What a killed run wrote is not known, so until the run has ended nothing can be trusted.
        self.store(self._unfinished_state(self.products, set())._replace(conditions={}))
        aside = Aside(self.job.build, self.record)
        copies = {path: keep(self.job.build, Path(path)) for path in self._edits_in_place()}
        try:
            self._clear(aside)
            with newer_than(self._newest_result(), self.rerun.dated - self.cleared):
                self._run_observed(aside)
        finally:
            aside.put_back()
            self._settle_copies(copies)

    def store(self, state: CommandState) -> None:
        """Write the state, and bring the record in line with it."""
        files = self.record.files
        for path, entry in list(files.items()):
            if entry.owner == self.job.key and not entry.is_stale and path not in state.made:
                del files[path]
        for path, product in state.made.items():
            if not self.job.in_build_dir(path):
                files[path] = product
        self.record.write()
        state.write(self.job.state_file)
        self.state = state

    @property
    def may_have_skipped_steps(self) -> bool:
        """Whether something that stayed in place, such as a stamp file, may have told it that work was done."""
        untouched = self.kept - self.written
        return any(not kinds.is_object(path) and not kinds.is_depfile(path) for path in untouched)

    def _stale_files(self) -> set[str]:
        """What no command makes any more. A wildcard must not find it."""
        stale = set()
        for path, entry in list(self.record.files.items()):
            if not entry.is_stale:
                continue
            if not entry.is_at(path) or self.git.is_tracked(path):
                del self.record.files[path]
            elif entry.claim.allows_moving:
                stale.add(path)
        return stale

    def _edits_in_place(self) -> list[str]:
        edited = [path for path in self._planner.edited - self.hidden if not self.job.in_build_dir(path)]
        edited = [path for path in edited if self.job.is_packed(path) or kinds.is_written_by_people(path)]
        return [path for path in edited if kinds.read_text(path)]

    def _settle_copies(self, copies: dict[str, Path]) -> None:
        for path, copy in copies.items():
            if digest_of(path) == digest_of(copy):
                copy.unlink(missing_ok=True)
            else:
                report_replaced(self.job.build, path, copy)

    def _clear(self, aside: Aside) -> None:
        doomed = set()
        if self.rerun.is_afresh:
            doomed = {path for path in self.cleared if self.products[path].claim is Claim.CERTAIN}
            # Nobody edits the build dir, so there a killed run or a later command has changed the file.
            for path in filter(self.job.in_build_dir, self._planner.edited):
                if self.situation.state.made[path].claim is Claim.CERTAIN:
                    doomed.add(path)
        for path in doomed:
            Path(path).unlink(missing_ok=True)
        precious = [path for path in self.unknown if not kinds.is_native(path)]
        aside.take((self.cleared - doomed) | self.hidden, precious)
        if self.rerun.is_afresh:
            self.record.remove_empty_folders(self.job.key, [str(self.job.cwd)])

    def _newest_result(self) -> int:
        """The date that an input must pass for make to see it. A clock that was wrong may have dated a result."""
        results = self.kept
        if self.rerun.is_afresh:
            results = {path for path in self.tree.files if kinds.is_object(path) or path in self.job.outputs}
        dates = [self.tree.files[path][1] for path in results if path in self.tree.files]
        return max([*dates, time.time_ns()])

    def _run_observed(self, aside: Aside) -> None:
        before = self.job.scan(self.record)
        before.wait_for_clock()
        self.started_ns = time.time_ns()
        failure: BaseException | None = None
        with journal(self.job, self.record, before):
            try:
                execute(self.situation)
                self._check_outputs()
            except BaseException as error:
                # An interrupted run is recorded like any other that failed.
                failure = error
            self.after = self.job.scan(self.record, before)
            self.written = set(self.after.written_since(before))
            made = self._claim(before)
            for path in aside.put_back() & self.products.keys():
                made[path] = self.products[path]
            self.git = GitView(self.job.build.plan)
            self.not_remade = (self.cleared | self.hidden | self._planner.missing) - self.written
            self.store(self._unfinished_state(made, self.written & made.keys()))
        if failure:
            raise failure

    def _check_outputs(self) -> None:
        glob = unmatched(self.job, self.job.command.outputs)
        if glob is not None:
            raise WheelsetError(
                f'{self.job.label} did not make its output "{glob}"',
                "correct the command's `outputs`; those paths are relative to the project's folder",
            )

    def _claim(self, before: Scan) -> dict[str, Product]:
        """What the command has made, in this run and in those before."""
        for folder in self.after.folders - before.folders:
            self.record.made_folders[folder] = self.job.key
        judge = Judge(self.job, self.vocabulary, before, self.after, set(self.record.made_folders))
        made = {path: self.products[path] for path in self.kept if os.path.lexists(path)}
        for path in self.written:
            claim = self._known_claim(path) or judge.claim(path, self._sure_inputs(path))
            if claim:
                made[path] = self._confirmed(path, judge.product(path, claim))
        return made

    def _sure_inputs(self, path: str) -> Collection[str]:
        """A script names what it writes as well as what it reads, and only runs can tell the two apart."""
        if path not in self.inputs or not self.situation.is_only_mentioned(path):
            return self.inputs
        if path in self._written_before or kinds.is_native(path) or digest_of(path) == self.inputs[path]:
            return ()
        return self.inputs

    def _known_claim(self, path: str) -> Claim | None:
        if path in self.products:
            return self.products[path].claim
        if path in self.unknown - self.spared:
            return Claim.LIKELY
        entry = self.record.files.get(path)
        if entry is None:
            return None
        # Another command made it, and this one works on it in place.
        was_intact = (
            self.tree.files.get(path, [])[:2] == entry.stamp[:2] or self.inputs.get(path) == entry.digest
        )
        if was_intact or path in self.hidden:
            return entry.claim
        return None

    def _confirmed(self, path: str, product: Product) -> Product:
        """A file that was taken away and came back is the command's, unless an editor may have saved it again."""
        if path not in self.cleared and path not in self.hidden:
            return product
        old = self.situation.entry(path)
        is_same = old is not None and old.digest == product.digest
        if is_same or not kinds.is_written_by_people(path):
            product = product._replace(claim=Claim.CERTAIN)
        if old and is_same and self._keeps_old_date(path):
            with suppress(OSError):
                os.utime(path, ns=(old.stamp[1], old.stamp[1]))
            product = product._replace(stamp=link_stamp(path))
        return product

    def _keeps_old_date(self, path: str) -> bool:
        """A generator may spare an unchanged header a new date, and so spare compiling, but not if it is gone."""
        if not kinds.is_code(path) or os.path.islink(path):
            return False
        # make would find it older than its sources, and make it again each time.
        return not self.job.runs_make

    def _unfinished_state(self, made: dict[str, Product], written: set[str]) -> CommandState:
        last = self.situation.state
        inputs = dict.fromkeys(last.inputs.keys() | self.inputs.keys(), UNSETTLED)
        inputs.update(last.inputs.items() & self.inputs.items())
        unfinished = sorted(written.union(last.unfinished or ()))
        state = last._replace(inputs=inputs, made=dict(made), unfinished=unfinished)
        if self.rerun.is_afresh or self._planner.missing - self.written:
            state = state._replace(conditions={})
        if last.upstream != self.situation.upstream:
            state = state._replace(upstream="")
        return state
