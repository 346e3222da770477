"""Ninja's output on a terminal: one line for the progress, what the steps print above it, and all of it in a log."""

from __future__ import annotations

import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, TextIO

from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.redaction import hide_credentials

STATUS_FORMAT = {"NINJA_STATUS": "[%f/%t] "}
"""Ninja's default, which the user's own variable would change."""

_STATUS = re.compile(r"\[(\d{1,9})/(\d{1,9})\] ")
_FAILED = re.compile(r"(?:\x1b\[[0-9;]*m)?FAILED: ")
_NO_WORK = "ninja: no work to do."
_STOPPED = "ninja: build stopped: "
_SECONDS_BETWEEN_DRAWS = 0.5


class Count(NamedTuple):
    done: int
    total: int


Estimate = Callable[[Count], float | None]
"""Gives the seconds that are left after the last step that has ended, if they can be told."""


class NinjaProgress:
    """A context for one run. `show` takes its output."""

    def __init__(self, log: Path, estimate: Estimate, expected_steps: int) -> None:
        """`expected_steps` serves until Ninja has counted them, which it tells only when the first one ends."""
        self._log_path = log
        self._log: TextIO | None = None
        self._estimate = estimate
        self._expected = Count(0, expected_steps)
        self._counts: list[Count] = []
        """Ninja's own, and then that of any Ninja which a step runs."""
        self._partial_line = b""
        self._heading: str | None = None
        """The last status line, until its step turns out to have something to say."""
        self._failure: list[str] = []
        self._is_in_failure = False
        self._is_failure_buried = False
        self._started = time.monotonic()
        self._last_status = self._started
        self._estimated_for: Count | None = None
        self._left: float | None = None
        self._is_drawn = False
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> NinjaProgress:
        self._ticker.start()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._ended.set()
        self._ticker.join()
        if self._partial_line:
            self.show(b"\n")
        self._erase()
        if self._log is None:
            return
        self._log.close()
        if isinstance(error, WheelsetError):
            self._explain(error)

    def show(self, block: bytes) -> None:
        *lines, self._partial_line = (self._partial_line + block).split(b"\n")
        with self._lock:
            for line in lines:
                self._take(line.decode(errors="replace").removesuffix("\r"))
            if self._log:
                self._log.flush()

    def _take(self, line: str) -> None:
        # An unchanged build leaves the log of the last one that compiled.
        if line == _NO_WORK and self._log is None:
            return
        self._log = self._log or _started_log(self._log_path).open("a", encoding="utf-8")
        self._log.write(hide_credentials(line) + "\n")
        if count := self._count_in(line):
            self._count(count)
            self._heading = line
            self._is_in_failure = False
        elif line != _NO_WORK and not line.startswith(_STOPPED):
            self._print(line)

    def _count_in(self, line: str) -> Count | None:
        status = _STATUS.match(line)
        if status is None:
            return None
        count = Count(int(status[1]), int(status[2]))
        # A command may number its own messages in the same way, and those of one that failed must all show.
        if self._is_in_failure and all(count.total != known.total for known in self._counts):
            return None
        return count

    def _count(self, count: Count) -> None:
        """A step that runs another Ninja, as an external project does, passes on status lines with other totals."""
        counts = self._counts
        if counts and (count.done > counts[-1].done or count.total == counts[-1].total):
            counts.pop()
        counts.append(count)
        if count.done == count.total and len(counts) > 1:
            counts.pop()
        self._last_status = time.monotonic()

    def _print(self, line: str) -> None:
        if _FAILED.match(line):
            self._failure = []
            self._is_in_failure = True
            self._is_failure_buried = False
        if self._is_in_failure:
            self._failure.append(line)
        elif self._failure:
            self._is_failure_buried = True
        self._erase()
        if self._heading:
            print(self._heading, file=sys.stderr)
            self._heading = None
        print(line, file=sys.stderr, flush=True)

    def _explain(self, error: WheelsetError) -> None:
        # Ninja lets the running steps finish, and their warnings may have pushed the failure off the screen.
        if self._is_failure_buried:
            print("\nThe step that failed, again:", *self._failure, sep="\n", file=sys.stderr)
        message, hint = error.problems[0]
        where = f"the whole output is in {self._log_path}"
        error.problems[0] = (message, f"{hint}; {where}" if hint else where)

    def _tick(self) -> None:
        # A terminal that has gone away is for the main thread to report.
        with suppress(OSError):
            while not self._ended.wait(_SECONDS_BETWEEN_DRAWS):
                with self._lock:
                    self._draw()

    def _draw(self) -> None:
        now = time.monotonic()
        count = self._counts[-1] if self._counts else self._expected
        if count != self._estimated_for:
            self._estimated_for = count
            self._left = self._estimate(count)
        elapsed = f"{_duration(now - self._started)} so far"
        left = (self._left or 0) - (now - self._last_status)
        timing = f"about {_duration(left)} left" if left >= 1 else elapsed
        self._is_drawn = True
        if count.total:
            steps = f"{count.done}/{count.total}"
            report.draw_progress("compiling", count.done / count.total, f"{steps}, {timing}", steps)
        else:
            report.draw_progress("compiling", None, timing)

    def _erase(self) -> None:
        if self._is_drawn:
            report.erase_progress()
            self._is_drawn = False


@cache
def _started_log(path: Path) -> Path:
    """A build may run Ninja several times, and only the first empties the log."""
    path.write_bytes(b"")
    return path


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min"
