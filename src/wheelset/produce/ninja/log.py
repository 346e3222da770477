"""Ninja's log, which says when each output was last made."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage
from wheelset.host.fingerprints import modified_at, stamp_of

_LINE = re.compile(r"(?P<start>\d+)\t(?P<end>\d+)\t(?P<date>\d+)\t(?P<output>.*)\t\w+")
_MILLISECOND = 1_000_000


class Launch(NamedTuple):
    """A start of Ninja."""

    date: int
    earlier_log: bytes


class Run(NamedTuple):
    """The last time that an output was made. Times are in nanoseconds."""

    date: int
    start: int
    """Counted from the launch of Ninja, as is `end`."""
    end: int
    is_fresh: bool
    """Whether it belongs to the launch that was asked about."""

    @property
    def duration(self) -> int:
        return self.end - self.start

    def started(self, output: str) -> int:
        """Ninja logs when the command started, or else, before 1.12 and for some rules, the output's date."""
        modified = modified_at(stamp_of(output))
        # On Windows, Ninja counts time in units of its own.
        if os.name == "nt" or modified == self.date:
            return modified - self.duration
        return self.date


class Log:
    def __init__(self, file: Path, absolute: Callable[[str], str]) -> None:
        self.file = file
        self._absolute = absolute

    def content(self) -> bytes:
        if not self.file.exists():
            return b""
        return self.file.read_bytes()

    def runs(self, launch: Launch | None = None) -> dict[str, Run]:
        """By output."""
        earlier = set(_lines(launch.earlier_log)) if launch else set()
        runs = {}
        for line in _lines(self.content()):
            if match := _LINE.fullmatch(line):
                runs[self._absolute(match["output"])] = Run(
                    date=int(match["date"]),
                    start=int(match["start"]) * _MILLISECOND,
                    end=int(match["end"]) * _MILLISECOND,
                    is_fresh=launch is not None and line not in earlier,
                )
        return runs

    def outputs_before(self, launch: Launch) -> set[str]:
        matches = filter(None, map(_LINE.fullmatch, _lines(launch.earlier_log)))
        return {self._absolute(match["output"]) for match in matches}

    def drop(self, outputs: Collection[str]) -> None:
        """Take these outputs out of the log. Ninja then makes them again, whatever their dates."""
        if not outputs:
            return
        kept = []
        for line in _lines(self.content()):
            match = _LINE.fullmatch(line)
            if not match or self._absolute(match["output"]) not in outputs:
                kept.append(f"{line}\n")
        storage.write_atomically(self.file, os.fsencode("".join(kept)))


def _lines(content: bytes) -> list[str]:
    return os.fsdecode(content).splitlines()
