"""Reads the imports and exports of Windows' DLLs and programs."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from wheelset.binary.model import INIT_PREFIXES, Binary, Malformed, Window, module_of
from wheelset.wheel.content import Content

MAGIC = b"MZ"
_SIGNATURE = b"PE\0\0"
_DOS_HEADER_SIZE = 64
_FILE_HEADER_SIZE = 20

_MACHINES = {0x8664: "x86_64", 0xAA64: "aarch64", 0x14C: "i686", 0x1C4: "armv7l"}
_IMAGE_FILE_DLL = 0x2000
_DOTNET_BYTECODE_ONLY = 1

# Indexes in the list of data directories.
_EXPORTS = 0
_IMPORTS = 1
_DELAYED_IMPORTS = 13
_DOTNET = 14
_MAX_DIRECTORIES = 16

# Offsets of fields in the tables that those directories point at.
_EXPORT_NAME_COUNT = 24
_EXPORT_NAMES = 32
_IMPORT_LOOKUP_TABLE = 0
_IMPORT_NAME = 12
_IMPORT_ADDRESS_TABLE = 16
_DELAYED_NAME = 4
_DELAYED_LOOKUP_TABLE = 16
_DOTNET_FLAGS = 16

_IMPORT_ENTRY_SIZE = 20
_DELAYED_ENTRY_SIZE = 32
_ADDRESS_SIZE = 4
_HINT_SIZE = 2

_PYTHON_DLL_PREFIXES = ("python", "libpython", "libpypy")
_PAGE_SIZE = 64 << 10
_MAX_CACHED_PAGES = 1024
# Windows itself has long refused more than 96.
_MAX_SECTIONS = 256
# The linker cuts a name at 4,096 characters.
_MAX_NAME_SIZE = 4097
# Tables may point at each other's entries, so a small file could otherwise take hours. An export table holds 65,535.
_MAX_READS = 1 << 19
_NAME_BYTES_PER_READ = 64


class _FileHeader(NamedTuple):
    machine: int
    section_count: int
    symbol_count: int
    optional_header_size: int
    flags: int


class _Section(NamedTuple):
    address: int
    size: int
    offset: int


class _Format(NamedTuple):
    """What differs between PE32 and PE32+."""

    word_size: int
    directory_count_offset: int
    """In the optional header. The directories follow their count."""


# By the first field of the optional header.
_FORMATS = {0x10B: _Format(4, 92), 0x20B: _Format(8, 108)}


def read_pe(content: Content) -> Binary | None:
    """Describe a PE file. None for DOS programs, .NET assemblies, and text that happens to start with "MZ"."""
    window = Window(content)
    header_offset = _find_file_header(window)
    if header_offset is None:
        return None
    return _Image(window, header_offset).describe()


def has_symbol_table(content: Content) -> bool:
    """Whether a PE file has COFF symbols, as MinGW's linker writes them."""
    window = Window(content)
    header_offset = _find_file_header(window)
    if header_offset is None:
        return False
    return _read_file_header(window, header_offset).symbol_count > 0


def _find_file_header(window: Window) -> int | None:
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


def _read_file_header(window: Window, offset: int) -> _FileHeader:
    return _FileHeader(*window.unpack("<HH8xIHH", offset))


