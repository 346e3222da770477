"""Where an entry's bytes come from."""

from __future__ import annotations

import base64
import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelset.host.errors import WheelsetError

BLOCK = 1 << 20
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def record_hash(digest: bytes) -> str:
    """A SHA-256 digest as RECORD spells it."""
    return "sha256=" + base64.urlsafe_b64encode(digest).rstrip(b"=").decode()


class Content(ABC):
    """Bytes of a known size, which are read only when they are asked for."""

    __slots__ = ("size",)

    size: int

    @abstractmethod
    def blocks(self) -> Iterator[bytes]:
        """Every byte, in blocks of exactly BLOCK bytes but for the last."""

    @abstractmethod
    def read_at(self, offset: int, count: int) -> bytes:
        """`count` bytes from `offset`, or fewer if the content ends first."""

    def read(self) -> bytes:
        return b"".join(self.blocks())

    def sha256(self) -> bytes:
        hasher = hashlib.sha256()
        for block in self.blocks():
            hasher.update(block)
        return hasher.digest()

    def digest(self) -> str:
        return record_hash(self.sha256())

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(self.blocks())

    def release(self) -> None:  # noqa: B027
        """Drop whatever was kept to make `read_at` fast."""


class Generated(Content):
    """Bytes held in memory."""

    __slots__ = ("data",)

    def __init__(self, data: bytes | str) -> None:
        if isinstance(data, str):
            data = data.encode()
        self.data = data
        self.size = len(data)

    def blocks(self) -> Iterator[bytes]:
        for start in range(0, self.size, BLOCK):
            yield self.data[start : start + BLOCK]

    def read_at(self, offset: int, count: int) -> bytes:
        return self.data[offset : offset + count]


class OnDisk(Content):
    """A file as it was when it was listed. Reading it after it has changed is an error."""

    __slots__ = ("path", "stat")

    def __init__(self, path: str | Path, stat: os.stat_result | None = None) -> None:
        self.path = os.fspath(path)
        self.stat = stat or os.stat(path)
        self.size = self.stat.st_size

    def read(self) -> bytes:
        if self.size > 64 * BLOCK:
            return super().read()
        return read_unchanged(self.path, self.size, self.stat.st_mtime_ns)

    def blocks(self) -> Iterator[bytes]:
        with open(self.path, "rb") as file:
            total = 0
            # A file that keeps growing must not be read for ever.
            while total <= self.size:
                block = file.read(BLOCK)
                if not block:
                    break
                total += len(block)
                yield block
            _check_unchanged(self.path, file.fileno(), total, self.size, self.stat.st_mtime_ns)

    def read_at(self, offset: int, count: int) -> bytes:
        pieces = []
        handle = os.open(self.path, _READ)
        try:
            os.lseek(handle, offset, os.SEEK_SET)
            while count and (piece := os.read(handle, count)):
                pieces.append(piece)
                count -= len(piece)
        finally:
            os.close(handle)
        return b"".join(pieces)


def read_unchanged(path: str, size: int, mtime_ns: int) -> bytes:
    """A small file, which must still have this size and date. It takes half the time of a buffered file object."""
    handle = os.open(path, _READ)
    try:
        data = os.read(handle, size + 1)
        _check_unchanged(path, handle, len(data), size, mtime_ns)
    finally:
        os.close(handle)
    return data


def _check_unchanged(path: str, handle: int, bytes_read: int, size: int, mtime_ns: int) -> None:
    if bytes_read != size or os.fstat(handle).st_mtime_ns != mtime_ns:
        raise WheelsetError(
            f"{path} changed while it was being packed", "build again once nothing writes to it"
        )


class Overlaid(Content):
    """Other content with a few bytes replaced, so that a huge library is edited without being copied."""

    __slots__ = ("base", "patches")

    def __init__(self, base: Content, patches: Sequence[tuple[int, bytes]]) -> None:
        self.base = base
        self.patches = patches
        self.size = base.size

    def blocks(self) -> Iterator[bytes]:
        for index, block in enumerate(self.base.blocks()):
            yield self._apply(index * BLOCK, block)

    def read_at(self, offset: int, count: int) -> bytes:
        return self._apply(offset, self.base.read_at(offset, count))

    def release(self) -> None:
        self.base.release()

    def _apply(self, offset: int, block: bytes) -> bytes:
        for position, patch in self.patches:
            start = max(position, offset)
            end = min(position + len(patch), offset + len(block))
            if start < end:
                overlap = patch[start - position : end - position]
                block = block[: start - offset] + overlap + block[end - offset :]
        return block


def same_bytes(first: Content, second: Content) -> bool:
    if first.size != second.size:
        return False
    pairs = zip(first.blocks(), second.blocks(), strict=True)
    return all(left == right for left, right in pairs)
