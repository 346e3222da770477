"""A strict zip reader whose members can be copied raw, or read at any offset without unpacking them."""

from __future__ import annotations

import hashlib
import os
import threading
import weakref
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.archive import zipformat as zf
from wheelset.archive.directory import DirectoryError, Source, read_directory
from wheelset.archive.inflate import InflateError, crc32, inflater
from wheelset.archive.parallel import TINY_FILE, side_thread
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import BLOCK, Content, record_hash

# Reading at an offset inflates from the last checkpoint. Each costs about 100 KiB of memory.
_CHECKPOINT_BLOCKS = 8
_KEPT_BLOCKS = 16
# Every file is asked for its magic number, which must not cost inflating a whole block.
_MAGIC_SIZE = 4
_SMALLEST_FEED = 16 << 10
_READ_AHEAD_SIZE = 64 << 10
# With and without the optional magic, and with 32-bit or 64-bit sizes.
_DESCRIPTOR_SIZES = (12, 16, 20, 24)


class FileSource:
    """An archive on disk, which several threads may read at once."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise WheelsetError(f"{path} does not exist", "check the path's spelling")
        if not path.is_file():
            raise WheelsetError(f"{path} is not a file", "check the path's spelling")
        self.handle = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        self.close = weakref.finalize(self, os.close, self.handle)
        self.size = os.fstat(self.handle).st_size
        self._lock = threading.Lock()

    def read_at(self, offset: int, count: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self.handle, count, offset)
        with self._lock:
            os.lseek(self.handle, offset, os.SEEK_SET)
            return os.read(self.handle, count)


class ReadAhead:
    """Serves one thread's reads of neighbouring small members from one larger read."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.size = source.size
        self._start = 0
        self._data = b""

    def read_at(self, offset: int, count: int) -> bytes:
        if count >= _READ_AHEAD_SIZE:
            return self._source.read_at(offset, count)
        within = offset - self._start
        if within < 0 or within + count > len(self._data):
            self._data = self._source.read_at(offset, _READ_AHEAD_SIZE)
            self._start = offset
            within = 0
        return self._data[within : within + count]


class ZipReader:
    """An open zip file. `label` names it in errors."""

    def __init__(self, source: Source, label: str) -> None:
        self.source = source
        self._data_offsets: dict[int, int] = {}
        self.label = label
        try:
            directory = read_directory(source)
        except DirectoryError as error:
            raise self.damaged(str(error)) from None
        self.members = directory.members
        self.directory_offset = directory.offset
        self.comment = directory.comment
        starts = sorted(member.offset for member in self.members)
        # For each member's offset, the offset of whatever follows it.
        self._ends = dict(pairwise([*starts, directory.offset]))
        # Members that overlap are how a small archive inflates to terabytes.
        if self._members_overlap():
            raise self.damaged("its members overlap")

    def _members_overlap(self) -> bool:
        if len(self._ends) < len(self.members):
            return True
        return any(member.offset + member.packed_size >= self._ends[member.offset] for member in self.members)

    @classmethod
    def open(cls, path: Path) -> ZipReader:
        return cls(FileSource(path), path.name)

    def damaged(self, reason: str) -> WheelsetError:
        return WheelsetError(f"{self.label} is not a usable zip file: {reason}", "download or build it again")

    def data_offset(self, member: zf.Member, source: Source | None = None) -> int:
        """Where a member's bytes start, once its two headers are seen to agree."""
        if member.offset not in self._data_offsets:
            self._data_offsets[member.offset] = self._read_local_header(member, source or self.source)
        return self._data_offsets[member.offset]

    def _read_local_header(self, member: zf.Member, source: Source) -> int:
        name = member.name.encode(zf.name_encoding(member.name, member.flags))
        header = source.read_at(member.offset, zf.LOCAL.size + len(name))
        if header[:4] != zf.LOCAL_MAGIC or header[zf.LOCAL.size :] != name:
            raise self.damaged(f"the local header of {member.name} is missing or has another name")
        _, _, flags, method, _, crc, packed_size, size, name_size, extra_size = zf.LOCAL.unpack_from(header)
        sizes_agree = size in (member.size, zf.MAX32) and packed_size in (member.packed_size, zf.MAX32)
        # A streamed archive gives the checksum and sizes only after the data.
        data_agrees = flags & zf.DESCRIPTOR_FLAG or (sizes_agree and crc == member.crc)
        if not data_agrees or method != member.method or name_size != len(name):
            raise self.damaged(f"the two headers of {member.name} disagree")
        start: int = member.offset + zf.LOCAL.size + name_size + extra_size
        if start + member.packed_size > self._ends[member.offset]:
            raise self.damaged(f"{member.name} runs into the next member")
        return start

    def stray_bytes(self) -> int:
        """How many bytes belong to no record. Two readers can disagree about such an archive."""
        stray = min(self._ends, default=self.directory_offset)
        source = ReadAhead(self.source)
        for member in self.members:
            gap = self._ends[member.offset] - self.data_offset(member, source) - member.packed_size
            is_descriptor = member.flags & zf.DESCRIPTOR_FLAG and gap in _DESCRIPTOR_SIZES
            if not is_descriptor:
                stray += gap
        return stray


