"""Telling whether files have changed, by content. Dates only spare us reading those that nothing has touched."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

ABSENT = "absent"
UNSETTLED = "unsettled"
"""Stands for the digest of a file that changed while it was being read. No file has it."""
# A file system's clock ticks coarsely, so a file touched this recently could change again unseen.
_SETTLED_NS = 50_000_000
_BLOCK = 1 << 20


def digest_of(path: str | Path) -> str:
    """A hash that is the same whichever line ends a checkout has."""
    hasher = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            block = file.read(_BLOCK)
            is_text = b"\0" not in block
            while block:
                if is_text:
                    if block.endswith(b"\r"):
                        block += file.read(1)
                    block = block.replace(b"\r\n", b"\n")
                hasher.update(block)
                block = file.read(_BLOCK)
    except OSError:
        return ABSENT
    return hasher.hexdigest()[:32]


def stamp_of(path: str | Path) -> list[int]:
    """A file's size, modification time and status-change time; empty if it is absent.

    Every write changes it: unlike the modification time, the status-change time cannot be set back.
    """
    try:
        stat = os.stat(path)
    except OSError:
        return []
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def modified_at(stamp: list[int]) -> int:
    """The date of the file with this stamp, in nanoseconds. 0 if it is absent."""
    return stamp[1] if stamp else 0


def changed_at(stamp: list[int]) -> int:
    """When the file with this stamp was last written or put in place, in nanoseconds. 0 if it is absent."""
    if not stamp:
        return 0
    _, modified_ns, changed_ns = stamp
    if os.name == "nt":
        # There the second is the creation time.
        return max(modified_ns, changed_ns)
    return changed_ns


def trusted_stamp(path: str | Path) -> list[int] | None:
    """The stamp, or None if a later write might leave it as it is."""
    stamp = stamp_of(path)
    return stamp if _is_trustworthy(stamp) else None


def now_in(folder: Path) -> int:
    """The time by the clock that dates a folder's files. That lags the system's, and on a server it is another."""
    clock = folder / ".wheelset-clock"
    clock.touch()
    return clock.stat().st_mtime_ns


def _is_trustworthy(stamp: list[int]) -> bool:
    """Whether any later write is certain to change this stamp."""
    if not stamp:
        return True
    if os.name == "nt":
        # On Windows st_ctime is the creation time, and proves nothing.
        return False
    _, _, changed_ns = stamp
    return time.time_ns() - changed_ns > _SETTLED_NS


class Fingerprints:
    """The digests of a set of files.

    `saved` maps each path to `[stamp, digest]`, as it is stored in JSON for the next build to pass back in.
    The stamp is None where it cannot be trusted.
    """

    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        self.saved: dict[str, list[Any]] = dict(saved or {})

    def digest(self, path: str) -> str:
        stamp = stamp_of(path)
        if path in self.saved:
            saved_stamp, saved_digest = self.saved[path]
            if saved_stamp == stamp:
                return str(saved_digest)
        trusted = stamp if _is_trustworthy(stamp) else None
        digest = digest_of(path)
        self.saved[path] = [trusted, digest]
        return digest

    def changed(self) -> list[str]:
        """The files whose content differs from what was saved. Their saved state is brought up to date."""
        before = self.digests()
        return [path for path in before if self.digest(path) != before[path]]

    def track(self, paths: Iterable[str]) -> None:
        """Follow exactly these files. Known ones keep the state from before the build, in case they changed during it."""
        paths = list(paths)
        for path in paths:
            if path not in self.saved:
                self.digest(path)
        self.saved = {path: self.saved[path] for path in paths}

    def unsettle(self, paths: Iterable[str]) -> None:
        """Make these files count as changed, whatever they hold when they are next looked at."""
        for path in paths:
            self.saved[path] = [None, UNSETTLED]

    def digests(self) -> dict[str, str]:
        return {path: digest for path, (_, digest) in self.saved.items()}
