"""Telling without reading it that nothing has touched a file since an earlier build.

A status-change time cannot be set back, but a write through a lasting memory map does not move it. So stamps serve
an install build, and a release reads everything.
"""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from wheelset.wheel.content import Content, OnDisk, Overlaid

_LONG_AGO = 10**9


class Stamps:
    """Make it before the files are read. `probe` is a file in the build dir, by which the clock is read."""

    def __init__(self, probe: Path) -> None:
        self._clock = _read_clock(probe)

    def of(self, content: Content) -> str:
        """A file's identity and times. It is empty unless any later write is certain to change it."""
        if isinstance(content, OnDisk):
            return self._of_file(content.stat)
        # Nearly every library that a build links has its run path laid over it.
        if isinstance(content, Overlaid) and (base := self.of(content.base)):
            patches = " ".join(f"{offset}:{data.hex()}" for offset, data in content.patches)
            return f"{base} {hashlib.sha256(patches.encode()).hexdigest()}"
        return ""

    def _of_file(self, stat: os.stat_result) -> str:
        if self._clock is None or not stat.st_ino or stat.st_dev != self._clock.st_dev:
            return ""
        # A file that was written in this very tick of the clock could be written again unseen.
        if stat.st_ctime_ns >= self._clock.st_ctime_ns:
            return ""
        return f"{stat.st_dev} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _read_clock(probe: Path) -> os.stat_result | None:
    """The file system's own time. None where the status-change time only repeats another, as on FAT, sshfs and Windows."""
    with suppress(OSError):
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        os.utime(probe, (_LONG_AGO, _LONG_AGO))
        stat = probe.stat()
        # FAT rounds times to two seconds.
        if os.name != "nt" and stat.st_ctime > _LONG_AGO + 2:
            return stat
    return None