class _Checkpoint(NamedTuple):
    """A decompressor's state, and the offset in the archive from which it goes on."""

    state: Any
    position: int


class Zipped(Content):
    """A member of an archive. `recorded` is its hash in the wheel's RECORD, which a raw copy carries over."""

    __slots__ = ("_checkpoints", "_kept", "archive", "member", "recorded", "verified")

    def __init__(self, archive: ZipReader, member: zf.Member, recorded: str | None = None) -> None:
        self.archive = archive
        self.member = member
        self.recorded = recorded
        self.size = member.size
        self.verified = False
        # Both are keyed by the index of a block.
        self._checkpoints: dict[int, _Checkpoint] = {}
        self._kept: dict[int, bytes] = {}

    def blocks(self) -> Iterator[bytes]:
        crc = 0
        for block in self._blocks_from(0):
            crc = crc32(block, crc)
            yield block
        if crc != self.member.crc:
            raise self.archive.damaged(f"{self.member.name} fails its checksum")

    def digest(self) -> str:
        return self.recorded or super().digest()

    def verify(self, *, keep: bool = False) -> None:
        """Inflate the member, and compare it with its checksum and with RECORD.

        With `keep`, a small member stays in memory, so that `read_at` need not inflate it again.
        """
        if self.verified:
            return
        if keep:
            self._keep_if_small()
        hasher = hashlib.sha256()
        if self.size > _KEPT_BLOCKS * BLOCK:
            # One stream cannot be inflated on several threads, but it can be hashed on another.
            with side_thread() as pool:
                for block in self.blocks():
                    pool.start(partial(hasher.update, block), len(block))
        elif not self._kept and (data := self._inflate_tiny()):
            hasher.update(data)
        else:
            for block in self._kept.values() or self.blocks():
                hasher.update(block)
        actual = record_hash(hasher.digest())
        if self.recorded not in (None, actual):
            raise WheelsetError(
                f"{self.archive.label}: {self.member.name} does not match its hash in RECORD",
                "the wheel was changed after it was built; build it again",
            )
        self.recorded = actual
        self.verified = True

    def _inflate_tiny(self) -> bytes | None:
        """Most members are tiny, and one call is faster for them. None for any other, and for one with a fault."""
        member = self.member
        if member.method != zf.DEFLATED or self.size >= TINY_FILE or member.packed_size >= TINY_FILE:
            return None
        packed = self.archive.source.read_at(self.archive.data_offset(member), member.packed_size)
        state = inflater()
        try:
            data: bytes = state.decompress(packed, self.size + 1)
        except InflateError:
            return None
        ends_cleanly = state.eof and not state.unused_data
        if ends_cleanly and len(data) == self.size and crc32(data) == member.crc:
            return data
        return None

    def read_at(self, offset: int, count: int) -> bytes:
        count = max(0, min(count, self.size - offset))
        if not count:
            return b""
        end = offset + count
        if end <= _MAGIC_SIZE and not self._kept:
            head = next(self._blocks_from(0, step=end))
            return head[offset:]
        self._keep_if_small()
        first, start = divmod(offset, BLOCK)
        wanted = range(first, (end - 1) // BLOCK + 1)
        if not all(index in self._kept for index in wanted):
            self._keep(wanted)
        # Joining a single block does not copy it.
        data = b"".join([self._kept[index] for index in wanted])
        return data[start : start + count]

    def _keep(self, wanted: range) -> None:
        """Read these blocks into memory, along with the last few that were passed on the way."""
        if self.member.method == zf.STORED:
            start = wanted.start
        else:
            earlier = [index for index in self._checkpoints if index <= wanted.start]
            start = max(earlier, default=0)
        if len(self._kept) > _KEPT_BLOCKS:
            self._kept = {}
        for index, block in zip(range(start, wanted.stop), self._blocks_from(start), strict=False):
            if index > wanted.start - _CHECKPOINT_BLOCKS:
                self._kept[index] = block

    def _keep_if_small(self) -> None:
        """Inflate a small member into memory, where it stays until `release`."""
        if self.size <= _KEPT_BLOCKS * BLOCK and not self._kept:
            self._kept = dict(enumerate(self.blocks()))

    def release(self) -> None:
        self._kept = {}

    def _blocks_from(self, index: int, step: int = BLOCK) -> Iterator[bytes]:
        """The bytes from block `index` on, `step` at a time. A deflated member starts only at 0 or a checkpoint."""
        start = self.archive.data_offset(self.member)
        if self.member.method == zf.STORED:
            return self._stored_blocks(start, index, step)
        return self._inflated_blocks(start, index, step)

    def _stored_blocks(self, start: int, index: int, step: int) -> Iterator[bytes]:
        for done in range(index * BLOCK, self.size, step):
            yield self.archive.source.read_at(start + done, min(step, self.size - done))

    def _inflated_blocks(self, start: int, index: int, step: int) -> Iterator[bytes]:
        end = start + self.member.packed_size
        if checkpoint := self._checkpoints.get(index):
            stream = _Inflation(self, checkpoint.state.copy(), checkpoint.position, end)
        else:
            stream = _Inflation(self, inflater(), start, end)
        for done in range(index * BLOCK, self.size, step):
            is_checkpoint = done > 0 and done % (_CHECKPOINT_BLOCKS * BLOCK) == 0
            if is_checkpoint and done // BLOCK not in self._checkpoints:
                self._checkpoints[done // BLOCK] = stream.checkpoint()
            wanted = min(step, self.size - done)
            block = stream.take(wanted)
            if len(block) < wanted:
                raise self.archive.damaged(f"{self.member.name} is shorter than it declares")
            yield block
        if stream.take(1):
            raise self.archive.damaged(f"{self.member.name} inflates past its declared size")
        if not stream.ended_cleanly():
            raise self.archive.damaged(
                f"the compressed data of {self.member.name} does not end where it should"
            )


class _Inflation:
    """A position in a deflate stream. It never produces more than it is asked for."""

    def __init__(self, content: Zipped, state: Any, position: int, end: int) -> None:
        self._archive = content.archive
        self._member = content.member
        self._state = state
        self._position = position
        self._end = end
        self._pending = b""

    def take(self, count: int) -> bytes:
        pieces = []
        while count and not self._state.eof:
            if not self._pending and self._position < self._end:
                # What is fed and not used is copied, and so is output that comes in pieces.
                size = min(count // 2 + _SMALLEST_FEED, self._end - self._position)
                self._pending = self._archive.source.read_at(self._position, size)
                self._position += len(self._pending)
            had_input = bool(self._pending)
            try:
                piece = self._state.decompress(self._pending, count)
            except InflateError:
                reason = f"the compressed data of {self._member.name} is corrupt"
                raise self._archive.damaged(reason) from None
            self._pending = self._state.unconsumed_tail
            if not piece and not had_input:
                break
            pieces.append(piece)
            count -= len(piece)
        return b"".join(pieces)

    def checkpoint(self) -> _Checkpoint:
        return _Checkpoint(self._state.copy(), self._position - len(self._pending))

    def ended_cleanly(self) -> bool:
        if self._member.packed_size == 0:
            return True
        return bool(self._state.eof) and not self._state.unused_data and self._position == self._end
