"""Compressed members kept from the previous build, so that unchanged files are not compressed again.

The store is the previous wheel itself (a hard link where possible) and an index into it. A member is
reused only if the file's SHA-256 is the same and the stored bytes pass their own checksum, so a
damaged store costs time and nothing else.

An install build also skips reading a file whose status-change time shows that nothing has touched it. That
time cannot be set back, but a write through a lasting memory map does not move it, so a release reads everything.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelset.archive import codecs
from wheelset.archive.inflate import crc32
from wheelset.archive.reader import FileSource
from wheelset.host import storage
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import BLOCK, Content, OnDisk

FORMAT = 1


class Stored(NamedTuple):
    digest: str
    size: int
    method: int
    crc: int
    offset: int
    packed_size: int
    packed_crc: int
    stamp: str


def _read_clock(probe: Path) -> os.stat_result | None:
    """The file system's own time. None where the status-change time only repeats another, as on FAT, sshfs and Windows."""
    with suppress(OSError):
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        os.utime(probe, (10**9, 10**9))
        if os.name != "nt" and (stat := probe.stat()).st_ctime > 10**9 + 2:
            return stat
    return None


class MemberStore:
    def __init__(self, stem: Path, compressor: codecs.Compressor, *, trust_stamps: bool = False) -> None:
        self._archive, self._index = stem.with_name(stem.name + ".zip"), stem.with_name(stem.name + ".index")
        self._header = f"{FORMAT} {compressor}".encode()
        self._source: FileSource | None = None
        self._old: dict[str, Stored] = {}
        self._new: list[Stored] = []
        self._stamped: dict[str, Stored] = {}
        self._clock = _read_clock(stem.with_name(stem.name + ".clock")) if trust_stamps else None
        self.hits = 0
        with suppress(OSError, ValueError, TypeError, WheelsetError):
            header, checksum, body = self._index.read_bytes().split(b"\n", 2)
            if header == self._header and int(checksum) == crc32(body):
                self._source = FileSource(self._archive)
                rows = [Stored(*row) for row in json.loads(body)]
                self._old = {row.digest: row for row in rows}
                self._stamped = {row.stamp: row for row in rows if row.stamp}
        self._sizes = {stored.size for stored in self._old.values()}

    def stamp(self, content: Content) -> str:
        """Empty unless any later write is certain to change it."""
        if not (self._clock and isinstance(content, OnDisk)):
            return ""
        stat = content.stat
        # A file that was written in this very tick of the clock could be written again unseen.
        is_settled = stat.st_dev == self._clock.st_dev and stat.st_ctime_ns < self._clock.st_ctime_ns
        return (
            f"{stat.st_dev} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            if is_settled and stat.st_ino
            else ""
        )

    def untouched(self, content: Content) -> Stored | None:
        return self._stamped.get(self.stamp(content))

    def may_hold(self, size: int) -> bool:
        """False spares hashing a large file before compressing it."""
        return size in self._sizes

    def find(self, digest: str) -> Stored | None:
        return self._old.get(digest)

    def read(self, stored: Stored) -> bytes | None:
        assert self._source is not None
        data = self._source.read_at(stored.offset, stored.packed_size)
        return data if len(data) == stored.packed_size and crc32(data) == stored.packed_crc else None

    def blocks(self, stored: Stored) -> Iterator[bytes]:
        """Unchecked: the caller compares their checksum with `packed_crc`."""
        assert self._source is not None
        for done in range(0, stored.packed_size, BLOCK):
            yield self._source.read_at(stored.offset + done, min(BLOCK, stored.packed_size - done))

    def remember(self, stored: Stored) -> None:
        self._new.append(stored)

    def save(self, archive: Path) -> None:
        if self._source:
            self._source.close()
        body = json.dumps(self._new).encode()
        with suppress(OSError):
            self._archive.parent.mkdir(parents=True, exist_ok=True)
            self._archive.unlink(missing_ok=True)
            storage.link_or_copy(archive, self._archive)
            storage.write_atomically(self._index, b"%s\n%d\n%s" % (self._header, crc32(body), body))
