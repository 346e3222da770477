"""A strict zip reader whose members can be copied raw, or read at any offset without unpacking them."""

from __future__ import annotations

import hashlib
import os
import stat
import struct
import threading
import weakref
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

from wheelset.archive import zipformat as zf
from wheelset.archive.inflate import InflateError, crc32, inflater
from wheelset.archive.parallel import OrderedPool
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import BLOCK, Content, record_hash
from wheelset.wheel.manifest import path_fault

MAX_MEMBERS = 2_000_000
MAX_DIRECTORY_SIZE = 512 << 20
# Linux could not install a longer one, and listing a name's folders costs the square of its length.
MAX_PATH_SIZE = 4096
# Deflate cannot do better than 1032 to 1, so a larger declared size is a lie.
_MAX_RATIO = 1040
# Reading at an offset inflates from the last checkpoint. Each costs about 100 KiB of memory.
_CHECKPOINT_BLOCKS = 8
_KEPT_BLOCKS = 16
_HEAD = 4
_FEED = 128 << 10


class Source(Protocol):
    """Random access to an archive's bytes, wherever they are."""

    size: int

    def read_at(self, offset: int, count: int) -> bytes: ...


class FileSource:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            fault = "is not a file" if path.exists() else "does not exist"
            raise WheelsetError(f"{path} {fault}", "check the path's spelling")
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


