"""Reads macOS' libraries and programs, thin and universal."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from wheelset.binary import macho_imports, macho_symbols
from wheelset.binary.macho_exports import MachOExports, names_in_trie
from wheelset.binary.macho_imports import WEAK_LOOKUP, Reference
from wheelset.binary.macho_symbols import SYMBOL_SIZE, SymbolTable
from wheelset.binary.magic import MACHO_FAT, MACHO_THIN
from wheelset.binary.model import Binary, Binding, Exports, Imports, Malformed, Strings, Window
from wheelset.wheel.content import Content

MH_EXECUTE = 2
MH_DYLIB = 6
MH_BUNDLE = 8
MH_TWOLEVEL = 0x80

LC_SYMTAB = 0x2
LC_LOAD_DYLIB = 0xC
LC_ID_DYLIB = 0xD
LC_SEGMENT_64 = 0x19
LC_LAZY_LOAD_DYLIB = 0x20
LC_DYLD_INFO = 0x22
LC_VERSION_MIN_MACOSX = 0x24
LC_BUILD_VERSION = 0x32
LC_LOAD_WEAK_DYLIB = 0x80000018
LC_RPATH = 0x8000001C
LC_REEXPORT_DYLIB = 0x8000001F
LC_DYLD_INFO_ONLY = 0x80000022
LC_LOAD_UPWARD_DYLIB = 0x80000023
LC_DYLD_EXPORTS_TRIE = 0x80000033
LC_DYLD_CHAINED_FIXUPS = 0x80000034

PLATFORM_MACOS = 1

_DEPENDENCY_COMMANDS = (
    LC_LOAD_DYLIB,
    LC_LOAD_WEAK_DYLIB,
    LC_REEXPORT_DYLIB,
    LC_LAZY_LOAD_DYLIB,
    LC_LOAD_UPWARD_DYLIB,
)
_NAMING_COMMANDS = (*_DEPENDENCY_COMMANDS, LC_ID_DYLIB, LC_RPATH)

# Where LC_DYLD_INFO has the offset and size of each table, and where a command with only one table has them.
_BIND_TABLE = 16
_WEAK_BIND_TABLE = 24
_LAZY_BIND_TABLE = 32
_EXPORT_TABLE = 40
_ONLY_TABLE = 8

_CPUS = {0x1000007: "x86_64", 0x100000C: "aarch64"}

_FAT_HEADER_SIZE = 8
_HEADER_SIZE = 32
_COMMAND_HEADER_SIZE = 8
_RPATH_COMMAND_SIZE = 12
_DYLIB_COMMAND_SIZE = 24
_SEGMENT_COMMAND_SIZE = 72
_SECTION_SIZE = 80
# Java's class files start as universal binaries do, and go on with a version of at least 45.
_MAX_SLICES = 20


class _Header(NamedTuple):
    cpu: int
    file_type: int
    command_count: int
    commands_size: int
    flags: int


class _Command(NamedTuple):
    kind: int
    data: bytes
    """The whole load command, from its kind and size on."""


def read_macho(content: Content, label: str) -> Binary | None:
    """Describe a Mach-O file, with all of its architectures as one. None if dyld could load none of them."""
    binaries = [item.describe(label) for item in slices_of(content)]
    if not binaries:
        return None
    if len(binaries) == 1:
        return binaries[0]
    return _merge(binaries, label)


def slices_of(content: Content) -> list[Slice]:
    """One for each 64-bit architecture that dyld could load. No macOS that Python supports runs others."""
    slices = []
    for window in _slice_windows(content):
        if window.read(0, 4) != MACHO_THIN:
            continue
        item = Slice(window)
        if item.file_type in (MH_EXECUTE, MH_DYLIB, MH_BUNDLE):
            slices.append(item)
    return slices


def command_size(name: str, *, is_run_path: bool) -> int:
    """The bytes that a load command with this name takes."""
    fixed_size = _RPATH_COMMAND_SIZE if is_run_path else _DYLIB_COMMAND_SIZE
    size = fixed_size + len(name.encode(errors="surrogateescape") + b"\0")
    # Load commands are padded to a multiple of 8 bytes.
    return (size + 7) // 8 * 8


def _slice_windows(content: Content) -> list[Window]:
    whole = Window(content)
    magic = whole.read(0, 4)
    if magic == MACHO_THIN:
        return [whole]
    if whole.size < _FAT_HEADER_SIZE:
        raise Malformed("it is truncated")
    (count,) = whole.unpack(">I", 4)
    if count > _MAX_SLICES:
        return []
    layout = ">8xII4x" if magic == MACHO_FAT else ">8xQQ8x"
    return [Window(content, offset, size) for offset, size in whole.table(layout, _FAT_HEADER_SIZE, count)]


def _merge(binaries: list[Binary], label: str) -> Binary:
    """The slices of a universal binary as one. A dependency is weak only if no slice requires it."""
    required: set[str] = set()
    imports: set[str] = set()
    required_imports: set[str] = set()
    minimum_os: dict[str, tuple[int, int]] = {}
    for binary in binaries:
        required.update(set(binary.needed) - binary.weak)
        imports.update(binary.imports)
        required_imports.update(binary.imports - binary.weak_imports)
        minimum_os.update(binary.minimum_os)
    needed = _union(binary.needed for binary in binaries)
    return Binary(
        "macho",
        _union(binary.archs for binary in binaries),
        is_program=binaries[0].is_program,
        soname=binaries[0].soname,
        needed=needed,
        weak=frozenset(needed) - required,
        run_path=_union(binary.run_path for binary in binaries),
        imports=frozenset(imports),
        weak_imports=frozenset(imports - required_imports),
        bindings=_common_bindings(binaries),
        exports=_all_exports([binary.exports for binary in binaries], label),
        modules=_union(binary.modules for binary in binaries),
        minimum_os=minimum_os,
    )


def _common_bindings(binaries: list[Binary]) -> dict[str, Binding]:
    """Those that every slice has. A library may lack the architecture of the others, and that slice may never run."""
    return {
        name: binding
        for name, binding in binaries[0].bindings.items()
        if all(binary.bindings.get(name) == binding for binary in binaries)
    }


def _all_exports(slices: list[Exports], label: str) -> Exports:
    def list_names() -> Iterator[str]:
        for exports in slices:
            yield from exports.names

    return MachOExports(list_names, _union(exports.reexported for exports in slices), label)


def _union(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """Each item once, in the order of first appearance."""
    return tuple(dict.fromkeys(chain.from_iterable(groups)))


class Slice:
    """The binary for one architecture."""

    def __init__(self, window: Window) -> None:
        header = _Header(*window.unpack("<4xI4xIIII", 0))
        self.file_type = header.file_type
        self.arch = _CPUS.get(header.cpu, f"cpu {header.cpu:#x}")
        self._is_two_level = bool(header.flags & MH_TWOLEVEL)
        self._window = window
        self._commands = _split_commands(
            window.read(_HEADER_SIZE, header.commands_size), header.command_count
        )

    def describe(self, label: str = "a Mach-O file") -> Binary:
        self._check_segments()
        symbols = self._symbol_table()
        undefined, modules = symbols.undefined_and_modules()
        imports = self._imports(undefined)
        minimum_os = self._minimum_os()
        install_names = self._names(LC_ID_DYLIB)
        return Binary(
            "macho",
            (self.arch,),
            is_program=self.file_type == MH_EXECUTE,
            soname=next(iter(install_names), None),
            needed=tuple(dict.fromkeys(self._names(*_DEPENDENCY_COMMANDS))),
            weak=frozenset(self._names(LC_LOAD_WEAK_DYLIB)),
            run_path=tuple(self._names(LC_RPATH)),
            imports=frozenset(imports.names),
            weak_imports=frozenset(imports.weak),
            bindings=imports.bindings,
            exports=self._exports(symbols, label),
            modules=tuple(sorted(modules)),
            minimum_os=minimum_os,
        )

    @property
    def space_for_names(self) -> int:
        """The bytes before the first section, less the header and the load commands that hold no name."""
        first_section = min(self._section_offsets(), default=self._window.size)
        others = [command for command in self._commands if command.kind not in _NAMING_COMMANDS]
        return first_section - _HEADER_SIZE - sum(len(command.data) for command in others)

    def _commands_of(self, *kinds: int) -> list[bytes]:
        return [command.data for command in self._commands if command.kind in kinds]

    def _names(self, *kinds: int) -> list[str]:
        """The name that each command of these kinds holds."""
        names = []
        for command in self._commands_of(*kinds):
            (name_offset,) = _unpack("<8xI", command)
            names.append(Strings(command)[name_offset])
        return names

    def _section_offsets(self) -> Iterator[int]:
        """The file offset of each section that has bytes in the file."""
        for segment in self._commands_of(LC_SEGMENT_64):
            section_count = (len(segment) - _SEGMENT_COMMAND_SIZE) // _SECTION_SIZE
            for index in range(section_count):
                (offset,) = _unpack("<48xI", segment, _SEGMENT_COMMAND_SIZE + index * _SECTION_SIZE)
                if offset:
                    yield offset

    def _check_segments(self) -> None:
        for segment in self._commands_of(LC_SEGMENT_64):
            offset, size = _unpack("<40xQQ", segment)
            if offset + size > self._window.size:
                raise Malformed("it is truncated")

    def _minimum_os(self) -> dict[str, tuple[int, int]]:
        versions = []
        for command in self._commands_of(LC_VERSION_MIN_MACOSX):
            (version,) = _unpack("<8xI", command)
            versions.append(version)
        for command in self._commands_of(LC_BUILD_VERSION):
            platform, version = _unpack("<8xII", command)
            if platform == PLATFORM_MACOS:
                versions.append(version)
        newest = max(versions, default=0)
        if not newest:
            return {}
        # A version is packed as 16 bits of major, 8 of minor and 8 of patch.
        major = newest >> 16
        minor = (newest >> 8) & 0xFF
        return {self.arch: (major, minor)}

    def _symbol_table(self) -> SymbolTable:
        for command in self._commands_of(LC_SYMTAB):
            offset, count, names_offset, names_size = _unpack("<8xIIII", command)
            rows = self._window.read(offset, count * SYMBOL_SIZE)
            return SymbolTable(rows, self._window.read(names_offset, names_size))
        return SymbolTable(b"", b"")

    def _table(self, command: bytes, field: int) -> bytes:
        offset, size = _unpack("<II", command, field)
        return self._window.read(offset, size)

    def _imports(self, undefined: list[Reference]) -> Imports:
        if not self._is_two_level:
            return macho_symbols.flat_imports(undefined)
        libraries = self._names(*_DEPENDENCY_COMMANDS)
        return macho_symbols.two_level_imports(undefined, self._lookups(undefined), libraries)

    def _lookups(self, undefined: list[Reference]) -> list[Reference]:
        """What dyld looks up. It uses the symbol table only in a file that has neither of the newer tables."""
        for command in self._commands_of(LC_DYLD_CHAINED_FIXUPS):
            return list(macho_imports.from_chained_fixups(self._table(command, _ONLY_TABLE)))
        for command in self._commands_of(LC_DYLD_INFO, LC_DYLD_INFO_ONLY):
            direct = macho_imports.from_opcodes(self._table(command, _BIND_TABLE))
            lazy = macho_imports.from_opcodes(self._table(command, _LAZY_BIND_TABLE), is_lazy=True)
            weak = macho_imports.from_opcodes(self._table(command, _WEAK_BIND_TABLE))
            coalesced = (lookup._replace(ordinal=WEAK_LOOKUP) for lookup in weak)
            return list(dict.fromkeys(chain(direct, lazy, coalesced)))
        return undefined

    def _exports(self, symbols: SymbolTable, label: str) -> Exports:
        reexported = self._names(LC_REEXPORT_DYLIB)
        trie = self._export_trie()
        if trie is None:
            return MachOExports(symbols.defined, reexported, label)
        return MachOExports(partial(names_in_trie, trie), reexported, label)

    def _export_trie(self) -> bytes | None:
        for command in self._commands_of(LC_DYLD_EXPORTS_TRIE):
            return self._table(command, _ONLY_TABLE)
        for command in self._commands_of(LC_DYLD_INFO, LC_DYLD_INFO_ONLY):
            return self._table(command, _EXPORT_TABLE)
        return None


def _split_commands(data: bytes, count: int) -> list[_Command]:
    commands = []
    start = 0
    for _ in range(count):
        kind, size = _unpack("<II", data, start)
        end = start + size
        if size < _COMMAND_HEADER_SIZE or end > len(data):
            raise Malformed("one of its load commands has an impossible size")
        commands.append(_Command(kind, data[start:end]))
        start = end
    return commands


def _unpack(layout: str, data: bytes, offset: int = 0) -> tuple[int, ...]:
    if offset + struct.calcsize(layout) > len(data):
        raise Malformed("one of its load commands is cut short")
    return struct.unpack_from(layout, data, offset)
