"""Telling whether files have changed, by content. Dates only spare us reading those that nothing has touched."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ABSENT = "absent"
# A file system's clock ticks coarsely, so a file touched this recently could change again unseen.
_SETTLED_NS = 50_000_000


def digest_of(path: str | Path) -> str:
    """A hash that is the same whichever line ends a checkout has."""
    hasher = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            block = file.read(1 << 20)
            is_text = b"\0" not in block
            while block:
                if is_text and block.endswith(b"\r"):
                    block += file.read(1)
                hasher.update(block.replace(b"\r\n", b"\n") if is_text else block)
                block = file.read(1 << 20)
    except OSError:
        return ABSENT
    return hasher.hexdigest()[:32]


def stamp_of(path: str | Path) -> list[int]:
    """Changes with every write. Unlike the modification time, the status-change time cannot be set back."""
    try:
        stat = os.stat(path)
    except OSError:
        return []
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


class Fingerprints:
    """`saved` is what `saved` was after an earlier build."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        self.saved: dict[str, Any] = dict(saved or {})

    def digest(self, path: str) -> str:
        stamp = stamp_of(path)
        known = self.saved.get(path)
        if known is None or known[0] != stamp:
            # On Windows st_ctime is the creation time, and proves nothing.
            trusted = not stamp or (time.time_ns() - stamp[2] > _SETTLED_NS and os.name != "nt")
            known = self.saved[path] = [stamp if trusted else None, digest_of(path)]
        return str(known[1])

    def changed(self) -> list[str]:
        return [path for path, (_, old) in list(self.saved.items()) if self.digest(path) != old]

    def track(self, paths: Iterable[str]) -> None:
        """Follow exactly these files. Known ones keep the state from before the build, in case they changed during it."""
        paths = list(paths)
        for path in paths:
            if path not in self.saved:
                self.digest(path)
        self.saved = {path: self.saved[path] for path in paths}

    def digests(self) -> dict[str, str]:
        return {path: digest for path, (_, digest) in self.saved.items()}
