"""Reads macOS' libraries and programs, thin and universal."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator

from wheelset.binary.model import INIT_PREFIXES, Binary, Malformed, Strings, Window
from wheelset.wheel.content import Content

THIN = b"\xcf\xfa\xed\xfe"
FAT = b"\xca\xfe\xba\xbe"

_CPUS = {0x1000007: "x86_64", 0x100000C: "aarch64"}
_PROGRAM, _LIBRARY, _BUNDLE = 2, 6, 8
_HEADER_SIZE = 32
_SYMBOLS, _ID, _SEGMENT, _MINIMUM, _BUILD = 0x2, 0xD, 0x19, 0x24, 0x32
_RUN_PATH, _WEAK = 0x8000001C, 0x80000018
# Plain, weak, re-exported, lazy and upward.
_NEEDS = (0xC, _WEAK, 0x8000001F, 0x20, 0x80000023)
_MACOS = 1
# Java's class files start as universal binaries do, and go on with a version of at least 45.
_MAX_SLICES = 20


def slices_of(content: Content) -> list[Slice]:
    """One for each 64-bit architecture that dyld could load. No macOS that Python supports runs others."""
    whole = Window(content)
    magic, windows = whole.read(0, 4), [whole]
    if magic != THIN:
        total = whole.unpack(">I", 4)[0] if whole.size >= 8 else 0
        layout = ">8xII4x" if magic == FAT else ">8xQQ8x"
        places = whole.table(layout, 8, total) if total <= _MAX_SLICES else []
        windows = [Window(content, *place) for place in places]
    found = (Slice(window) for window in windows if window.read(0, 4) == THIN)
    return [item for item in found if item.kind in (_PROGRAM, _LIBRARY, _BUNDLE)]


def read_macho(content: Content) -> Binary | None:
    parts = [item.describe() for item in slices_of(content)]
    if len(parts) < 2:
        return next(iter(parts), None)
    needed = _union(part.needed for part in parts)
    return Binary(
        "macho",
        _union(part.archs for part in parts),
        is_program=parts[0].is_program,
        soname=parts[0].soname,
        needed=needed,
        weak=frozenset(
            need for need in needed if all(need in part.weak for part in parts if need in part.needed)
        ),
        run_path=_union(part.run_path for part in parts),
        imports=frozenset().union(*(part.imports for part in parts)),
        modules=_union(part.modules for part in parts),
        minimum_os={arch: version for part in parts for arch, version in part.minimum_os.items()},
    )


def _union(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def command_size(name: str, *, is_run_path: bool) -> int:
    """The bytes that a load command with this name takes."""
    return ((12 if is_run_path else 24) + len(name.encode(errors="surrogateescape")) + 8) & ~7


class Slice:
    def __init__(self, window: Window) -> None:
        self._window = window
        cpu, self.kind, total, size = window.unpack("<4xI4xIII", 0)
        self.arch = _CPUS.get(cpu, f"cpu {cpu:#x}")
        self._commands = list(_commands(window.read(_HEADER_SIZE, size), total))

    def _all(self, *kinds: int) -> list[bytes]:
        return [body for kind, body in self._commands if kind in kinds]

    def _names(self, *kinds: int) -> tuple[str, ...]:
        return tuple(Strings(body)[_unpack("<8xI", body)[0]] for body in self._all(*kinds))

    @property
    def room_for_names(self) -> int:
        """The bytes before the first section, less those of the load commands that hold no name."""
        offsets = [
            offset
            for body in self._all(_SEGMENT)
            for at in range(72, len(body) - 79, 80)
            if (offset := _unpack("<I", body, at + 48)[0])
        ]
        fixed = sum(len(body) for kind, body in self._commands if kind not in (*_NEEDS, _ID, _RUN_PATH))
        return min(offsets, default=self._window.size) - _HEADER_SIZE - fixed

    def describe(self) -> Binary:
        if any(sum(_unpack("<40xQQ", body)) > self._window.size for body in self._all(_SEGMENT)):
            raise Malformed("it is truncated")
        imports, modules = self._symbols()
        packed = max(self._minimum_versions(), default=0)
        return Binary(
            "macho",
            (self.arch,),
            is_program=self.kind == _PROGRAM,
            soname=next(iter(self._names(_ID)), None),
            needed=_union([self._names(*_NEEDS)]),
            weak=frozenset(self._names(_WEAK)),
            run_path=self._names(_RUN_PATH),
            imports=imports,
            modules=modules,
            minimum_os={self.arch: (packed >> 16, packed >> 8 & 0xFF)} if packed else {},
        )

    def _minimum_versions(self) -> list[int]:
        builds = (_unpack("<8xII", body) for body in self._all(_BUILD))
        return [
            *(_unpack("<8xI", body)[0] for body in self._all(_MINIMUM)),
            *(version for system, version in builds if system == _MACOS),
        ]

    def _symbols(self) -> tuple[frozenset[str], tuple[str, ...]]:
        """What it imports, and the modules that it defines. C names lose the underscore that the compiler added."""
        tables = self._all(_SYMBOLS)
        if not tables:
            return frozenset(), ()
        offset, total, names_offset, names_size = _unpack("<8xIIII", tables[0])
        names, imports, modules = Strings(self._window.read(names_offset, names_size)), set(), []
        for name, kind in struct.iter_unpack("<IB11x", self._window.read(offset, total * 16)):
            if kind == 0x1:
                imports.add(names[name].removeprefix("_"))
            elif (
                kind == 0xF
                and names.data.startswith(b"_Py", name)
                and names[name][1:].startswith(INIT_PREFIXES)
            ):
                modules.append(names[name][1:].partition("_")[2])
        return frozenset(imports), tuple(sorted(modules))


def _commands(data: bytes, total: int) -> Iterator[tuple[int, bytes]]:
    at = 0
    for _ in range(total):
        kind, size = _unpack("<II", data, at)
        if size < 8 or at + size > len(data):
            raise Malformed("one of its load commands has an impossible size")
        yield kind, data[at : at + size]
        at += size


def _unpack(layout: str, data: bytes, offset: int = 0) -> tuple[int, ...]:
    if offset + struct.calcsize(layout) > len(data):
        raise Malformed("one of its load commands is cut short")
    return struct.unpack_from(layout, data, offset)
