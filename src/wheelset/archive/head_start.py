"""Compressing large files on idle cores, while the calling thread still lists files and reads binaries.

Nobody knows yet which of them will be edited or left out. So each result is filed under the SHA-256 of what went in,
and the writer still reads every file itself. A wrong guess costs time and nothing else.
"""

from __future__ import annotations

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from wheelset.archive.codecs import WHOLE_FILE_LIMIT, Compressor
from wheelset.archive.inflate import WINDOW
from wheelset.archive.parallel import prompt_switching
from wheelset.wheel.content import Content, OnDisk

# The time for a smaller file goes mostly to Python, of which only one thread can run at once.
_SMALLEST_FILE = 128 << 10
# What one thread writes while 12,000 files are listed and their binaries checked.
_BYTES_PER_THREAD = 20 << 20
_MOST_BYTES = 256 << 20


class HeadStart:
    """It starts no thread until it is offered a large file."""

    def __init__(self, compressor: Compressor, threads: int) -> None:
        self._compressor = compressor
        self._pool = ThreadPoolExecutor(threads)
        self._running = ExitStack()
        self._offered: set[str] = set()
        self._room = min(threads * _BYTES_PER_THREAD, _MOST_BYTES)
        self._samples: set[int] = set()
        self._results: dict[bytes, bytes] = {}

    def offer(self, content: Content) -> None:
        """Start on a file that will probably be packed."""
        if content.size < _SMALLEST_FILE or not isinstance(content, OnDisk) or content.path in self._offered:
            return
        if not self._offered:
            self._running.enter_context(prompt_switching())
        self._offered.add(content.path)
        if content.size <= WHOLE_FILE_LIMIT:
            self._pool.submit(self._compress_whole, content)
            return
        for offset in range(0, content.size, self._compressor.chunk_size):
            self._pool.submit(self._compress_chunk, content, offset)

    def hand_over(self) -> Compressor:
        """A compressor that gives the same bytes as ever, and some of them at once."""
        self._running.close()
        return _Prepared(self._compressor.whole, self._compressor.streaming, self)

    def close(self) -> None:
        self._running.close()
        self._pool.shutdown(cancel_futures=True)
        self._results.clear()

    def take(self, data: bytes, before: bytes | None) -> bytes | None:
        """The result for exactly this input, if it is ready. `before` is None for a whole file."""
        # The writer's own threads have work now, so nothing more is started here.
        self._pool.shutdown(wait=False, cancel_futures=True)
        if len(data) < _SMALLEST_FILE or not self._results or _sample(data) not in self._samples:
            return None
        return self._results.pop(_key(data, before), None)

    def _compress_whole(self, content: OnDisk) -> None:
        if data := self._read(content, 0, content.size):
            self._keep(data, None, self._compressor.compress(data))

    def _compress_chunk(self, content: OnDisk, offset: int) -> None:
        if data := self._read(content, offset, self._compressor.chunk_size):
            window = min(offset, WINDOW)
            before = self._read(content, offset - window, window)
            self._keep(data, before, self._compressor.compress_chunk(data, before))

    def _read(self, content: OnDisk, offset: int, count: int) -> bytes:
        """Nothing once memory is full, or if there is a fault, which the writer will meet and report."""
        if self._room > 0:
            with suppress(OSError):
                return content.read_at(offset, count)
        return b""

    def _keep(self, data: bytes, before: bytes | None, packed: bytes | None) -> None:
        if packed is not None:
            self._room -= len(packed)
            self._samples.add(_sample(data))
            self._results[_key(data, before)] = packed


@dataclass(frozen=True)
class _Prepared(Compressor):
    head_start: HeadStart

    def compress(self, data: bytes) -> bytes | None:
        return self.head_start.take(data, None) or super().compress(data)

    def compress_chunk(self, data: bytes, before: bytes) -> bytes:
        return self.head_start.take(data, before) or super().compress_chunk(data, before)


def _sample(data: bytes) -> int:
    """Tells most inputs apart, and so spares hashing those that have no result."""
    return hash(data[::4096])


def _key(data: bytes, before: bytes | None) -> bytes:
    digest = hashlib.sha256(data).digest()
    if before is None:
        return digest
    return digest + hashlib.sha256(before).digest()
