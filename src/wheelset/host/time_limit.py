"""The clock against which `time-limit` is measured."""

from __future__ import annotations

import time

from wheelset.host.errors import WheelsetError

_started = time.monotonic()


class OutOfTime(WheelsetError):
    """A build was stopped at its time limit."""

    exit_status = 75
    """EX_TEMPFAIL, by which sysexits.h means that it is worth trying again."""


def start() -> None:
    """The limit holds for a whole command, however many builds that runs."""
    global _started
    _started = time.monotonic()


def elapsed() -> float:
    return time.monotonic() - _started
