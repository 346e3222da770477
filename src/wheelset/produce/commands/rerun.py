"""What to do before a command runs again, so that it gives what it would give in a clean tree.

make and its kind go by dates. They see neither options nor deleted files, and often no headers.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from wheelset.produce.commands import kinds
from wheelset.produce.commands.inputs import read_depfiles
from wheelset.produce.commands.scan import Scan, prefixes
from wheelset.produce.commands.situation import Situation
from wheelset.produce.generated.git_view import GitView
from wheelset.produce.generated.record import Product


class Rerun(NamedTuple):
    is_afresh: bool
    cleared: set[str]
    """The products to take out of its way."""
    dated: set[str]
    """The inputs that must look newer than every product."""
    removed: set[str]
    """The inputs that are gone."""


class Changes(NamedTuple):
    changed: set[str]
    """Edited or new."""
    removed: set[str]


class Planner:
    def __init__(self, situation: Situation, tree: Scan, inputs: dict[str, str], git: GitView) -> None:
        self._situation = situation
        self._job = situation.job
        self._state = situation.state
        self._tree = tree
        self._inputs = inputs
        self._git = git
        self._caches = prefixes(tree.caches)
        self.products: dict[str, Product] = {}
        """What the command made and nobody has changed, but for another run or command."""
        self.edited: set[str] = set()
        """What it made and somebody has changed."""
        self.missing: set[str] = set()
        self._sort_products()

    def _sort_products(self) -> None:
        situation = self._situation
        owned = [path for path, entry in situation.record.files.items() if entry.owner == self._job.key]
        for path in {*owned, *self._state.made}:
            entry = situation.entry(path)
            assert entry
            if entry.is_stale or path in situation.fresh:
                continue
            if entry.is_at(path):
                self.products[path] = entry
            elif not os.path.lexists(path):
                self.missing.add(path)
            else:
                self.edited.add(path)

    def unknown_files(self) -> set[str]:
        """Outputs and objects that a clean checkout would lack, and that are not as a build left them."""
        found = {path for path in self.edited if kinds.is_object(path) and not self._git.is_tracked(path)}
        for path in self._job.outputs.files():
            if path in self._situation.fresh or self._situation.is_product(path):
                continue
            if self._git.is_ignored(path) and not self._git.is_tracked(path):
                found.add(path)
        return {
            path for path in found if not path.startswith(self._caches) and not self._job.in_build_dir(path)
        }

    def plan(self, nearby: dict[str, list[int]], *, afresh: bool) -> Rerun:
        """`nearby` is the `surroundings` of a command with no declared inputs."""
        state = self._state
        changed = {path for path, digest in self._inputs.items() if state.inputs.get(path) != digest}
        removed = state.inputs.keys() - self._inputs.keys() - self.products.keys()
        edited = {
            path for path in self.edited if not path.startswith(self._caches) or self._job.is_packed(path)
        }
        scripts = self._situation.scripts.files
        if afresh or self._situation.why_start_afresh() or edited or not scripts.isdisjoint(changed):
            return self._afresh(removed)
        rerun = self._incremental(Changes(changed, removed), self._changes_nearby(nearby))
        if any(not self._can_clear(path) for path in self.products.keys() & (state.unfinished or ())):
            return self._afresh(removed)
        return rerun

    def _afresh(self, removed: set[str]) -> Rerun:
        cleared = set(filter(self._can_clear, self.products))
        candidates = [*self._inputs, *self._state.surroundings]
        if not self._job.command.inputs and self._job.runs_make:
            candidates += self._tree.files
        dated = set()
        if self._may_hold_old_results(cleared):
            dated = {path for path in candidates if self._can_date(path) and not self._looks_made(path)}
        return Rerun(True, cleared, dated, removed)

    def _incremental(self, changes: Changes, nearby: Changes) -> Rerun:
        state = self._state
        compiles = any(map(kinds.is_native, self.products))
        removed = changes.removed | nearby.removed
        has_new_data = self._situation.upstream != state.upstream
        if compiles:
            removed = {path for path in removed if path in changes.removed or not path.endswith(".py")}
            has_new_data |= not all(map(kinds.is_code, changes.changed))
        else:
            has_new_data |= bool(changes.changed or nearby.changed)

        # These may be half written, or a later command has changed them.
        cleared = self.products.keys() & (state.unfinished or ())
        cleared.update(path for path, entry in self.products.items() if entry.owner != self._job.key)
        cleared = {path for path in cleared if self._job.is_packed(path) or not path.startswith(self._caches)}
        if removed or has_new_data:
            # Only by its absence afterwards can we tell that something is no longer made.
            cleared.update(filter(self._is_result, self.products))
            # make has no need of an intermediate source while its object is up to date.
            stems = {kinds.stem_of(path) for path in cleared if kinds.is_source(path)}
            cleared.update(
                path for path in self.products if kinds.is_object(path) and kinds.stem_of(path) in stems
            )
        if removed:
            cleared.update(path for path in self.products if self._may_hold(path, removed))

        dated = changes.changed | nearby.changed
        headers = {path for path in changes.changed | changes.removed if not kinds.is_source(path)}
        if headers or self._situation.upstream != state.upstream:
            dated |= self._sources_that_may_read(headers)
        if not all(map(self._can_clear, cleared)):
            dated |= {path for path in self._inputs if path not in self._situation.scripts.files}
        dated = {path for path in dated if path in changes.changed or self._can_date(path)}
        return Rerun(False, set(filter(self._can_clear, cleared)), dated, removed)

    def _changes_nearby(self, now: dict[str, list[int]]) -> Changes:
        last = self._state.surroundings
        changed = {path for path, stamp in now.items() if last.get(path, stamp) != stamp}
        return Changes(changed - self._inputs.keys(), last.keys() - now.keys() - self._tree.files.keys())

    def _is_result(self, path: str) -> bool:
        """Whether it may reach the wheel by a wildcard. Downloads, and trees unpacked from them, do not."""
        if self._job.is_packed(path):
            return not kinds.is_object(path)
        if not kinds.is_source(path):
            return False
        return path in self._job.inputs or os.path.dirname(path) not in self._situation.record.made_folders

    def _may_hold(self, path: str, removed: Iterable[str]) -> bool:
        """Whether it may have been made from inputs that are gone."""
        if path.startswith(self._caches):
            return False
        if kinds.is_native(path) or kinds.is_depfile(path):
            return True
        return any(kinds.is_named_after(path, other) for other in removed)

    def _sources_that_may_read(self, headers: set[str]) -> set[str]:
        """A Makefile need not use the depfiles that it writes, but they are true all the same."""
        spared = set()
        affected = set()
        is_new = not headers or not headers <= self._state.inputs.keys()
        for paths in read_depfiles(self._job, self.products).values():
            if is_new or not headers.isdisjoint(paths):
                affected.update(paths[:1])
            else:
                spared.update(paths[:1])
        sources = set(filter(kinds.is_source, [*self._inputs, *self.products]))
        return sources - (spared - affected)

    def _can_clear(self, path: str) -> bool:
        return self.products[path].claim.allows_moving and not self._git.is_tracked(path)

    def _can_date(self, path: str) -> bool:
        if kinds.is_read_by_autotools(path):
            return False
        return path in self._tree.files or path in self._job.inputs or path in self._situation.evident

    def _looks_made(self, path: str) -> bool:
        """With the date of its sources, such a file would pass for up to date."""
        if path in self.products or path in self.edited or path in self._situation.scripts.targets:
            return True
        if self._job.in_build_dir(path) or kinds.is_object(path) or kinds.is_depfile(path):
            return True
        if path in self._inputs:
            return False
        return path in self._job.outputs or self._job.is_packed(path) or not kinds.is_written_by_people(path)

    def _may_hold_old_results(self, cleared: set[str]) -> bool:
        """An sdist's generated sources are there so that their generators need not be installed."""
        if not self._job.build.plan.project.sdist or self._state.made:
            return True
        return any(kinds.is_native(path) for path in self._tree.files.keys() - cleared)
