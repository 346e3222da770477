"""Reads the imports and exports of Windows' DLLs and programs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from wheelset.binary.model import INIT_PREFIXES, Binary, Malformed, Window
from wheelset.wheel.content import Content

_MACHINES = {0x8664: "x86_64", 0xAA64: "aarch64", 0x14C: "i686", 0x1C4: "armv7l"}
_EXPORTS, _IMPORTS, _DELAYED, _DOTNET = 0, 1, 13, 14
_IS_DLL, _ONLY_BYTECODE = 0x2000, 1
_PAGE = 64 << 10
# The linker cuts a name at 4,096 characters.
_MAX_NAME = 4097
# Tables may point at each other's entries, so a small file could otherwise take hours. An export table holds 65,535.
_MAX_READS = 1 << 19


def read_pe(content: Content) -> Binary | None:
    """None for DOS programs, .NET assemblies, and text that happens to start with "MZ"."""
    window = Window(content)
    if window.size < 64:
        return None
    (start,) = window.unpack("<I", 60)
    if start + 4 > window.size or window.read(start, 4) != b"PE\0\0":
        return None
    return _Image(window, start).describe()


class _Image:
    def __init__(self, window: Window, start: int) -> None:
        self._window, self._reads = window, 0
        self._pages: dict[int, bytes] = {}
        self._machine, sections, _, _, _, size, self._flags = window.unpack("<HHIIIHH", start + 4)
        (magic,) = window.unpack("<H", start + 24)
        if magic not in (0x10B, 0x20B):
            raise Malformed("its optional header is of no known kind")
        self._word = 8 if magic == 0x20B else 4
        at = start + 24 + (108 if magic == 0x20B else 92)
        tables = window.table("<II", at + 4, min(window.unpack("<I", at)[0], 16))
        self._tables = {index: address for index, (address, _) in enumerate(tables) if address}
        # Windows itself has long refused more than 96.
        self._sections = window.table("<12xIII16x", start + 24 + size, sections)[:256]
        if any(offset + length > window.size for _, length, offset in self._sections if offset):
            raise Malformed("it is truncated")

    def describe(self) -> Binary | None:
        if _DOTNET in self._tables and self._number(self._tables[_DOTNET] + 16) & _ONLY_BYTECODE:
            return None
        direct, delayed = dict(self._libraries(_IMPORTS)), dict(self._libraries(_DELAYED))
        needed = direct | delayed
        # Only Python's symbols decide anything, and a library may import a hundred thousand others.
        imports = (
            name
            for library, table in needed.items()
            if library.lower().startswith(("python", "libpython", "libpypy"))
            for name in self._imported(table)
        )
        return Binary(
            "pe",
            (_MACHINES.get(self._machine, f"machine {self._machine:#x}"),),
            is_program=not self._flags & _IS_DLL,
            needed=tuple(needed),
            weak=frozenset(delayed.keys() - direct.keys()),
            imports=frozenset(imports),
            modules=tuple(dict.fromkeys(self._modules())),
        )

    def _libraries(self, kind: int) -> Iterator[tuple[str, int]]:
        """Each library's name, and the address of the list of what is taken from it."""
        size, name_at = (20, 12) if kind == _IMPORTS else (32, 4)
        for entry in count(self._tables[kind], size) if kind in self._tables else ():
            if not (name := self._number(entry + name_at)):
                return
            lookup = self._number(entry) if kind == _IMPORTS else 0
            yield self._text(name), lookup or self._number(entry + 16)

    def _imported(self, table: int) -> Iterator[str]:
        for entry in count(table, self._word):
            if not (value := self._number(entry, self._word)):
                return
            if not value >> (self._word * 8 - 1):
                yield self._text(value + 2)

    def _modules(self) -> Iterator[str]:
        """Exports are sorted, so that Windows can search them by halves. So do we."""
        if _EXPORTS not in self._tables:
            return
        total, table = (self._number(self._tables[_EXPORTS] + at) for at in (24, 32))
        low, high = 0, total
        while low < high:
            middle = (low + high) // 2
            before = self._text(self._number(table + 4 * middle)) < "PyInit"
            low, high = (middle + 1, high) if before else (low, middle)
        for index in range(low, total):
            name = self._text(self._number(table + 4 * index))
            if not name.startswith("Py"):
                return
            if name.startswith(INIT_PREFIXES):
                yield name.partition("_")[2]

    def _number(self, address: int, size: int = 4) -> int:
        data = self._bytes(address, size)
        if len(data) < size:
            raise Malformed("one of its tables runs past its section")
        return int.from_bytes(data, "little")

    def _text(self, address: int) -> str:
        name, end, _ = self._bytes(address, _MAX_NAME).partition(b"\0")
        if not end:
            raise Malformed("one of its names has no end")
        self._reads += len(name) >> 6
        return name.decode(errors="surrogateescape")

    def _bytes(self, address: int, size: int) -> bytes:
        """Fewer than `size` at the end of a section."""
        self._reads += 1
        if self._reads > _MAX_READS:
            raise Malformed("its tables have no end")
        for start, length, offset in self._sections:
            if start <= address < start + length:
                page, within = divmod(offset + address - start, _PAGE)
                return self._page(page)[within : within + min(size, start + length - address)]
        raise Malformed("one of its tables lies outside the file")

    def _page(self, index: int) -> bytes:
        """Pages overlap by the longest name, so that no read spans two."""
        if index not in self._pages:
            if len(self._pages) > 1024:
                self._pages.clear()
            start = index * _PAGE
            self._pages[index] = self._window.read(start, min(_PAGE + _MAX_NAME, self._window.size - start))
        return self._pages[index]