class ZipReader:
    def __init__(self, source: Source, label: str) -> None:
        self.source, self.label = source, label
        self.comment = b""
        try:
            count, self.directory_offset, size = self._find_directory()
            self.members = self._read_directory(count, size)
        except struct.error:
            raise self.damaged("its central directory is cut short") from None
        ordered = sorted(self.members, key=lambda member: member.offset)
        starts = [*(member.offset for member in ordered), self.directory_offset]
        # Members that overlap are how a small archive inflates to terabytes.
        self._ends = dict(pairwise(starts))
        if len(self._ends) < len(ordered) or any(
            m.offset + m.packed_size >= self._ends[m.offset] for m in ordered
        ):
            raise self.damaged("its members overlap")

    @classmethod
    def open(cls, path: Path) -> ZipReader:
        return cls(FileSource(path), path.name)

    def damaged(self, reason: str) -> WheelsetError:
        return WheelsetError(f"{self.label} is not a usable zip file: {reason}", "download or build it again")

    def data_offset(self, member: zf.Member) -> int:
        """Where a member's bytes start, once its two headers are seen to agree."""
        name = member.name.encode("utf-8" if member.flags & zf.UTF8_FLAG else "cp437")
        header = self.source.read_at(member.offset, zf.LOCAL.size + len(name))
        if header[:4] != zf.LOCAL_MAGIC or header[zf.LOCAL.size :] != name:
            raise self.damaged(f"the local header of {member.name} is missing or has another name")
        _, _, flags, method, _, crc, packed_size, size, name_size, extra_size = zf.LOCAL.unpack_from(header)
        agrees = flags & zf.DESCRIPTOR_FLAG or (
            crc == member.crc
            and packed_size in (member.packed_size, zf.MAX32)
            and size in (member.size, zf.MAX32)
        )
        start: int = member.offset + zf.LOCAL.size + name_size + extra_size
        if not agrees or method != member.method or name_size != len(name):
            raise self.damaged(f"the two headers of {member.name} disagree")
        if start + member.packed_size > self._ends[member.offset]:
            raise self.damaged(f"{member.name} runs into the next member")
        return start

    def stray_bytes(self) -> int:
        """How many bytes belong to no record. Two readers can disagree about such an archive."""
        stray = min(self._ends, default=self.directory_offset)
        for member in self.members:
            gap = self._ends[member.offset] - self.data_offset(member) - member.packed_size
            if not (member.flags & zf.DESCRIPTOR_FLAG and gap in (12, 16, 20, 24)):
                stray += gap
        return stray

    def _find_directory(self) -> tuple[int, int, int]:
        tail_offset = max(0, self.source.size - zf.MAX16 - zf.END.size - zf.LOCATOR64.size)
        tail = self.source.read_at(tail_offset, self.source.size - tail_offset)
        at = tail.rfind(zf.END_MAGIC, 0, len(tail) - zf.END.size + 4)
        if at < 0:
            raise self.damaged("it has no end record, so it is cut short or is another kind of file")
        _, disk, _, _, count, size, offset, comment_size = zf.END.unpack_from(tail, at)
        self.comment = tail[at + zf.END.size :]
        if len(self.comment) != comment_size:
            raise self.damaged("bytes follow its end record")
        end = tail_offset + at
        if at >= zf.LOCATOR64.size and tail.startswith(zf.LOCATOR64_MAGIC, at - zf.LOCATOR64.size):
            end = min(zf.LOCATOR64.unpack_from(tail, at - zf.LOCATOR64.size)[2], self.source.size)
            magic, _, _, _, disk, _, _, count, size, offset = zf.END64.unpack(
                self.source.read_at(end, zf.END64.size)
            )
            if magic != zf.END64_MAGIC:
                raise self.damaged("its zip64 end record is missing")
        if disk or offset + size != end:
            raise self.damaged("its central directory is not where the end record says")
        if count > MAX_MEMBERS or size > MAX_DIRECTORY_SIZE:
            raise self.damaged(f"it is beyond the limits of {MAX_MEMBERS:,} members and a 512 MiB directory")
        return count, offset, size

    def _read_directory(self, count: int, size: int) -> list[zf.Member]:
        data = self.source.read_at(self.directory_offset, size)
        members: dict[str, zf.Member] = {}
        at = 0
        for _ in range(count):
            member, at = self._read_member(data, at)
            if members.setdefault(member.name, member) is not member:
                raise self.damaged(f"it holds {member.name} twice")
        if at != size:
            raise self.damaged("its central directory does not match its count of members")
        return list(members.values())

    def _read_member(self, data: bytes, at: int) -> tuple[zf.Member, int]:
        fields = zf.CENTRAL.unpack_from(data, at)
        magic, _, _, flags, method, _, crc, packed_size, size, name_size, extra_size, comment_size = fields[
            :12
        ]
        if magic != zf.CENTRAL_MAGIC:
            raise self.damaged("its central directory is damaged")
        if name_size > MAX_PATH_SIZE:
            raise self.damaged(f"the name of a member is longer than {MAX_PATH_SIZE:,} bytes")
        at += zf.CENTRAL.size + name_size
        name = data[at - name_size : at].decode(
            "utf-8" if flags & zf.UTF8_FLAG else "cp437", "surrogateescape"
        )
        member = zf.Member(name, method, crc, packed_size, size, fields[15], fields[14] >> 16, flags)
        if zf.MAX32 in (size, packed_size, member.offset):
            _widen(member, data[at : at + extra_size])
        if fault := path_fault(name.removesuffix("/")) or _member_fault(member):
            raise self.damaged(f"{name!r} {fault}")
        return member, at + extra_size + comment_size


def _widen(member: zf.Member, extra: bytes) -> None:
    while extra:
        kind, size = struct.unpack_from("<HH", extra)
        body, extra = extra[4 : 4 + size], extra[4 + size :]
        for field in ("size", "packed_size", "offset") if kind == 1 else ():
            if getattr(member, field) == zf.MAX32:
                setattr(member, field, struct.unpack_from("<Q", body)[0])
                body = body[8:]


def _member_fault(member: zf.Member) -> str | None:
    if member.flags & zf.ENCRYPTED_FLAG:
        return "is encrypted"
    if member.method not in (zf.STORED, zf.DEFLATED):
        return f"uses compression method {member.method}, and wheels may only be stored or deflated"
    if stat.S_ISLNK(member.mode):
        return "is a symbolic link"
    if member.size > member.packed_size * _MAX_RATIO or (
        member.method == zf.STORED and member.size != member.packed_size
    ):
        return "declares an impossible size"
    return None


