"""Reads macOS' libraries and programs, thin and universal."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from wheelset.binary.model import INIT_PREFIXES, Binary, Malformed, Strings, Window, module_of
from wheelset.wheel.content import Content

_THIN_MAGIC = b"\xcf\xfa\xed\xfe"
_FAT_MAGIC = b"\xca\xfe\xba\xbe"
_FAT_64_MAGIC = b"\xca\xfe\xba\xbf"
MAGICS = (_THIN_MAGIC, _FAT_MAGIC, _FAT_64_MAGIC)

MH_EXECUTE = 2
MH_DYLIB = 6
MH_BUNDLE = 8

LC_SYMTAB = 0x2
LC_LOAD_DYLIB = 0xC
LC_ID_DYLIB = 0xD
LC_SEGMENT_64 = 0x19
LC_LAZY_LOAD_DYLIB = 0x20
LC_VERSION_MIN_MACOSX = 0x24
LC_BUILD_VERSION = 0x32
LC_LOAD_WEAK_DYLIB = 0x80000018
LC_RPATH = 0x8000001C
LC_REEXPORT_DYLIB = 0x8000001F
LC_LOAD_UPWARD_DYLIB = 0x80000023

PLATFORM_MACOS = 1

_DEPENDENCY_COMMANDS = (
    LC_LOAD_DYLIB,
    LC_LOAD_WEAK_DYLIB,
    LC_REEXPORT_DYLIB,
    LC_LAZY_LOAD_DYLIB,
    LC_LOAD_UPWARD_DYLIB,
)
_NAMING_COMMANDS = (*_DEPENDENCY_COMMANDS, LC_ID_DYLIB, LC_RPATH)

# The types of an external symbol that is undefined, and of one that a section defines.
_IMPORTED = 0x1
_EXPORTED = 0xF

_CPUS = {0x1000007: "x86_64", 0x100000C: "aarch64"}

_FAT_HEADER_SIZE = 8
_HEADER_SIZE = 32
_COMMAND_HEADER_SIZE = 8
_RPATH_COMMAND_SIZE = 12
_DYLIB_COMMAND_SIZE = 24
_SEGMENT_COMMAND_SIZE = 72
_SECTION_SIZE = 80
_SYMBOL_SIZE = 16
# Java's class files start as universal binaries do, and go on with a version of at least 45.
_MAX_SLICES = 20


class _Header(NamedTuple):
    cpu: int
    file_type: int
    command_count: int
    commands_size: int


class _Command(NamedTuple):
    kind: int
    data: bytes
    """The whole load command, from its kind and size on."""


class _SymbolTable(NamedTuple):
    offset: int
    symbol_count: int
    names_offset: int
    names_size: int


def read_macho(content: Content) -> Binary | None:
    """Describe a Mach-O file, with all of its architectures as one. None if dyld could load none of them."""
    binaries = [item.describe() for item in slices_of(content)]
    if not binaries:
        return None
    if len(binaries) == 1:
        return binaries[0]
    return _merge(binaries)


def slices_of(content: Content) -> list[Slice]:
    """One for each 64-bit architecture that dyld could load. No macOS that Python supports runs others."""
    slices = []
    for window in _slice_windows(content):
        if window.read(0, 4) != _THIN_MAGIC:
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
    if magic == _THIN_MAGIC:
        return [whole]
    if whole.size < _FAT_HEADER_SIZE:
        raise Malformed("it is truncated")
    (count,) = whole.unpack(">I", 4)
    if count > _MAX_SLICES:
        return []
    layout = ">8xII4x" if magic == _FAT_MAGIC else ">8xQQ8x"
    return [Window(content, offset, size) for offset, size in whole.table(layout, _FAT_HEADER_SIZE, count)]


def _merge(binaries: list[Binary]) -> Binary:
    """The slices of a universal binary as one. A dependency is weak only if no slice requires it."""
    required: set[str] = set()
    imports: set[str] = set()
    minimum_os: dict[str, tuple[int, int]] = {}
    for binary in binaries:
        required.update(set(binary.needed) - binary.weak)
        imports.update(binary.imports)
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
        modules=_union(binary.modules for binary in binaries),
        minimum_os=minimum_os,
    )


def _union(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """Each item once, in the order of first appearance."""
    return tuple(dict.fromkeys(chain.from_iterable(groups)))


class Slice:
    """The binary for one architecture."""

    def __init__(self, window: Window) -> None:
        header = _Header(*window.unpack("<4xI4xIII", 0))
        self.file_type = header.file_type
        self.arch = _CPUS.get(header.cpu, f"cpu {header.cpu:#x}")
        self._window = window
        self._commands = _split_commands(
            window.read(_HEADER_SIZE, header.commands_size), header.command_count
        )

    def describe(self) -> Binary:
        self._check_segments()
        imports, modules = self._imports_and_modules()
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
            imports=frozenset(imports),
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

    def _imports_and_modules(self) -> tuple[set[str], list[str]]:
        """C names lose the leading underscore that the compiler added."""
        commands = self._commands_of(LC_SYMTAB)
        if not commands:
            return set(), []
        table = _SymbolTable(*_unpack("<8xIIII", commands[0]))
        names = Strings(self._window.read(table.names_offset, table.names_size))
        symbols = self._window.read(table.offset, table.symbol_count * _SYMBOL_SIZE)
        imports = set()
        modules = []
        for name, kind in struct.iter_unpack("<IB11x", symbols):
            if kind == _IMPORTED:
                imports.add(names[name].removeprefix("_"))
            elif kind == _EXPORTED and names.data.startswith(b"_Py", name):
                export = names[name].removeprefix("_")
                if export.startswith(INIT_PREFIXES):
                    modules.append(module_of(export))
        return imports, modules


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
