"""A zip64 writer that deflates on every core and copies members of other archives raw."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import BinaryIO, NamedTuple

from wheelset.archive import codecs
from wheelset.archive import zipformat as zf
from wheelset.archive.codecs import WHOLE_FILE_LIMIT
from wheelset.archive.inflate import crc32
from wheelset.archive.item import Item
from wheelset.archive.parallel import (
    TINY_FILE,
    OrderedPool,
    batches,
    deflate_stream,
    prompt_switching,
    side_thread,
)
from wheelset.archive.reader import Zipped
from wheelset.archive.reuse import MemberStore, Stored
from wheelset.archive.sink import Sink
from wheelset.archive.small_files import Packed, SmallFiles
from wheelset.host import report
from wheelset.wheel.content import record_hash

_HEADER_COST = 512


class Packing(NamedTuple):
    """How archives are written."""

    compressor: codecs.Compressor | None
    threads: int
    epoch: int
    zip64_limit: int = zf.MAX32
    trust_stamps: bool = False
    """Whether a file that nothing has touched since the last build need not be read."""


class ZipWriter:
    """Appends items in order. Small files are packed in batches, and large ones in chunks."""

    _sink: Sink
    """Stands for the file during `write`."""

    def __init__(
        self, file: BinaryIO, packing: Packing, progress: report.Progress, store: MemberStore | None = None
    ) -> None:
        self._file = file
        self._packing = packing
        self._progress = progress
        self._store = store
        self._headers = zf.Headers(zf.dos_time(packing.epoch), packing.zip64_limit)
        # Each record is made with its member, while the other cores still have work.
        self._directory: list[bytes] = []
        # The checksum of what has been written of the current large file.
        self._packed_crc = 0

    def write(self, items: list[Item]) -> None:
        if self._store:
            for item in items:
                item.stamp = self._store.stamp(item.content)
        threads = self._packing.threads
        with (
            prompt_switching(),
            closing(SmallFiles(items, self._packing.compressor, self._store, threads)) as small_files,
            Sink(self._file) as self._sink,
            OrderedPool(threads) as pool,
        ):
            # One file's hash cannot be divided among threads, so the long ones start first.
            digests = {}
            for item in items:
                if self._must_hash_first(item):
                    digests[item.name] = pool.ahead(item.content.digest)
            for is_large, group in groupby(items, key=lambda item: item.content.size > WHOLE_FILE_LIMIT):
                if is_large:
                    for item in group:
                        self._write_large(pool, item, digests.get(item.name))
                else:
                    self._write_small(pool, small_files, group)
            if self._store and self._store.has_previous:
                # Much is still to be written, and the kernel frees the previous wheel meanwhile.
                pool.wait()
                self._store.discard_previous()

    def finish(self) -> None:
        """Write the central directory."""
        offset = self._file.tell()
        self._file.write(b"".join(self._directory))
        size = self._file.tell() - offset
        self._file.write(self._headers.end(len(self._directory), offset, size))

    def _write_small(self, pool: OrderedPool, small_files: SmallFiles, items: Iterable[Item]) -> None:
        for batch in batches(items, lambda item: item.content.size):
            cost = sum(item.content.size + _HEADER_COST for item in batch)
            is_tiny = cost < len(batch) * TINY_FILE
            if is_tiny and small_files.are_untouched(batch):
                # Copying them is all Python, which on another thread would only contend with this one.
                packed = small_files.pack(batch)
                pool.then(partial(self._append_batch, packed), _held_by(packed))
                continue
            if is_tiny:
                # They are read one at a time, so only the results are held, and such files are text as a rule.
                cost //= 4
            if is_tiny and small_files.workers:
                pack = partial(small_files.pack_with_worker, batch)
                pool.submit(pack, self._append_batch, cost, weigh=_held_by, on=small_files.workers.threads)
            else:
                pack = partial(small_files.pack, batch)
                pool.submit(pack, self._append_batch, cost, weigh=_held_by, mostly_python=is_tiny)

    def _append_batch(self, batch: list[Packed]) -> None:
        pieces: list[bytes] = []
        reusable = []
        offset = self._sink.position
        for packed in batch:
            member = packed.member
            member.offset = offset
            header = self._headers.local(member)
            pieces += (header, packed.data)
            offset += len(header) + len(packed.data)
            self._directory.append(self._headers.central(member))
            if self._store and packed.data_crc is not None:
                reusable.append(_stored(packed.item, member, offset, packed.data_crc))
        if self._store:
            self._store.remember(reusable)
        self._sink.append(b"".join(pieces))
        self._progress.advance(sum(packed.member.size for packed in batch))

    def _must_hash_first(self, item: Item) -> bool:
        """Whether this is a large file that the store may hold, and only its hash can tell."""
        content = item.content
        if content.size <= WHOLE_FILE_LIMIT or isinstance(content, Zipped) or self._store is None:
            return False
        return self._store.may_hold(content.size) and not self._store.untouched(item.stamp)

    def _write_large(self, pool: OrderedPool, item: Item, digest: Future[str] | None) -> None:
        if isinstance(item.content, Zipped):
            pool.then(partial(self._copy_large, item, item.content))
            return
        if stored := self._find_large(item, digest):
            pool.drain()
            if self._reuse_large(item, stored):
                return
        if self._packing.compressor:
            member = item.member(zf.DEFLATED)
            pool.then(partial(self._begin, member))
            deflate_stream(pool, self._packing.compressor, self._hashed(item, member), self._append)
        else:
            member = item.member(zf.STORED)
            pool.drain()
            self._begin(member)
            for block in self._hashed(item, member):
                self._append(block)
        pool.then(partial(self._end, item, member))

    def _find_large(self, item: Item, digest: Future[str] | None) -> Stored | None:
        if self._store is None:
            return None
        if digest:
            return self._store.find(digest.result())
        return self._store.untouched(item.stamp)

    def _hashed(self, item: Item, member: zf.Member) -> Iterator[bytes]:
        """The item's blocks. One thread hashes them while this one reads and the others compress."""
        hasher = hashlib.sha256()

        def add(block: bytes) -> None:
            hasher.update(block)
            member.crc = crc32(block, member.crc)

        with side_thread() as hashing:
            for block in item.content.blocks():
                hashing.start(partial(add, block), len(block))
                self._progress.advance(len(block))
                yield block
        item.digest = record_hash(hasher.digest())

    def _begin(self, member: zf.Member) -> None:
        member.offset = self._sink.position
        self._packed_crc = 0
        self._sink.append(self._headers.local(member))

    def _append(self, packed: bytes) -> None:
        self._packed_crc = crc32(packed, self._packed_crc)
        self._sink.append(packed)

    def _end(self, item: Item, member: zf.Member) -> None:
        """Go back and put the real sizes in the local header: PyPI refuses data descriptors."""
        end = self._sink.position
        member.packed_size = end - member.offset - len(self._headers.local(member))
        self._sink.overwrite(member.offset, self._headers.local(member))
        self._directory.append(self._headers.central(member))
        if self._store:
            self._store.remember([_stored(item, member, end, self._packed_crc)])

    def _reuse_large(self, item: Item, stored: Stored) -> bool:
        """Copy a member from the store. If it proves damaged, take it back out and return False."""
        assert self._store is not None
        member = item.member(stored.method, stored.crc)
        item.digest = stored.digest
        self._begin(member)
        start = self._sink.position
        for block in self._store.blocks(stored):
            self._append(block)
        copied = self._sink.position - start
        if copied != stored.packed_size or self._packed_crc != stored.packed_crc:
            self._sink.truncate(member.offset)
            return False
        self._end(item, member)
        self._progress.advance(member.size)
        self._store.hits += 1
        return True

    def _copy_large(self, item: Item, content: Zipped) -> None:
        old = content.member
        member = item.member(old.method, old.crc, old.packed_size)
        item.digest = content.digest()
        self._begin(member)
        self._sink.append_from(content.archive, content.archive.data_offset(old), old.packed_size)
        self._directory.append(self._headers.central(member))
        self._progress.advance(member.size)


def _stored(item: Item, member: zf.Member, end: int, packed_crc: int) -> Stored:
    """What the store is to know of a member whose bytes end at `end`."""
    offset = end - member.packed_size
    return Stored(
        item.digest,
        member.size,
        member.method,
        member.crc,
        offset,
        member.packed_size,
        packed_crc,
        item.stamp,
    )


def _held_by(batch: list[Packed]) -> int:
    return sum(len(packed.data) + _HEADER_COST for packed in batch)
