"""What the link stage needs to know about a binary, whatever its format."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from wheelset.wheel.content import Content

# No real table comes near this: the largest string table in PyTorch is 6 MiB.
MAX_TABLE_SIZE = 256 << 20
MAX_NAME_SIZE = 64 << 10
INIT_PREFIXES = ("PyInit_", "PyInitU_", "PyModExport_")
_RECORD, _PAGE = 256, 4096


class Malformed(Exception):
    """The reason why a binary cannot be read."""


@dataclass(frozen=True)
class Binary:
    format: str
    archs: tuple[str, ...]
    is_program: bool = False
    soname: str | None = None
    needed: tuple[str, ...] = ()
    weak: frozenset[str] = frozenset()
    """Needs whose absence does not stop it from loading."""
    run_path: tuple[str, ...] = ()
    passes_run_path_on: bool = True
    """False for DT_RUNPATH, which serves only the binary's own needs and yields to LD_LIBRARY_PATH."""
    imports: frozenset[str] = frozenset()
    versions: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """For each library and symbol version that it needs, a symbol that asks for it."""
    modules: tuple[str, ...] = ()
    """The Python modules whose init functions it exports."""
    executable_stack: bool = False
    build_id: str | None = None
    libc: str | None = None
    minimum_os: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The oldest macOS that each architecture runs on."""
    sections: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Offset and size, by name."""

    @cached_property
    def uses_python(self) -> bool:
        return bool(self.modules) or any(name.startswith(("Py", "_Py")) for name in self.imports)


class Window:
    """Reads that are checked against the file's size, since every offset comes from the file itself."""

    def __init__(self, content: Content, start: int = 0, size: int | None = None) -> None:
        self._content, self._start = content, start
        self.size = content.size - start if size is None else size
        self._page = (0, b"")

    def read(self, offset: int, count: int) -> bytes:
        if (
            offset < 0
            or count < 0
            or offset + count > self.size
            or self._start + self.size > self._content.size
        ):
            raise Malformed("it is truncated")
        if count > MAX_TABLE_SIZE:
            raise Malformed("one of its tables is larger than the limit of 256 MiB")
        if count > _RECORD:
            return self._content.read_at(self._start + offset, count)
        # Records come in chains, and each read may mean opening a file.
        at, page = self._page
        if not at <= offset <= at + len(page) - count:
            at, page = self._page = offset, self._content.read_at(self._start + offset, _PAGE)
        return page[offset - at : offset - at + count]

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout)))

    def table(self, layout: str, offset: int, count: int) -> list[tuple[Any, ...]]:
        return list(struct.iter_unpack(layout, self.read(offset, count * struct.calcsize(layout))))


class Strings:
    """A string table. Names may overlap, so a small file could otherwise yield gigabytes of them."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._allowance = 8 * len(data) + (1 << 20)

    def __getitem__(self, offset: int) -> str:
        end = self.data.find(b"\0", offset, offset + MAX_NAME_SIZE)
        self._allowance -= end - offset
        if end < 0 or self._allowance < 0:
            raise Malformed("its string table is damaged")
        return self.data[offset:end].decode(errors="surrogateescape")