class Zipped(Content):
    """A member of an archive. `recorded` is its hash in the wheel's RECORD, which a raw copy carries over."""

    __slots__ = ("_checkpoints", "_kept", "archive", "member", "recorded", "verified")

    def __init__(self, archive: ZipReader, member: zf.Member, recorded: str | None = None) -> None:
        self.archive, self.member, self.recorded, self.size = archive, member, recorded, member.size
        self.verified = False
        self._checkpoints: dict[int, tuple[Any, int]] = {}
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
        """Inflate the member, and compare it with its checksum and with RECORD. `keep` serves `read_at` by the same pass."""
        if self.verified:
            return
        if keep:
            self._keep_if_small()
        hasher = hashlib.sha256()
        if self.size > _KEPT_BLOCKS * BLOCK:
            # One stream cannot be inflated on several threads, but it can be hashed on another.
            with OrderedPool(1) as pool:
                for block in self.blocks():
                    pool.submit(partial(hasher.update, block), lambda _: None, len(block))
        else:
            for block in self._kept.values() or self.blocks():
                hasher.update(block)
        actual = record_hash(hasher.digest())
        if self.recorded not in (None, actual):
            raise WheelsetError(
                f"{self.archive.label}: {self.member.name} does not match its hash in RECORD",
                "the wheel was changed after it was built; build it again",
            )
        self.recorded, self.verified = actual, True

    def read_at(self, offset: int, count: int) -> bytes:
        count = max(0, min(count, self.size - offset))
        if not count:
            return b""
        if offset + count <= _HEAD and not self._kept:
            return next(self._blocks_from(0, offset + count))[offset:]
        self._keep_if_small()
        wanted = range(offset // BLOCK, (offset + count - 1) // BLOCK + 1)
        if not all(index in self._kept for index in wanted):
            start = max((index for index in self._checkpoints if index <= wanted[0]), default=0)
            start = wanted[0] if self.member.method == zf.STORED else start
            if len(self._kept) > _KEPT_BLOCKS:
                self._kept = {}
            blocks = zip(range(start, wanted.stop), self._blocks_from(start), strict=False)
            self._kept.update(pair for pair in blocks if pair[0] > wanted[0] - _CHECKPOINT_BLOCKS)
        data = self._kept[wanted[0]] if len(wanted) == 1 else b"".join(self._kept[index] for index in wanted)
        return data[offset % BLOCK : offset % BLOCK + count]

    def _keep_if_small(self) -> None:
        if self.size <= _KEPT_BLOCKS * BLOCK and not self._kept:
            self._kept = dict(enumerate(self.blocks()))

    def release(self) -> None:
        self._kept = {}

    def _blocks_from(self, index: int, step: int = BLOCK) -> Iterator[bytes]:
        source, start = self.archive.source, self.archive.data_offset(self.member)
        if self.member.method == zf.STORED:
            for done in range(index * BLOCK, self.size, step):
                yield source.read_at(start + done, min(step, self.size - done))
            return
        state, position = self._checkpoints.get(index, (None, start))
        stream = _Inflation(
            self, state.copy() if state else inflater(), position, start + self.member.packed_size
        )
        for done in range(index * BLOCK, self.size, step):
            if done and done % (_CHECKPOINT_BLOCKS * BLOCK) == 0 and done // BLOCK not in self._checkpoints:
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
        self._content, self._state, self._position, self._end = content, state, position, end
        self._pending = b""

    def take(self, count: int) -> bytes:
        pieces, archive = [], self._content.archive
        while count and not self._state.eof:
            if not self._pending and self._position < self._end:
                self._pending = archive.source.read_at(self._position, min(_FEED, self._end - self._position))
                self._position += len(self._pending)
            fed = bool(self._pending)
            try:
                piece = self._state.decompress(self._pending, count)
            except InflateError:
                raise archive.damaged(
                    f"the compressed data of {self._content.member.name} is corrupt"
                ) from None
            self._pending = self._state.unconsumed_tail
            if not piece and not fed:
                break
            pieces.append(piece)
            count -= len(piece)
        return b"".join(pieces)

    def checkpoint(self) -> tuple[Any, int]:
        return self._state.copy(), self._position - len(self._pending)

    def ended_cleanly(self) -> bool:
        if self._content.member.packed_size == 0:
            return True
        return bool(self._state.eof) and not self._state.unused_data and self._position == self._end
