"""The load commands in a Mach-O file's header."""

from __future__ import annotations

import struct
from typing import NamedTuple

from wheelset.binary.model import Malformed, Strings

LC_SYMTAB = 0x2
LC_LOAD_DYLIB = 0xC
LC_ID_DYLIB = 0xD
LC_SEGMENT_64 = 0x19
LC_CODE_SIGNATURE = 0x1D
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

_DEPENDENCY_COMMANDS = (
    LC_LOAD_DYLIB,
    LC_LOAD_WEAK_DYLIB,
    LC_REEXPORT_DYLIB,
    LC_LAZY_LOAD_DYLIB,
    LC_LOAD_UPWARD_DYLIB,
)
# Since macOS 15, a dependency's command may have this in place of a date, and then says in flags how it is linked.
_FLAGS_MARKER = 0x1A741800
_FLAGGED_COMMAND_SIZE = 28
_WEAK_FLAG = 0x1
_REEXPORT_FLAG = 0x2
_COMMAND_HEADER_SIZE = 8


class Command(NamedTuple):
    kind: int
    data: bytes
    """The whole load command, from its kind and size on."""

    @property
    def name_offset(self) -> int:
        return fields("<8xI", self.data)[0]

    @property
    def name(self) -> str:
        return Strings(self.data)[self.name_offset]

    @property
    def is_dependency(self) -> bool:
        return self.kind in _DEPENDENCY_COMMANDS

    @property
    def is_weak(self) -> bool:
        return self.kind == LC_LOAD_WEAK_DYLIB or bool(self._flags() & _WEAK_FLAG)

    @property
    def is_reexported(self) -> bool:
        return self.kind == LC_REEXPORT_DYLIB or bool(self._flags() & _REEXPORT_FLAG)

    def _flags(self) -> int:
        if fields("<8xII", self.data) != (_FLAGGED_COMMAND_SIZE, _FLAGS_MARKER):
            return 0
        return fields("<24xI", self.data)[0]


def split_commands(data: bytes, count: int) -> list[Command]:
    commands = []
    start = 0
    for _ in range(count):
        kind, size = fields("<II", data, start)
        end = start + size
        if size < _COMMAND_HEADER_SIZE or end > len(data):
            raise Malformed("one of its load commands has an impossible size")
        commands.append(Command(kind, data[start:end]))
        start = end
    return commands


def fields(layout: str, data: bytes, offset: int = 0) -> tuple[int, ...]:
    if offset + struct.calcsize(layout) > len(data):
        raise Malformed("one of its load commands is cut short")
    return struct.unpack_from(layout, data, offset)
