"""The structure of an ELF file of either width and byte order: header, segments, sections and dynamic entries."""

from __future__ import annotations

import struct
from functools import cached_property
from typing import NamedTuple

from wheelset.binary import magic
from wheelset.binary.model import Malformed, Strings, Window
from wheelset.wheel.content import Content

ET_EXEC = 2
ET_DYN = 3

EM_X86_64 = 62

PT_NULL = 0
PT_LOAD = 1
PT_DYNAMIC = 2
PT_INTERP = 3
PT_NOTE = 4
PT_GNU_STACK = 0x6474E551

PF_X = 1
PF_W = 2
PF_R = 4

SHT_NOBITS = 8
SHT_DYNSYM = 11

DT_NULL = 0
DT_NEEDED = 1
DT_HASH = 4
DT_STRTAB = 5
DT_SYMTAB = 6
DT_STRSZ = 10
DT_SONAME = 14
DT_RPATH = 15
DT_RUNPATH = 29
DT_GNU_HASH = 0x6FFFFEF5
DT_VERSYM = 0x6FFFFFF0
DT_FLAGS_1 = 0x6FFFFFFB
DT_VERDEF = 0x6FFFFFFC
DT_VERNEED = 0x6FFFFFFE

DF_1_PIE = 0x08000000

RUN_PATH_TAGS = (DT_RPATH, DT_RUNPATH)
# The most records that are read from a table whose end is marked and not counted.
MAX_RECORDS = 65536

_IDENT_SIZE = 16
_WORD_SIZES = {1: 4, 2: 8}
_BYTE_ORDERS = {1: "<", 2: ">"}


class Header(NamedTuple):
    type: int
    machine: int
    segments_offset: int
    sections_offset: int
    segment_size: int
    segment_count: int
    section_count: int
    names_index: int
    """The section that holds the sections' names."""


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int
    """In the file, which may be less than in memory."""
    align: int


class Section(NamedTuple):
    name: str
    type: int
    offset: int
    size: int


class DynamicEntry(NamedTuple):
    tag: int
    value: int


class Elf:
    """An ELF file. Each table is read on first use."""

    def __init__(self, content: Content) -> None:
        self.window = Window(content)
        elf_class, encoding = self.window.read(len(magic.ELF), 2)
        if elf_class not in _WORD_SIZES or encoding not in _BYTE_ORDERS:
            raise Malformed("its header names no known word size and byte order")
        self.word_size = _WORD_SIZES[elf_class]
        self.is_64_bit = self.word_size == 8
        self.byte_order = _BYTE_ORDERS[encoding]
        header_layout = self.layout(bits32="HH8xII6xHH2xHH", bits64="HH12xQQ6xHH2xHH")
        self.header = Header(*self.window.unpack(header_layout, _IDENT_SIZE))
        self.dynamic_layout = self.layout(bits32="iI", bits64="qQ")

    def layout(self, *, bits32: str, bits64: str) -> str:
        """The struct format for this file's width and byte order."""
        if self.is_64_bit:
            return self.byte_order + bits64
        return self.byte_order + bits32

    def unpack(self, fields: str, offset: int) -> tuple[int, ...]:
        """Read a record that is the same in both widths."""
        return self.window.unpack(self.byte_order + fields, offset)

    @cached_property
    def segments(self) -> list[Segment]:
        header = self.header
        layout = self.layout(bits32="III4xI4xII", bits64="IIQQ8xQ8xQ")
        if header.segment_count and header.segment_size != struct.calcsize(layout):
            raise Malformed("its program headers have the wrong size")
        rows = self.window.table(layout, header.segments_offset, header.segment_count)
        if self.is_64_bit:
            return [Segment(*row) for row in rows]
        # A 32-bit program header has its flags near the end.
        return [
            Segment(kind, flags, offset, address, size, align)
            for kind, offset, address, size, flags, align in rows
        ]

    def segments_of(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == kind]

    @cached_property
    def sections(self) -> list[Section]:
        """Empty if the section headers were stripped, which a loader does not mind."""
        header = self.header
        if not header.sections_offset:
            return []
        layout = self.layout(bits32="II8xII16x", bits64="II16xQQ24x")
        rows = self.window.table(layout, header.sections_offset, header.section_count)
        if not 0 < header.names_index < len(rows):
            return [Section("", kind, offset, size) for _, kind, offset, size in rows]
        _, _, names_offset, names_size = rows[header.names_index]
        names = Strings(self.window.read(names_offset, names_size))
        return [Section(names[name], kind, offset, size) for name, kind, offset, size in rows]

    @cached_property
    def dynamic_segment(self) -> Segment | None:
        return next(iter(self.segments_of(PT_DYNAMIC)), None)

    @cached_property
    def dynamic(self) -> list[DynamicEntry]:
        """The dynamic entries, up to the DT_NULL that ends them."""
        segment = self.dynamic_segment
        if segment is None:
            return []
        count = min(segment.size // struct.calcsize(self.dynamic_layout), MAX_RECORDS)
        entries = []
        for tag, value in self.window.table(self.dynamic_layout, segment.offset, count):
            if tag == DT_NULL:
                break
            entries.append(DynamicEntry(tag, value))
        return entries

    @cached_property
    def tags(self) -> dict[int, int]:
        """The last value of each dynamic tag."""
        return dict(self.dynamic)

    def values_of(self, *tags: int) -> list[int]:
        """The value of every dynamic entry that has one of these tags, in the file's order."""
        return [entry.value for entry in self.dynamic if entry.tag in tags]

    @cached_property
    def strings(self) -> Strings:
        """The dynamic string table."""
        if DT_STRTAB not in self.tags:
            return Strings(b"")
        size = self.tags.get(DT_STRSZ, 0)
        return Strings(self.window.read(self.offset_of(DT_STRTAB), size))

    def text(self, tag: int) -> str | None:
        """The string that a dynamic tag names, if the file has the tag."""
        if tag not in self.tags:
            return None
        return self.strings[self.tags[tag]]

    def offset_of(self, tag: int) -> int:
        """The file offset of the table whose address a dynamic tag holds."""
        address = self.tags[tag]
        for segment in self.segments:
            within = address - segment.address
            if segment.type == PT_LOAD and 0 <= within < segment.size:
                return segment.offset + within
        raise Malformed("its dynamic section points outside the file")
