"""Watching how much memory each of Ninja's steps takes.

A wrapper around the compiler would be exact, but it would slow each step, and CMake projects choose their own.
So /proc is sampled. Where there is none, nothing is seen.
"""

from __future__ import annotations

import os
import re
import threading
from itertools import pairwise
from pathlib import Path

from wheelset.host import process
from wheelset.host.launchers import CLIENTS

_SECONDS_BETWEEN_SAMPLES = 0.25
_SIZE = re.compile(rb"^(VmRSS|VmHWM):\s*(\d+) kB", re.MULTILINE)


class PeakWatch:
    def __init__(self) -> None:
        self.peaks: dict[str, int] = {}
        """In bytes, by what follows -o in the step's command."""
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, ninja: int) -> None:
        self._thread = threading.Thread(target=self._watch, args=[ninja], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread:
            self._thread.join()

    def _watch(self, ninja: int) -> None:
        while not self._stopped.wait(_SECONDS_BETWEEN_SAMPLES):
            children = process.children_by_parent()
            for step in _steps_of(ninja, children):
                processes = [step, *process.processes_below(step, children)]
                if output := _output_of(processes):
                    self.peaks[output] = max(_memory_of(processes), self.peaks.get(output, 0))


def _steps_of(ninja: int, children: dict[int, list[int]]) -> list[int]:
    """A script may stand between us and Ninja, as pyenv's do."""
    steps = children.get(ninja, [])
    if len(steps) == 1 and _read(steps[0], "comm").startswith(b"ninja"):
        return _steps_of(steps[0], children)
    return steps


def _output_of(processes: list[int]) -> str | None:
    """That of the outermost program which names one. The inner ones write temporary files."""
    for pid in processes:
        words = os.fsdecode(_read(pid, "cmdline")).split("\0")
        if Path(words[0]).name in CLIENTS:
            return None
        for flag, value in pairwise(words):
            if flag == "-o":
                return value
    return None


def _memory_of(processes: list[int]) -> int:
    """What they hold now, or one's high-water mark, which also covers the time between samples."""
    total = 0
    highest = 0
    for pid in processes:
        sizes = dict(_SIZE.findall(_read(pid, "status")))
        total += int(sizes.get(b"VmRSS", 0))
        highest = max(highest, int(sizes.get(b"VmHWM", 0)))
    return max(total, highest) * 1024


def _read(pid: int, name: str) -> bytes:
    """It is empty if the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""
