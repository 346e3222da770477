"""When CMake first looked at each file. Projects generate and download files while configuring, and then read them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Timeline:
    """Times are in nanoseconds."""

    now: int = 0
    """The time of the call that is being noted."""
    last_program: int = 0
    """When CMake last started a program or a download, either of which may write anything."""
    _reads: dict[str, int] = field(default_factory=dict)
    _globs: dict[str, int] = field(default_factory=dict)
    _tests: dict[str, int] = field(default_factory=dict)

    def note_reads(self, paths: Iterable[str]) -> None:
        self._note(self._reads, paths)

    def note_globs(self, globs: Iterable[str]) -> None:
        self._note(self._globs, globs)

    def note_tests(self, paths: Iterable[str]) -> None:
        self._note(self._tests, paths)

    def missed_edit(self, path: str, date: int) -> bool:
        """Whether CMake may have read a file before it was changed on this date."""
        return date >= self._reads.get(path, 0)

    def missed_match(self, pattern: str, date: int) -> bool:
        """Whether CMake may have expanded a glob, or tested a path, before a match appeared on this date."""
        if pattern in self._globs:
            return date >= self._globs[pattern]
        tested = self._tests.get(pattern, 0)
        # A project that finds a file absent and then runs a program has had the program make it.
        return date >= tested >= self.last_program

    def _note(self, times: dict[str, int], keys: Iterable[str]) -> None:
        for key in keys:
            times.setdefault(key, self.now)
