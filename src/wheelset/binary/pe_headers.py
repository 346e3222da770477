"""The headers of a PE file: its sections, and where its tables are."""

from __future__ import annotations

from typing import NamedTuple

from wheelset.binary.model import Malformed, Window
from wheelset.binary.pe_memory import Memory, Section

# Indexes in the list of data directories.
EXPORTS = 0
IMPORTS = 1
CERTIFICATES = 4
DEBUG = 6
LOAD_CONFIGURATION = 10
DELAYED_IMPORTS = 13
DOTNET = 14
_MAX_DIRECTORIES = 16

_SIGNATURE = b"PE\0\0"
_DOS_HEADER_SIZE = 64
_FILE_HEADER_SIZE = 20
_DIRECTORY_SIZE = 8
_SECTION_HEADER_SIZE = 40
# Offsets of fields in the file header, the optional header and a section's header.
_SYMBOL_TABLE = 8
_CHECKSUM = 64
_SECTION_FLAGS = 36

# Windows itself has long refused more than 96.
_MAX_SECTIONS = 256


class Directory(NamedTuple):
    address: int
    size: int


class _FileHeader(NamedTuple):
    machine: int
    section_count: int
    symbol_table: int
    symbol_count: int
    optional_header_size: int
    flags: int


class _Format(NamedTuple):
    """What differs between PE32 and PE32+."""

    word_size: int
    directory_count_offset: int
    """In the optional header. The directories follow their count."""


# By the first field of the optional header.
_FORMATS = {0x10B: _Format(4, 92), 0x20B: _Format(8, 108)}


def find_file_header(window: Window) -> int | None:
    """The offset of the header that follows the PE signature, if there is a signature."""
    if window.size < _DOS_HEADER_SIZE:
        return None
    (signature_offset,) = window.unpack("<60xI", 0)
    header_offset: int = signature_offset + len(_SIGNATURE)
    if header_offset > window.size:
        return None
    if window.read(signature_offset, len(_SIGNATURE)) != _SIGNATURE:
        return None
    return header_offset


class Headers:
    def __init__(self, window: Window) -> None:
        file_header = find_file_header(window)
        if file_header is None:
            raise Malformed("it has no PE signature")
        self.file = _FileHeader(*window.unpack("<HH4xIIHH", file_header))
        optional_header = file_header + _FILE_HEADER_SIZE
        magic, major, minor = window.unpack("<HBB", optional_header)
        if magic not in _FORMATS:
            raise Malformed("its optional header is of no known kind")
        self.word_size = _FORMATS[magic].word_size
        self.linker_version: tuple[int, int] = (major, minor)
        self._directory_count = optional_header + _FORMATS[magic].directory_count_offset
        self.directories = _read_directories(window, self._directory_count)
        self._section_table = optional_header + self.file.optional_header_size
        self.sections = _read_sections(window, self._section_table, self.file.section_count)
        self.memory = Memory(window, self.sections)
        self.symbol_table_field = file_header + _SYMBOL_TABLE
        self.checksum_field = optional_header + _CHECKSUM

    def directory_field(self, index: int) -> int:
        return self._directory_count + 4 + index * _DIRECTORY_SIZE

    def section_flags_field(self, index: int) -> int:
        return self._section_table + index * _SECTION_HEADER_SIZE + _SECTION_FLAGS


def _read_directories(window: Window, count_offset: int) -> dict[int, Directory]:
    """The data directories that the file has, by their indexes."""
    (count,) = window.unpack("<I", count_offset)
    rows = window.table("<II", count_offset + 4, min(count, _MAX_DIRECTORIES))
    return {index: Directory(address, size) for index, (address, size) in enumerate(rows) if address}


def _read_sections(window: Window, offset: int, count: int) -> list[Section]:
    sections = []
    for name, *numbers in window.table("<8sIIII12xI", offset, count)[:_MAX_SECTIONS]:
        section = Section(name.rstrip(b"\0").decode(errors="replace"), *numbers)
        if section.offset and section.offset + section.size > window.size:
            raise Malformed("it is truncated")
        sections.append(section)
    return sections
