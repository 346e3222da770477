"""A zip64 writer that deflates on every core and copies members of other archives raw."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import BinaryIO

from wheelset.archive import codecs
from wheelset.archive import zipformat as zf
from wheelset.archive.inflate import crc32
from wheelset.archive.parallel import OrderedPool, batches, deflate_stream
from wheelset.archive.reader import FileSource, Zipped
from wheelset.archive.reuse import MemberStore, Stored
from wheelset.host import report
from wheelset.wheel.content import BLOCK, Content, record_hash

# Larger files are cut into chunks. At this size one core needs about a tenth of a second.
WHOLE_FILE_LIMIT = 16 << 20


@dataclass(frozen=True)
class Packing:
    """How archives are written."""

    compressor: codecs.Compressor | None
    threads: int
    epoch: int
    zip64_limit: int = zf.MAX32
    trust_stamps: bool = False
    """Whether a file that nothing has touched since the last build need not be read."""


@dataclass(slots=True)
class Item:
    name: str
    content: Content
    executable: bool = False
    digest: str = field(default="", init=False)
    """Its hash for RECORD, known once it is written."""

    def member(self, method: int, crc: int = 0, packed_size: int = 0) -> zf.Member:
        mode = 0o100755 if self.executable else 0o100644
        return zf.Member(self.name, method, crc, packed_size, self.content.size, 0, mode)


class ZipWriter:
    def __init__(
        self, file: BinaryIO, packing: Packing, progress: report.Progress, store: MemberStore | None = None
    ) -> None:
        self._file, self._packing, self._progress, self._store = file, packing, progress, store
        self._headers = zf.Headers(zf.dos_time(packing.epoch), packing.zip64_limit)
        self._members: list[zf.Member] = []
        self._packed_crc = 0

    def write(self, items: list[Item]) -> None:
        with OrderedPool(self._packing.threads) as pool:
            # One file's hash cannot be divided among threads, so the long ones start first.
            digests = {
                item.name: pool.ahead(item.content.digest) for item in items if self._must_hash_first(item)
            }
            for large, group in groupby(items, key=lambda item: item.content.size > WHOLE_FILE_LIMIT):
                if large:
                    for item in group:
                        self._write_large(pool, item, digests.get(item.name))
                    continue
                for batch in batches(group, lambda item: item.content.size):
                    cost = sum(item.content.size + 512 for item in batch)
                    pool.submit(partial(self._pack_batch, batch), self._append_batch, cost)

    def finish(self) -> None:
        offset = self._file.tell()
        self._file.writelines(map(self._headers.central, self._members))
        self._file.write(self._headers.end(len(self._members), offset, self._file.tell() - offset))

    def _pack_batch(self, batch: list[Item]) -> list[tuple[Item, zf.Member, bytes, int | None]]:
        return [(item, *self._pack(item)) for item in batch]

    def _pack(self, item: Item) -> tuple[zf.Member, bytes, int | None]:
        """The member, its packed bytes, and their checksum if they are worth keeping."""
        content = item.content
        if isinstance(content, Zipped):
            old, item.digest = content.member, content.digest()
            raw = content.archive.source.read_at(content.archive.data_offset(old), old.packed_size)
            return item.member(old.method if raw else zf.STORED, old.crc, len(raw)), raw, None
        if self._store and (kept := self._reuse(item, self._store.untouched(content))):
            return kept
        data = content.read()
        item.digest = record_hash(hashlib.sha256(data).digest())
        if self._store and (kept := self._reuse(item, self._store.find(item.digest))):
            return kept
        compressor = self._packing.compressor
        packed = compressor.compress(data) if compressor else None
        if packed is None:
            return item.member(zf.STORED, crc32(data), len(data)), data, None
        return item.member(zf.DEFLATED, crc32(data), len(packed)), packed, crc32(packed)

    def _reuse(self, item: Item, stored: Stored | None) -> tuple[zf.Member, bytes, int] | None:
        if not (self._store and stored and (kept := self._store.read(stored))):
            return None
        item.digest = stored.digest
        self._store.hits += 1
        return item.member(stored.method, stored.crc, len(kept)), kept, stored.packed_crc

    def _append_batch(self, batch: list[tuple[Item, zf.Member, bytes, int | None]]) -> None:
        pieces: list[bytes] = []
        offset = self._file.tell()
        for item, member, packed, packed_crc in batch:
            member.offset = offset
            header = self._headers.local(member)
            pieces += (header, packed)
            offset += len(header) + len(packed)
            self._members.append(member)
            if packed_crc is not None:
                self._remember(item, member, offset, packed_crc)
        self._file.write(b"".join(pieces))
        self._progress.advance(sum(row[1].size for row in batch))

    def _must_hash_first(self, item: Item) -> bool:
        content = item.content
        is_large = content.size > WHOLE_FILE_LIMIT and not isinstance(content, Zipped)
        return bool(
            is_large
            and self._store
            and self._store.may_hold(content.size)
            and not self._store.untouched(content)
        )

    def _write_large(self, pool: OrderedPool, item: Item, digest: Future[str] | None) -> None:
        content, store = item.content, self._store
        if isinstance(content, Zipped):
            pool.then(partial(self._copy_large, item, content))
            return
        if store and (stored := store.find(digest.result()) if digest else store.untouched(content)):
            pool.drain()
            if self._reuse_large(item, store, stored):
                return
        compressor = self._packing.compressor
        member = item.member(zf.DEFLATED if compressor else zf.STORED)
        pool.then(partial(self._begin, member))
        if compressor:
            deflate_stream(pool, compressor, self._hashed(item, member), self._append)
        else:
            pool.drain()
            self._file.writelines(self._hashed(item, member))
        pool.then(partial(self._end, item, member))

    def _hashed(self, item: Item, member: zf.Member) -> Iterator[bytes]:
        """The item's blocks, hashed on this thread while the others compress."""
        hasher = hashlib.sha256()
        for block in item.content.blocks():
            hasher.update(block)
            member.crc = crc32(block, member.crc)
            self._progress.advance(len(block))
            yield block
        item.digest = record_hash(hasher.digest())

    def _begin(self, member: zf.Member) -> None:
        member.offset, self._packed_crc = self._file.tell(), 0
        self._file.write(self._headers.local(member))

    def _append(self, packed: bytes) -> None:
        self._packed_crc = crc32(packed, self._packed_crc)
        self._file.write(packed)

    def _end(self, item: Item, member: zf.Member) -> None:
        """Go back and put the real sizes in the local header: PyPI refuses data descriptors."""
        end = self._file.tell()
        member.packed_size = end - member.offset - len(self._headers.local(member))
        self._file.seek(member.offset)
        self._file.write(self._headers.local(member))
        self._file.seek(end)
        self._members.append(member)
        self._remember(item, member, end, self._packed_crc)

    def _remember(self, item: Item, member: zf.Member, end: int, packed_crc: int) -> None:
        if self._store:
            start = end - member.packed_size
            self._store.remember(
                Stored(
                    item.digest,
                    member.size,
                    member.method,
                    member.crc,
                    start,
                    member.packed_size,
                    packed_crc,
                    self._store.stamp(item.content),
                )
            )

    def _reuse_large(self, item: Item, store: MemberStore, stored: Stored) -> bool:
        member, item.digest = item.member(stored.method, stored.crc), stored.digest
        self._begin(member)
        start = self._file.tell()
        for block in store.blocks(stored):
            self._append(block)
        if (self._packed_crc, self._file.tell() - start) != (stored.packed_crc, stored.packed_size):
            self._file.seek(member.offset)
            self._file.truncate()
            return False
        self._end(item, member)
        self._progress.advance(member.size)
        store.hits += 1
        return True

    def _copy_large(self, item: Item, content: Zipped) -> None:
        old, source = content.member, content.archive.source
        member = item.member(old.method, old.crc, old.packed_size)
        item.digest = content.digest()
        self._begin(member)
        start = content.archive.data_offset(old)
        copied = self._copy_in_kernel(source, start, old.packed_size) if isinstance(source, FileSource) else 0
        for done in range(copied, old.packed_size, BLOCK):
            wanted = min(BLOCK, old.packed_size - done)
            if self._file.write(source.read_at(start + done, wanted)) != wanted:
                raise content.archive.damaged("it changed while it was being read")
        self._members.append(member)
        self._progress.advance(member.size)

    def _copy_in_kernel(self, source: FileSource, start: int, size: int) -> int:
        """How many bytes were copied; the caller copies the rest, and meets any real fault itself."""
        self._file.flush()
        position, done = self._file.tell(), 0
        try:
            while hasattr(os, "copy_file_range") and done < size:
                count = os.copy_file_range(
                    source.handle, self._file.fileno(), size - done, start + done, position + done
                )
                if not count:
                    break
                done += count
        except OSError:
            pass
        self._file.seek(position + done)
        return done
