"""Compressed members kept from the previous build, so that unchanged files are not compressed again.

The store is the previous wheel itself (a hard link where possible) and an index into it. A member is
reused only if the file's SHA-256 is the same and the stored bytes pass their own checksum, so a
damaged store costs time and nothing else.

An install build also skips reading a file whose stamp shows that nothing has touched it.
"""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelset.archive import codecs
from wheelset.archive.directory import Source
from wheelset.archive.inflate import crc32
from wheelset.archive.reader import FileSource, ReadAhead
from wheelset.host import storage
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import BLOCK, Content
from wheelset.wheel.stamps import Stamps

FORMAT = 3
"""It also changes when the same compressor comes to give other bytes."""


class Stored(NamedTuple):
    """A row of the index: a file, and where the previous wheel holds its compressed bytes."""

    digest: str
    size: int
    method: int
    crc: int
    offset: int
    packed_size: int
    packed_crc: int
    stamp: str


class MemberStore:
    """Finds the members of the previous wheel, and indexes those of the one being written."""

    def __init__(self, stem: Path, compressor: codecs.Compressor, *, trust_stamps: bool = False) -> None:
        self._archive = stem.with_name(stem.name + ".zip")
        self._index = stem.with_name(stem.name + ".index")
        self._compressor = compressor
        self._source: FileSource | None = None
        self._by_digest: dict[str, Stored] = {}
        self._by_stamp: dict[str, Stored] = {}
        self._new_rows: list[str] = []
        self._stamps = None
        if trust_stamps:
            self._stamps = Stamps(stem.with_name(stem.name + ".clock"))
        self.hits = 0
        with suppress(OSError, ValueError, TypeError, WheelsetError):
            self._load()
        self._sizes = {stored.size for stored in self._by_digest.values()}

    def _load(self) -> None:
        rows = self._read_index(FORMAT)
        if not rows:
            # Formats 1 and 2 joined a large file's chunks in other ways, so only smaller files equal a cold build's.
            older = self._read_index(2) or self._read_index(1)
            rows = [row for row in older if row.size <= codecs.WHOLE_FILE_LIMIT]
        if not rows:
            return
        self._source = FileSource(self._archive)
        self._by_digest = {row.digest: row for row in rows}
        self._by_stamp = {row.stamp: row for row in rows if row.stamp}

    def _read_index(self, version: int) -> list[Stored]:
        index = storage.load_checked(self._index, self._header(version))
        return list(map(Stored._make, index or ()))

    def _header(self, version: int) -> str:
        return f"{version} {self._compressor}"

    def stamp(self, content: Content) -> str:
        """Empty if the file must be read."""
        if self._stamps is None:
            return ""
        return self._stamps.of(content)

    def untouched(self, stamp: str) -> Stored | None:
        return self._by_stamp.get(stamp)

    def may_hold(self, size: int) -> bool:
        """Whether any member has this size. If none does, a large file is not worth hashing first."""
        return size in self._sizes

    def find(self, digest: str) -> Stored | None:
        return self._by_digest.get(digest)

    def reader(self) -> Source | None:
        """What one thread passes to `read`. None if the store is empty."""
        return self._source and ReadAhead(self._source)

    def read(self, stored: Stored, reader: Source) -> bytes | None:
        """A member's compressed bytes, or None if they are damaged."""
        data = reader.read_at(stored.offset, stored.packed_size)
        if len(data) != stored.packed_size or crc32(data) != stored.packed_crc:
            return None
        return data

    def blocks(self, stored: Stored) -> Iterator[bytes]:
        """A large member's compressed bytes. The caller must compare their checksum with `packed_crc`."""
        assert self._source is not None
        for done in range(0, stored.packed_size, BLOCK):
            yield self._source.read_at(stored.offset + done, min(BLOCK, stored.packed_size - done))

    def remember(self, members: list[Stored]) -> None:
        """The rows are encoded at once, since by the time of `save` the other cores have nothing to do."""
        if members:
            as_list = json.dumps(members, check_circular=False)
            self._new_rows.append(as_list[1:-1])

    @property
    def has_previous(self) -> bool:
        return self._source is not None

    def discard_previous(self) -> None:
        """Find nothing more. Freeing a large file takes the kernel a while, which passes on another thread."""
        source = self._source
        assert source is not None
        self._source = None
        self._by_digest = {}
        self._by_stamp = {}
        if os.name == "nt":
            # Windows cannot remove a file that is open.
            source.close()
            return
        with suppress(OSError):
            self._archive.unlink()
        threading.Thread(target=source.close).start()

    def save(self, archive: Path) -> None:
        with suppress(OSError):
            self._archive.parent.mkdir(parents=True, exist_ok=True)
            self._archive.unlink(missing_ok=True)
            storage.link_or_copy(archive, self._archive)
            storage.save_checked(self._index, self._header(FORMAT), "[" + ",".join(self._new_rows) + "]")
