"""Reads the imports and exports of Windows' DLLs and programs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from wheelset.binary.model import Binary, Binding, Exports, Imports, Malformed, Window
from wheelset.binary.pe_exports import PeExports, name_for_ordinal
from wheelset.binary.pe_memory import Memory, Section
from wheelset.wheel.content import Content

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
_IMPORT_LOOKUP_TABLE = 0
_IMPORT_BOUND_AT = 4
_IMPORT_NAME = 12
_IMPORT_ADDRESS_TABLE = 16
_DELAYED_NAME = 4
_DELAYED_LOOKUP_TABLE = 16
_DOTNET_FLAGS = 16

_IMPORT_ENTRY_SIZE = 20
_DELAYED_ENTRY_SIZE = 32
_HINT_SIZE = 2
_ORDINAL_MASK = 0xFFFF

# Windows itself has long refused more than 96.
_MAX_SECTIONS = 256


class _FileHeader(NamedTuple):
    machine: int
    section_count: int
    symbol_count: int
    optional_header_size: int
    flags: int


class _Dependency(NamedTuple):
    name: str
    lookup_table: int
    """The address of the list of its symbols, or 0 if the file has none."""
    is_delayed: bool


class _Format(NamedTuple):
    """What differs between PE32 and PE32+."""

    word_size: int
    directory_count_offset: int
    """In the optional header. The directories follow their count."""


# By the first field of the optional header.
_FORMATS = {0x10B: _Format(4, 92), 0x20B: _Format(8, 108)}


def read_pe(content: Content, label: str) -> Binary | None:
    """Describe a PE file. None for DOS programs, .NET assemblies, and text that happens to start with "MZ"."""
    window = Window(content)
    header_offset = _find_file_header(window)
    if header_offset is None:
        return None
    return _Image(window, header_offset).describe(label)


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
        self._memory = Memory(window, _read_sections(window, sections_offset, self._header.section_count))
        self._places = _read_places(window, sections_offset, self._header.section_count)

    def describe(self, label: str) -> Binary | None:
        if self._is_only_bytecode():
            return None
        dependencies = [*self._direct_dependencies(), *self._delayed_dependencies()]
        needed = tuple(dict.fromkeys(dependency.name for dependency in dependencies))
        required = {dependency.name for dependency in dependencies if not dependency.is_delayed}
        imports = self._imports(dependencies)
        exports = Exports()
        modules: tuple[str, ...] = ()
        if _EXPORTS in self._directories:
            exports = PeExports(self._memory, self._directories[_EXPORTS], label)
            modules = tuple(sorted(set(exports.modules())))
        machine = self._header.machine
        return Binary(
            "pe",
            (_MACHINES.get(machine, f"machine {machine:#x}"),),
            is_program=not self._header.flags & _IMAGE_FILE_DLL,
            needed=needed,
            weak=frozenset(needed) - required,
            imports=frozenset(imports.names),
            weak_imports=frozenset(imports.weak),
            bindings=imports.bindings,
            exports=exports,
            modules=modules,
            sections=self._places,
        )

    def _is_only_bytecode(self) -> bool:
        if _DOTNET not in self._directories:
            return False
        flags = self._memory.number(self._directories[_DOTNET] + _DOTNET_FLAGS)
        return bool(flags & _DOTNET_BYTECODE_ONLY)

    def _direct_dependencies(self) -> Iterator[_Dependency]:
        """The DLLs that load with this file. One may be listed several times, with different symbols."""
        if _IMPORTS not in self._directories:
            return
        memory = self._memory
        for entry in itertools.count(self._directories[_IMPORTS], _IMPORT_ENTRY_SIZE):
            name_address = memory.number(entry + _IMPORT_NAME)
            if not name_address:
                return
            lookup_table = memory.number(entry + _IMPORT_LOOKUP_TABLE)
            # Some linkers write only the address table, which has the same entries until it is bound.
            if not lookup_table and not memory.number(entry + _IMPORT_BOUND_AT):
                lookup_table = memory.number(entry + _IMPORT_ADDRESS_TABLE)
            yield _Dependency(memory.text(name_address), lookup_table, is_delayed=False)

    def _delayed_dependencies(self) -> Iterator[_Dependency]:
        """The DLLs that load on first use."""
        if _DELAYED_IMPORTS not in self._directories:
            return
        memory = self._memory
        for entry in itertools.count(self._directories[_DELAYED_IMPORTS], _DELAYED_ENTRY_SIZE):
            name_address = memory.number(entry + _DELAYED_NAME)
            if not name_address:
                return
            lookup_table = memory.number(entry + _DELAYED_LOOKUP_TABLE)
            yield _Dependency(memory.text(name_address), lookup_table, is_delayed=True)

    def _imports(self, dependencies: list[_Dependency]) -> Imports:
        imports = Imports()
        for dependency in dependencies:
            binding = Binding(dependency.name)
            for name in self._imported_names(dependency):
                imports.add(name, binding, is_weak=dependency.is_delayed)
        return imports

    def _imported_names(self, dependency: _Dependency) -> Iterator[str]:
        if not dependency.lookup_table:
            return
        word_size = self._format.word_size
        by_ordinal = 1 << (word_size * 8 - 1)
        for entry in itertools.count(dependency.lookup_table, word_size):
            value = self._memory.number(entry, word_size)
            if not value:
                return
            if value & by_ordinal:
                yield name_for_ordinal(dependency.name, value & _ORDINAL_MASK)
            else:
                yield self._memory.text(value + _HINT_SIZE)


def _read_directories(window: Window, count_offset: int) -> dict[int, int]:
    """The address of each data directory that the file has, by its index."""
    (count,) = window.unpack("<I", count_offset)
    rows = window.table("<I4x", count_offset + 4, min(count, _MAX_DIRECTORIES))
    return {index: address for index, (address,) in enumerate(rows) if address}


def _read_sections(window: Window, offset: int, count: int) -> list[Section]:
    rows = window.table("<12xIII16x", offset, count)
    sections = [Section(*row) for row in rows[:_MAX_SECTIONS]]
    for section in sections:
        if section.offset and section.offset + section.size > window.size:
            raise Malformed("it is truncated")
    return sections


def _read_places(window: Window, offset: int, count: int) -> dict[str, tuple[int, int]]:
    """Each section's offset and size by its name. The file pads it beyond the size that it has in memory."""
    places = {}
    for name, size, padded_size, start in window.table("<8sI4xII16x", offset, count)[:_MAX_SECTIONS]:
        places[name.rstrip(b"\0").decode(errors="replace")] = (start, min(size, padded_size))
    return places
