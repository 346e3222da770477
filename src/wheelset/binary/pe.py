"""Reads the imports and exports of Windows' DLLs and programs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from wheelset.binary.model import Binary, Binding, Exports, Imports, Malformed, Window
from wheelset.binary.pe_exports import PeExports, name_for_ordinal
from wheelset.binary.pe_headers import (
    DELAYED_IMPORTS,
    DOTNET,
    EXPORTS,
    IMPORTS,
    LOAD_CONFIGURATION,
    Headers,
    find_file_header,
)
from wheelset.wheel.content import Content

_MACHINES = {0x8664: "x86_64", 0xAA64: "aarch64", 0x14C: "i686", 0x1C4: "armv7l"}
_IMAGE_FILE_DLL = 0x2000
_DOTNET_BYTECODE_ONLY = 1

# Offsets of fields in the tables that those directories point at.
_IMPORT_LOOKUP_TABLE = 0
_IMPORT_BOUND_AT = 4
_IMPORT_NAME = 12
_IMPORT_ADDRESS_TABLE = 16
_DELAYED_NAME = 4
_DELAYED_LOOKUP_TABLE = 16
_DOTNET_FLAGS = 16
# By the size of a word.
_DEPENDENT_LOAD_FLAGS = {4: 54, 8: 78}

_IMPORT_ENTRY_SIZE = 20
_DELAYED_ENTRY_SIZE = 32
_HINT_SIZE = 2
_ORDINAL_MASK = 0xFFFF


class _Dependency(NamedTuple):
    name: str
    name_address: int
    lookup_table: int
    """The address of the list of its symbols, or 0 if the file has none."""
    is_delayed: bool


def read_pe(content: Content, label: str) -> Binary | None:
    """Describe a PE file. None for DOS programs, .NET assemblies, and text that happens to start with "MZ"."""
    window = Window(content)
    if find_file_header(window) is None:
        return None
    return _Image(Headers(window)).describe(label)


def has_symbol_table(content: Content) -> bool:
    """Whether a PE file has COFF symbols, as MinGW's linker writes them."""
    return Headers(Window(content)).file.symbol_count > 0


def import_name_offsets(content: Content) -> set[int]:
    """Where in a PE file its import tables keep the names of DLLs."""
    headers = Headers(Window(content))
    return {headers.memory.offset_of(item.name_address) for item in _Image(headers).dependencies()}


class _Image:
    """The tables that a PE file's headers point at."""

    def __init__(self, headers: Headers) -> None:
        self._headers = headers
        self._directories = headers.directories
        self._memory = headers.memory

    def describe(self, label: str) -> Binary | None:
        if self._is_only_bytecode():
            return None
        dependencies = self.dependencies()
        required = {dependency.name for dependency in dependencies if not dependency.is_delayed}
        imports = self._imports(dependencies)
        exports = Exports()
        modules: tuple[str, ...] = ()
        forwards_to: tuple[str, ...] = ()
        if EXPORTS in self._directories:
            exports = PeExports(self._memory, self._directories[EXPORTS], label)
            modules = tuple(sorted(set(exports.modules())))
            forwards_to = exports.forwarded_to
        imported = dict.fromkeys(dependency.name for dependency in dependencies)
        known = {name.lower() for name in imported}
        needed = (*imported, *(name for name in forwards_to if name.lower() not in known))
        header = self._headers.file
        return Binary(
            "pe",
            (_MACHINES.get(header.machine, f"machine {header.machine:#x}"),),
            is_program=not header.flags & _IMAGE_FILE_DLL,
            needed=needed,
            weak=frozenset(needed) - required,
            imports=frozenset(imports.names),
            weak_imports=frozenset(imports.weak),
            bindings=imports.bindings,
            exports=exports,
            modules=modules,
            sections={
                section.name: (section.offset, min(section.size_in_memory, section.size))
                for section in self._headers.sections
            },
            forwards_to=forwards_to,
            search_flags=self._search_flags(),
            linker_version=self._headers.linker_version,
        )

    def dependencies(self) -> list[_Dependency]:
        return [*self._direct_dependencies(), *self._delayed_dependencies()]

    def _is_only_bytecode(self) -> bool:
        if DOTNET not in self._directories:
            return False
        flags = self._memory.number(self._directories[DOTNET].address + _DOTNET_FLAGS)
        return bool(flags & _DOTNET_BYTECODE_ONLY)

    def _search_flags(self) -> int:
        if LOAD_CONFIGURATION not in self._directories:
            return 0
        address = self._directories[LOAD_CONFIGURATION].address
        field = _DEPENDENT_LOAD_FLAGS[self._headers.word_size]
        # A packer may leave the table in memory that the file does not fill, where Windows reads zeros.
        with suppress(Malformed):
            # It starts with its size, which has grown with each Windows.
            if self._memory.number(address) >= field + 2:
                return self._memory.number(address + field, 2)
        return 0

    def _direct_dependencies(self) -> Iterator[_Dependency]:
        """The DLLs that load with this file. One may be listed several times, with different symbols."""
        if IMPORTS not in self._directories:
            return
        memory = self._memory
        for entry in itertools.count(self._directories[IMPORTS].address, _IMPORT_ENTRY_SIZE):
            name_address = memory.number(entry + _IMPORT_NAME)
            if not name_address:
                return
            lookup_table = memory.number(entry + _IMPORT_LOOKUP_TABLE)
            # Some linkers write only the address table, which has the same entries until it is bound.
            if not lookup_table and not memory.number(entry + _IMPORT_BOUND_AT):
                lookup_table = memory.number(entry + _IMPORT_ADDRESS_TABLE)
            yield _Dependency(memory.text(name_address), name_address, lookup_table, is_delayed=False)

    def _delayed_dependencies(self) -> Iterator[_Dependency]:
        """The DLLs that load on first use."""
        if DELAYED_IMPORTS not in self._directories:
            return
        memory = self._memory
        for entry in itertools.count(self._directories[DELAYED_IMPORTS].address, _DELAYED_ENTRY_SIZE):
            name_address = memory.number(entry + _DELAYED_NAME)
            if not name_address:
                return
            lookup_table = memory.number(entry + _DELAYED_LOOKUP_TABLE)
            yield _Dependency(memory.text(name_address), name_address, lookup_table, is_delayed=True)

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
        word_size = self._headers.word_size
        by_ordinal = 1 << (word_size * 8 - 1)
        for entry in itertools.count(dependency.lookup_table, word_size):
            value = self._memory.number(entry, word_size)
            if not value:
                return
            if value & by_ordinal:
                yield name_for_ordinal(dependency.name, value & _ORDINAL_MASK)
            else:
                yield self._memory.text(value + _HINT_SIZE)
