"""Reads a PE file by the addresses that its sections have once it is loaded."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelset.binary.model import MAX_NAME_SIZE, Malformed, Window

_PAGE_SIZE = 256 << 10
_MAX_CACHED_PAGES = 256
# Tables may point at each other's entries, so a small file could otherwise take hours. An export table holds 65,535.
_MAX_READS = 1 << 20
_BYTES_PER_READ = 64


class Section(NamedTuple):
    name: str
    size_in_memory: int
    address: int
    size: int
    """In the file, which pads it."""
    offset: int
    flags: int


class NameBlock(NamedTuple):
    """A stretch of the file, and the offsets of the names in it."""

    data: bytes
    offsets: Sequence[int]


class Memory:
    def __init__(self, window: Window, sections: list[Section]) -> None:
        self._window = window
        self._sections = sections
        self._pages: dict[int, bytes] = {}
        self._reads = 0

    def number(self, address: int, size: int = 4) -> int:
        page, start, end = self._locate(address, size)
        if end - start < size:
            raise Malformed("one of its tables runs past its section")
        return int.from_bytes(page[start:end], "little")

    def addresses(self, address: int, count: int) -> tuple[int, ...]:
        """The entries of a table of addresses."""
        if not count:
            return ()
        return struct.unpack(f"<{count}I", self.read(address, 4 * count))

    def text(self, address: int) -> str:
        return self._name(address).decode(errors="surrogateescape")

    def name_blocks(self, addresses: Iterable[int]) -> list[NameBlock]:
        """The names at these addresses, not yet decoded, as one block for each section that holds some."""
        blocks = []
        remaining = sorted(addresses)
        while remaining:
            first = remaining[0]
            section = self._section_of(first)
            section_end = section.address + section.size
            offsets = [address - first for address in remaining if address < section_end]
            size = offsets[-1] + len(self._name(first + offsets[-1])) + 1
            blocks.append(NameBlock(self.read(first, size), offsets))
            remaining = remaining[len(offsets) :]
        return blocks

    def offset_of(self, address: int) -> int:
        section = self._section_of(address)
        return section.offset + address - section.address

    def _name(self, address: int) -> bytes:
        page, start, limit = self._locate(address, MAX_NAME_SIZE)
        end = page.find(b"\0", start, limit)
        if end < 0:
            raise Malformed("one of its names has no end")
        self._count_read(end - start)
        return page[start:end]

    def read(self, address: int, size: int) -> bytes:
        self._count_read(size)
        section = self._section_of(address)
        within = address - section.address
        if within + size > section.size:
            raise Malformed("one of its tables runs past its section")
        return self._window.read(section.offset + within, size)

    def _locate(self, address: int, size: int) -> tuple[bytes, int, int]:
        """A page, and the range in it. The range is shorter than `size` at the end of a section."""
        self._count_read(0)
        section = self._section_of(address)
        within = address - section.address
        page_index, start = divmod(section.offset + within, _PAGE_SIZE)
        return self._page(page_index), start, start + min(size, section.size - within)

    def _count_read(self, size: int) -> None:
        self._reads += 1 + size // _BYTES_PER_READ
        if self._reads > _MAX_READS:
            raise Malformed("its tables have no end")

    def _section_of(self, address: int) -> Section:
        for section in self._sections:
            if 0 <= address - section.address < section.size:
                return section
        raise Malformed("one of its tables lies outside the file")

    def _page(self, index: int) -> bytes:
        """Pages overlap by the longest name, so that no read spans two."""
        if index not in self._pages:
            if len(self._pages) > _MAX_CACHED_PAGES:
                self._pages.clear()
            start = index * _PAGE_SIZE
            size = min(_PAGE_SIZE + MAX_NAME_SIZE, self._window.size - start)
            self._pages[index] = self._window.read(start, size)
        return self._pages[index]
