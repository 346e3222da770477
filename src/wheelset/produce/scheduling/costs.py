"""The time and memory that a build dir's steps took."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage
from wheelset.produce import stored

FORMAT = 1
_RANK_FACTOR = 1.4
# A compiler cache's hit is at least this many times faster than a compile that is worth ordering.
_HIT_SPEEDUP = 4


class Cost(NamedTuple):
    milliseconds: int = 0
    peak: int = 0
    """In bytes, or 0 if it was not seen."""


class Costs:
    """Those of one kind of build, by output, relative to its Ninja folder. So all Pythons share them."""

    def __init__(self, file: Path, kind: str) -> None:
        self._file = file
        self._kind = kind
        self._kinds = storage.load_state(file, FORMAT)
        try:
            table = stored.value(self._kinds.get(kind, {}), dict)
            self.steps = {name: Cost(*stored.list_of(stored.row(row, 2), int)) for name, row in table.items()}
        except stored.DamagedState:
            self.steps = {}

    @property
    def peaks(self) -> list[int]:
        return [cost.peak for cost in self.steps.values()]

    @property
    def ranks(self) -> dict[str, int]:
        """The steps of a second and more, higher for the slower. Ranks are coarse, so that noise seldom moves them."""
        slow = {name: cost.milliseconds for name, cost in self.steps.items() if cost.milliseconds >= 1000}
        return {name: int(math.log(milliseconds, _RANK_FACTOR)) for name, milliseconds in slow.items()}

    def learn(self, seen: Mapping[str, Cost], *, through_cache: bool) -> None:
        for name, new in seen.items():
            old = self.steps.get(name, Cost())
            has_failed = not new.milliseconds
            may_be_hit = through_cache and new.milliseconds * _HIT_SPEEDUP < old.milliseconds
            if has_failed or may_be_hit:
                self.steps[name] = old._replace(peak=max(old.peak, new.peak))
            else:
                self.steps[name] = new

    def keep_only(self, names: Collection[str]) -> None:
        self.steps = {name: cost for name, cost in self.steps.items() if name in names}

    def save(self) -> None:
        storage.save_state(self._file, FORMAT, self._kinds | {self._kind: self.steps})
