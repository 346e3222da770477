"""Reads macOS' libraries and programs, thin and universal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from wheelset.binary import macho_imports, macho_signature, macho_symbols
from wheelset.binary.macho_commands import (
    LC_BUILD_VERSION,
    LC_CODE_SIGNATURE,
    LC_DYLD_CHAINED_FIXUPS,
    LC_DYLD_EXPORTS_TRIE,
    LC_DYLD_INFO,
    LC_DYLD_INFO_ONLY,
    LC_ID_DYLIB,
    LC_RPATH,
    LC_SEGMENT_64,
    LC_SYMTAB,
    LC_VERSION_MIN_MACOSX,
    Command,
    fields,
    split_commands,
)
from wheelset.binary.macho_exports import MachOExports, names_in_trie
from wheelset.binary.macho_imports import WEAK_LOOKUP, Reference
from wheelset.binary.macho_symbols import SYMBOL_SIZE, SymbolTable
from wheelset.binary.magic import MACHO_FAT, MACHO_THIN
from wheelset.binary.model import Binary, Binding, Exports, Imports, Malformed, Window
from wheelset.wheel.content import Content

MH_EXECUTE = 2
MH_DYLIB = 6
MH_BUNDLE = 8
MH_TWOLEVEL = 0x80

PLATFORM_MACOS = 1

# dyld refuses a repeated dependency in what was linked with this SDK or a later one.
_STRICT_SDK = 26

_CPUS = {0x1000007: "x86_64", 0x100000C: "aarch64"}

_FAT_HEADER_SIZE = 8
HEADER_SIZE = 32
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


class Span(NamedTuple):
    offset: int
    size: int


class Tables(NamedTuple):
    """Where a slice has each of these. None for those that it has no command for."""

    symbols: Span | None = None
    symbol_names: Span | None = None
    binds: Span | None = None
    weak_binds: Span | None = None
    lazy_binds: Span | None = None
    chained_fixups: Span | None = None
    exports: Span | None = None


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
    for span in _slice_spans(content):
        window = Window(content, *span)
        if window.read(0, 4) != MACHO_THIN:
            continue
        item = Slice(window, span.offset)
        if item.file_type in (MH_EXECUTE, MH_DYLIB, MH_BUNDLE):
            slices.append(item)
    return slices


def _slice_spans(content: Content) -> list[Span]:
    whole = Window(content)
    magic = whole.read(0, 4)
    if magic == MACHO_THIN:
        return [Span(0, content.size)]
    if whole.size < _FAT_HEADER_SIZE:
        raise Malformed("it is truncated")
    (count,) = whole.unpack(">I", 4)
    if count > _MAX_SLICES:
        return []
    layout = ">8xII4x" if magic == MACHO_FAT else ">8xQQ8x"
    return list(map(Span._make, whole.table(layout, _FAT_HEADER_SIZE, count)))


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
        defects=_union(binary.defects for binary in binaries),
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

    def __init__(self, window: Window, offset: int) -> None:
        self.offset = offset
        header = _Header(*window.unpack("<4xI4xIIII", 0))
        self.file_type = header.file_type
        self.arch = _CPUS.get(header.cpu, f"cpu {header.cpu:#x}")
        self._is_two_level = bool(header.flags & MH_TWOLEVEL)
        self._window = window
        self.commands = split_commands(window.read(HEADER_SIZE, header.commands_size), header.command_count)

    def describe(self, label: str = "a Mach-O file") -> Binary:
        self._check_segments()
        symbols = self._symbol_table()
        undefined, modules = symbols.undefined_and_modules()
        imports = self._imports(undefined)
        minimum_os = self._minimum_os()
        install_names = self._names(LC_ID_DYLIB)
        dependencies = self._dependencies()
        needed = tuple(dict.fromkeys(command.name for command in dependencies))
        required = {command.name for command in dependencies if not command.is_weak}
        return Binary(
            "macho",
            (self.arch,),
            is_program=self.file_type == MH_EXECUTE,
            soname=next(iter(install_names), None),
            needed=needed,
            weak=frozenset(needed) - required,
            run_path=tuple(dict.fromkeys(self._names(LC_RPATH))),
            imports=frozenset(imports.names),
            weak_imports=frozenset(imports.weak),
            bindings=imports.bindings,
            exports=self._exports(symbols, label),
            modules=tuple(sorted(modules)),
            minimum_os=minimum_os,
            defects=tuple(self._defects()),
        )

    @property
    def space_for_commands(self) -> int:
        """The bytes between the header and the first section."""
        return min(self._section_offsets(), default=self._window.size) - HEADER_SIZE

    @property
    def is_signed(self) -> bool:
        return bool(self._commands_of(LC_CODE_SIGNATURE))

    def tables(self) -> Tables:
        tables = Tables()
        for command in self._commands_of(LC_SYMTAB):
            offset, count = fields("<8xII", command)
            tables = tables._replace(
                symbols=Span(offset, count * SYMBOL_SIZE), symbol_names=_span(command, 16)
            )
        for command in self._commands_of(LC_DYLD_INFO, LC_DYLD_INFO_ONLY):
            tables = tables._replace(
                binds=_span(command, 16),
                weak_binds=_span(command, 24),
                lazy_binds=_span(command, 32),
                exports=_span(command, 40),
            )
        for command in self._commands_of(LC_DYLD_CHAINED_FIXUPS):
            tables = tables._replace(chained_fixups=_span(command, 8))
        for command in self._commands_of(LC_DYLD_EXPORTS_TRIE):
            tables = tables._replace(exports=_span(command, 8))
        return tables

    def read(self, span: Span | None) -> bytes:
        if span is None:
            return b""
        return self._window.read(*span)

    def _commands_of(self, *kinds: int) -> list[bytes]:
        return [command.data for command in self.commands if command.kind in kinds]

    def _names(self, kind: int) -> list[str]:
        return [command.name for command in self.commands if command.kind == kind]

    def _dependencies(self) -> list[Command]:
        return [command for command in self.commands if command.is_dependency]

    def _defects(self) -> Iterator[str]:
        for entry in _repeated(self._names(LC_RPATH)):
            yield f"repeats the run path {entry}, which macOS refuses since 15.4"
        sdks = [fields("<16xI", command)[0] >> 16 for command in self._commands_of(LC_BUILD_VERSION)]
        if max(sdks, default=0) >= _STRICT_SDK:
            for name in _repeated(command.name for command in self._dependencies()):
                yield f"links to {name} twice, which macOS refuses since 26"
        if self.arch == "aarch64" and not self._signature_holds():
            yield "has no valid code signature, without which Apple silicon does not load it"

    def _signature_holds(self) -> bool:
        header_size = HEADER_SIZE + sum(len(command.data) for command in self.commands)
        for command in self._commands_of(LC_CODE_SIGNATURE):
            return macho_signature.covers_header(self._window, _span(command, 8).offset, header_size)
        return False

    def _section_offsets(self) -> Iterator[int]:
        """The file offset of each section that has bytes in the file."""
        for segment in self._commands_of(LC_SEGMENT_64):
            section_count = (len(segment) - _SEGMENT_COMMAND_SIZE) // _SECTION_SIZE
            for index in range(section_count):
                (offset,) = fields("<48xI", segment, _SEGMENT_COMMAND_SIZE + index * _SECTION_SIZE)
                if offset:
                    yield offset

    def _check_segments(self) -> None:
        for segment in self._commands_of(LC_SEGMENT_64):
            offset, size = fields("<40xQQ", segment)
            if offset + size > self._window.size:
                raise Malformed("it is truncated")

    def _minimum_os(self) -> dict[str, tuple[int, int]]:
        versions = []
        for command in self._commands_of(LC_VERSION_MIN_MACOSX):
            (version,) = fields("<8xI", command)
            versions.append(version)
        for command in self._commands_of(LC_BUILD_VERSION):
            platform, version = fields("<8xII", command)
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
        tables = self.tables()
        return SymbolTable(self.read(tables.symbols), self.read(tables.symbol_names))

    def _imports(self, undefined: list[Reference]) -> Imports:
        if not self._is_two_level:
            return macho_symbols.flat_imports(undefined)
        libraries = [command.name for command in self._dependencies()]
        return macho_symbols.two_level_imports(undefined, self._lookups(undefined), libraries)

    def _lookups(self, undefined: list[Reference]) -> list[Reference]:
        """What dyld looks up. It uses the symbol table only in a file that has neither of the newer tables."""
        tables = self.tables()
        if tables.chained_fixups:
            return list(macho_imports.from_chained_fixups(self.read(tables.chained_fixups)))
        if tables.binds is None:
            return undefined
        direct = macho_imports.from_opcodes(self.read(tables.binds))
        lazy = macho_imports.from_opcodes(self.read(tables.lazy_binds), is_lazy=True)
        weak = macho_imports.from_opcodes(self.read(tables.weak_binds))
        coalesced = (lookup._replace(ordinal=WEAK_LOOKUP) for lookup in weak)
        return list(dict.fromkeys(chain(direct, lazy, coalesced)))

    def _exports(self, symbols: SymbolTable, label: str) -> Exports:
        reexported = [command.name for command in self._dependencies() if command.is_reexported]
        trie = self.tables().exports
        if trie is None:
            return MachOExports(symbols.defined, reexported, label)
        return MachOExports(partial(names_in_trie, self.read(trie)), reexported, label)


def _span(command: bytes, field: int) -> Span:
    return Span(*fields("<II", command, field))


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
