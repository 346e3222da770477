"""A file that is written on a thread of its own."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from wheelset.archive.parallel import side_thread
from wheelset.archive.reader import FileSource, ZipReader
from wheelset.wheel.content import BLOCK


class Sink:
    """Queues writes in order, so that the caller prepares the next while the kernel takes the last.

    A write that fails raises from a later call, or at the end of the `with` block.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._thread = side_thread()
        self.position = file.tell()
        """Where the next bytes will lie."""

    def __enter__(self) -> Sink:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._thread.__exit__(kind)

    def append(self, data: bytes) -> None:
        self._thread.start(partial(self._file.write, data), len(data))
        self.position += len(data)

    def append_from(self, archive: ZipReader, start: int, size: int) -> None:
        """Append a span of another archive."""
        self._thread.start(partial(self._copy, archive, start, size), 0)
        self.position += size

    def overwrite(self, offset: int, data: bytes) -> None:
        self._thread.start(partial(self._overwrite, offset, data), len(data))

    def truncate(self, size: int) -> None:
        self._thread.drain()
        self._file.seek(size)
        self._file.truncate()
        self.position = size

    def _overwrite(self, offset: int, data: bytes) -> None:
        end = self._file.tell()
        self._file.seek(offset)
        self._file.write(data)
        self._file.seek(end)

    def _copy(self, archive: ZipReader, start: int, size: int) -> None:
        source = archive.source
        copied = 0
        if isinstance(source, FileSource):
            copied = self._copy_in_kernel(source, start, size)
        for done in range(copied, size, BLOCK):
            wanted = min(BLOCK, size - done)
            block = source.read_at(start + done, wanted)
            if self._file.write(block) != wanted:
                raise archive.damaged("it changed while it was being read")

    def _copy_in_kernel(self, source: FileSource, start: int, size: int) -> int:
        """How many bytes were copied; the caller copies the rest, and meets any real fault itself."""
        if not hasattr(os, "copy_file_range"):
            return 0
        self._file.flush()
        position = self._file.tell()
        done = 0
        with suppress(OSError):
            target = self._file.fileno()
            while done < size:
                count = os.copy_file_range(source.handle, target, size - done, start + done, position + done)
                if not count:
                    break
                done += count
        self._file.seek(position + done)
        return done
