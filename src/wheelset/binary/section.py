"""Reading a large section of a binary in small pieces."""

from __future__ import annotations

import struct
from typing import Any

from wheelset.binary.model import Malformed, Window
from wheelset.wheel.content import BLOCK, Content

# The largest CUDA libraries hold some tens of thousands.
MAX_IMAGES = 1_000_000
# A member of an archive can be entered cheaply only at multiples of this.
_CHUNK = 8 * BLOCK


class Section:
    """Serves small reads, mostly forwards, from a section that may be gigabytes inside a deflate stream."""

    def __init__(self, content: Content, offset: int, size: int) -> None:
        self.size = size
        self._content = content
        self._file = Window(content)
        self.offset = offset
        self._buffer = b""
        self._buffer_start = 0
        self._reads = 0

    def read(self, position: int, count: int) -> bytes:
        """Read `count` bytes, or fewer at the section's end."""
        self._reads += 1
        if self._reads > 4 * MAX_IMAGES or position > self.size:
            raise Malformed("it has no end")
        start = self.offset + position
        end = self.offset + min(position + count, self.size)
        if start < self._buffer_start or end > self._buffer_start + len(self._buffer):
            chunk_end = end + -end % _CHUNK
            stop = min(chunk_end, self.offset + self.size)
            self._buffer = self._file.read(start, stop - start)
            self._buffer_start = start
        return self._buffer[start - self._buffer_start : end - self._buffer_start]

    def release(self) -> None:
        """Drop what was kept to make reading fast."""
        self._buffer = b""
        self._content.release()

    def unpack(self, layout: str, position: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(position, struct.calcsize(layout)))

    def skip_padding(self, position: int) -> int:
        """The position of the next byte that is not zero, or of the section's end."""
        while position < self.size:
            block = self.read(position, 4096)
            if rest := block.lstrip(b"\0"):
                return position + len(block) - len(rest)
            position += len(block)
        return position
