"""Making small files ready for an archive, a batch at a time: copied, reused or compressed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from wheelset.archive import zipformat as zf
from wheelset.archive.codecs import Compressor
from wheelset.archive.directory import Source
from wheelset.archive.item import Item
from wheelset.archive.parallel import TINY_FILE
from wheelset.archive.reader import ReadAhead, Zipped
from wheelset.archive.reuse import MemberStore, Stored
from wheelset.archive.whole import Listed, Whole, digest_of, pack_listed, pack_whole
from wheelset.host.workers import Workers
from wheelset.wheel.content import OnDisk

# With fewer, a worker's start would take as long as its work.
_FEWEST_FILES_PER_WORKER = 1500
# More would only wait for the calling thread, which makes every header.
_MOST_WORKERS = 8


@dataclass(slots=True)
class Packed:
    """A small file that is ready to be appended."""

    item: Item
    member: zf.Member
    data: bytes
    data_crc: int | None = None
    """The checksum of `data`, if the next build could reuse it."""


class SmallFiles:
    """Several threads may pack batches at once."""

    def __init__(
        self, items: list[Item], compressor: Compressor | None, store: MemberStore | None, threads: int
    ) -> None:
        self._compressor = compressor
        self._store = store
        self.workers = _workers_for(items, compressor, store, threads)
        """None if they would not repay their start."""

    def close(self) -> None:
        if self.workers:
            self.workers.close()

    def are_untouched(self, batch: list[Item]) -> bool:
        store = self._store
        return store is not None and all(store.untouched(item.stamp) for item in batch)

    def pack(self, batch: list[Item]) -> list[Packed]:
        reader_of = cache(lambda archive: ReadAhead(archive.source))
        previous = self._store.reader() if self._store else None
        packed = []
        for item in batch:
            if isinstance(item.content, Zipped):
                packed.append(_copied(item, item.content, reader_of(item.content.archive)))
            else:
                packed.append(self._pack_one(item, previous))
        return packed

    def pack_with_worker(self, batch: list[Item]) -> list[Packed]:
        """The same result as `pack`, on one of the workers' threads. Only the tiny files leave this process."""
        assert self.workers and self._compressor
        tiny = list(filter(_is_tiny_on_disk, batch))
        levels = (self._compressor.whole, self._compressor.streaming)
        results = self.workers.call(pack_listed, list(map(_listed, tiny)), levels, str(self._compressor))
        if results is None:
            return self.pack(batch)
        by_name = {}
        for item, (digest, whole) in zip(tiny, results, strict=True):
            item.digest = digest
            by_name[item.name] = _from_whole(item, whole)
        for packed in self.pack([item for item in batch if item.name not in by_name]):
            by_name[packed.item.name] = packed
        return [by_name[item.name] for item in batch]

    def _pack_one(self, item: Item, previous: Source | None) -> Packed:
        store = self._store
        if store and (reused := _reused(item, store, store.untouched(item.stamp), previous)):
            return reused
        data = item.content.read()
        item.digest = digest_of(data)
        if store and (reused := _reused(item, store, store.find(item.digest), previous)):
            return reused
        return _from_whole(item, pack_whole(data, self._compressor))


def _workers_for(
    items: list[Item], compressor: Compressor | None, store: MemberStore | None, threads: int
) -> Workers | None:
    # A worker cannot look in the store, so it would compress again what has not changed.
    if compressor is None or (store and store.has_previous):
        return None
    tiny_files = sum(map(_is_tiny_on_disk, items))
    count = min(threads, tiny_files // _FEWEST_FILES_PER_WORKER, _MOST_WORKERS)
    # One alone is no faster than a thread.
    if count < 2:
        return None
    return Workers(count)


def _is_tiny_on_disk(item: Item) -> bool:
    return item.content.size < TINY_FILE and isinstance(item.content, OnDisk)


def _listed(item: Item) -> Listed:
    content = item.content
    assert isinstance(content, OnDisk)
    return content.path, content.size, content.stat.st_mtime_ns


def _from_whole(item: Item, whole: Whole) -> Packed:
    crc, data, data_crc = whole
    method = zf.STORED if data_crc is None else zf.DEFLATED
    return Packed(item, item.member(method, crc, len(data)), data, data_crc)


def _copied(item: Item, content: Zipped, source: Source) -> Packed:
    old = content.member
    item.digest = content.digest()
    data = source.read_at(content.archive.data_offset(old, source), old.packed_size)
    method = old.method
    if not data:
        # Some writers call an empty file deflated, though no bytes at all are not a deflate stream.
        method = zf.STORED
    return Packed(item, item.member(method, old.crc, len(data)), data)


def _reused(item: Item, store: MemberStore, stored: Stored | None, previous: Source | None) -> Packed | None:
    if stored is None or previous is None:
        return None
    data = store.read(stored, previous)
    if not data:
        return None
    item.digest = stored.digest
    store.hits += 1
    return Packed(item, item.member(stored.method, stored.crc, len(data)), data, stored.packed_crc)