class _Image:
    """A PE file's headers, and the tables that they point at."""

    def __init__(self, window: Window, header_offset: int) -> None:
        self._header = _read_file_header(window, header_offset)
        optional_header = header_offset + _FILE_HEADER_SIZE
        (magic,) = window.unpack("<H", optional_header)
        if magic not in _FORMATS:
            raise Malformed("its optional header is of no known kind")
        self._format = _FORMATS[magic]
        self._directories = _read_directories(window, optional_header + self._format.directory_count_offset)
        sections_offset = optional_header + self._header.optional_header_size
        self._memory = _Memory(window, _read_sections(window, sections_offset, self._header.section_count))

    def describe(self) -> Binary | None:
        if self._is_only_bytecode():
            return None
        direct = dict(self._direct_dependencies())
        delayed = dict(self._delayed_dependencies())
        lookup_tables = direct | delayed
        imports: set[str] = set()
        for library, lookup_table in lookup_tables.items():
            # Only Python's symbols decide anything, and a library may import a hundred thousand others.
            if library.lower().startswith(_PYTHON_DLL_PREFIXES):
                imports.update(self._imported_names(lookup_table))
        machine = self._header.machine
        return Binary(
            "pe",
            (_MACHINES.get(machine, f"machine {machine:#x}"),),
            is_program=not self._header.flags & _IMAGE_FILE_DLL,
            needed=tuple(lookup_tables),
            weak=frozenset(delayed.keys() - direct.keys()),
            imports=frozenset(imports),
            modules=tuple(dict.fromkeys(self._modules())),
        )

    def _is_only_bytecode(self) -> bool:
        if _DOTNET not in self._directories:
            return False
        flags = self._memory.number(self._directories[_DOTNET] + _DOTNET_FLAGS)
        return bool(flags & _DOTNET_BYTECODE_ONLY)

    def _direct_dependencies(self) -> Iterator[tuple[str, int]]:
        """The name of each DLL that loads with this file, and the address of its lookup table."""
        if _IMPORTS not in self._directories:
            return
        memory = self._memory
        for entry in itertools.count(self._directories[_IMPORTS], _IMPORT_ENTRY_SIZE):
            name_address = memory.number(entry + _IMPORT_NAME)
            if not name_address:
                return
            lookup_table = memory.number(entry + _IMPORT_LOOKUP_TABLE)
            name = memory.text(name_address)
            # Some linkers write only the address table, which has the same entries until the file is loaded.
            yield name, lookup_table or memory.number(entry + _IMPORT_ADDRESS_TABLE)

    def _delayed_dependencies(self) -> Iterator[tuple[str, int]]:
        """The name of each DLL that loads on first use, and the address of its lookup table."""
        if _DELAYED_IMPORTS not in self._directories:
            return
        memory = self._memory
        for entry in itertools.count(self._directories[_DELAYED_IMPORTS], _DELAYED_ENTRY_SIZE):
            name_address = memory.number(entry + _DELAYED_NAME)
            if not name_address:
                return
            yield memory.text(name_address), memory.number(entry + _DELAYED_LOOKUP_TABLE)

    def _imported_names(self, lookup_table: int) -> Iterator[str]:
        word_size = self._format.word_size
        by_ordinal = 1 << (word_size * 8 - 1)
        for entry in itertools.count(lookup_table, word_size):
            value = self._memory.number(entry, word_size)
            if not value:
                return
            if not value & by_ordinal:
                yield self._memory.text(value + _HINT_SIZE)

    def _modules(self) -> Iterator[str]:
        if _EXPORTS not in self._directories:
            return
        memory = self._memory
        count = memory.number(self._directories[_EXPORTS] + _EXPORT_NAME_COUNT)
        names = memory.number(self._directories[_EXPORTS] + _EXPORT_NAMES)

        def export_name(index: int) -> str:
            return memory.text(memory.number(names + index * _ADDRESS_SIZE))

        # Exports are sorted by name, because Windows does a binary search too.
        first = bisect_left(range(count), "PyInit", key=export_name)
        for index in range(first, count):
            name = export_name(index)
            if not name.startswith("Py"):
                return
            if name.startswith(INIT_PREFIXES):
                yield module_of(name)


def _read_directories(window: Window, count_offset: int) -> dict[int, int]:
    """The address of each data directory that the file has, by its index."""
    (count,) = window.unpack("<I", count_offset)
    rows = window.table("<I4x", count_offset + 4, min(count, _MAX_DIRECTORIES))
    return {index: address for index, (address,) in enumerate(rows) if address}


def _read_sections(window: Window, offset: int, count: int) -> list[_Section]:
    rows = window.table("<12xIII16x", offset, count)
    sections = [_Section(*row) for row in rows[:_MAX_SECTIONS]]
    for section in sections:
        if section.offset and section.offset + section.size > window.size:
            raise Malformed("it is truncated")
    return sections


class _Memory:
    """Reads a PE file by the addresses that its sections have once it is loaded."""

    def __init__(self, window: Window, sections: list[_Section]) -> None:
        self._window = window
        self._sections = sections
        self._pages: dict[int, bytes] = {}
        self._reads = 0

    def number(self, address: int, size: int = 4) -> int:
        data = self._read(address, size)
        if len(data) < size:
            raise Malformed("one of its tables runs past its section")
        return int.from_bytes(data, "little")

    def text(self, address: int) -> str:
        name, terminator, _ = self._read(address, _MAX_NAME_SIZE).partition(b"\0")
        if not terminator:
            raise Malformed("one of its names has no end")
        self._reads += len(name) // _NAME_BYTES_PER_READ
        return name.decode(errors="surrogateescape")

    def _read(self, address: int, size: int) -> bytes:
        """Returns fewer than `size` bytes at the end of a section."""
        self._reads += 1
        if self._reads > _MAX_READS:
            raise Malformed("its tables have no end")
        for section in self._sections:
            within = address - section.address
            if 0 <= within < section.size:
                page_index, start = divmod(section.offset + within, _PAGE_SIZE)
                end = start + min(size, section.size - within)
                return self._page(page_index)[start:end]
        raise Malformed("one of its tables lies outside the file")

    def _page(self, index: int) -> bytes:
        """Pages overlap by the longest name, so that no read spans two."""
        if index not in self._pages:
            if len(self._pages) > _MAX_CACHED_PAGES:
                self._pages.clear()
            start = index * _PAGE_SIZE
            size = min(_PAGE_SIZE + _MAX_NAME_SIZE, self._window.size - start)
            self._pages[index] = self._window.read(start, size)
        return self._pages[index]
