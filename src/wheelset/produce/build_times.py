"""When builds ran. A file that last changed while one did is its work, whichever tool wrote it."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

FILE = "build-times"


class BuildTimes:
    """The times are the file system's, since its clock may differ from ours."""

    def __init__(self, build_dir: Path) -> None:
        self._path = build_dir / FILE
        self._started: int | None = None

    @contextmanager
    def recording(self) -> Iterator[None]:
        """A build that fails is recorded too, since the next one will not make its files again."""
        self._started = self._now()
        try:
            yield
        finally:
            with suppress(OSError), self._path.open("ab") as file:
                file.write(b"%d %d\n" % (self._started, self._now()))
            self._started = None

    def wrote(self, path: str) -> bool:
        status = os.stat(path)
        changed = status.st_ctime_ns
        if os.name == "nt":
            # There, st_ctime is when the file was created.
            changed = max(changed, status.st_mtime_ns)
        if self._started is not None and changed > self._started:
            return True
        earlier = bisect_right(self._spans, (changed, 0))
        return earlier > 0 and changed <= self._spans[earlier - 1][1]

    def _now(self) -> int:
        self._path.touch()
        return self._path.stat().st_mtime_ns

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        if not self._path.is_file():
            return []
        rows = re.findall(rb"(\d+) (\d+)\n", self._path.read_bytes())
        return sorted((int(start), int(end)) for start, end in rows)
