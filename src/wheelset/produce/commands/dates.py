"""Making tools that go by dates run again, without deleting anything."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

_MARGIN_NS = 1_000_000


@contextmanager
def newer_than(newest_ns: int, paths: Iterable[str]) -> Iterator[None]:
    """Give files today's date, or a later one than `newest_ns` if that is not enough, and then their own again."""
    today = max(time.time_ns(), newest_ns + _MARGIN_NS)
    dates = {}
    try:
        for path in paths:
            # Another user's file keeps its date.
            with suppress(OSError):
                own = os.stat(path)
                if own.st_mtime_ns <= newest_ns:
                    os.utime(path, ns=(own.st_atime_ns, today))
                    dates[path] = (own, os.stat(path).st_mtime_ns)
        yield
    finally:
        for path, (own, given) in dates.items():
            with suppress(OSError):
                # A file that was saved meanwhile keeps its new date.
                if os.stat(path).st_mtime_ns == given:
                    os.utime(path, ns=(own.st_atime_ns, own.st_mtime_ns))
