"""What the link stage needs to know about a binary, whatever its format."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Content

# No real table comes near this: the largest string table in PyTorch is 6 MiB.
MAX_TABLE_SIZE = 256 << 20
MAX_NAME_SIZE = 64 << 10
INIT_PREFIXES = ("PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_")

_PYTHON_DLL_PREFIXES = ("python", "libpython", "libpypy")
# Reads up to this size are served from one cached page.
_MAX_RECORD_SIZE = 256
_PAGE_SIZE = 4096


def module_of(init_function: str) -> str:
    """The module that a function with one of the INIT_PREFIXES initializes."""
    return init_function.partition("_")[2]


class Malformed(Exception):
    """The reason why a binary cannot be read."""


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn damage into an error that names the file."""
    hint = "build it again; if it is only data, list it in libraries.ignore"
    try:
        yield
    except Malformed as error:
        raise WheelsetError(f"{label} is a damaged binary: {error}", hint) from None
    except struct.error:
        raise WheelsetError(f"{label} is a damaged binary: it is truncated", hint) from None


class Binding(NamedTuple):
    """Where a binary expects an imported symbol."""

    library: str
    """One of its dependencies, spelled as in `Binary.needed`."""
    version: str | None = None


class Imports:
    """Collects a binary's imports. Of several references to one name, the first that is not weak counts."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.weak: set[str] = set()
        self.bindings: dict[str, Binding] = {}

    def add(self, name: str, binding: Binding | None, *, is_weak: bool) -> None:
        if name not in self.names:
            self.names.add(name)
            if is_weak:
                self.weak.add(name)
        elif name in self.weak and not is_weak:
            self.weak.remove(name)
            self.bindings.pop(name, None)
        else:
            return
        if binding:
            self.bindings[name] = binding


class Exports:
    """The symbols that a binary defines for others."""

    def __init__(self, names: Iterable[str] = (), reexported: Iterable[str] = ()) -> None:
        self._names = frozenset(names)
        self.reexported = tuple(reexported)
        """The dependencies whose symbols it offers as its own."""
        self.versions: frozenset[str] = frozenset()
        """The symbol versions that it defines."""

    @property
    def names(self) -> Set[str]:
        return self._names

    def defines(self, name: str, version: str | None) -> bool:
        return name in self.names

    def among(self, names: set[str]) -> set[str]:
        """Those of these names that it defines, in whichever version."""
        return set(names & self.names)


@dataclass(frozen=True)
class Binary:
    """A shared library or a program, as its dynamic loader sees it."""

    format: str
    archs: tuple[str, ...]
    is_program: bool = False
    soname: str | None = None
    needed: tuple[str, ...] = ()
    """Its dependencies, spelled as in the file."""
    weak: frozenset[str] = frozenset()
    """Dependencies whose absence does not stop it from loading."""
    run_path: tuple[str, ...] = ()
    passes_run_path_on: bool = True
    """False for DT_RUNPATH, which serves only the binary's own dependencies and comes after LD_LIBRARY_PATH."""
    imports: frozenset[str] = frozenset()
    weak_imports: frozenset[str] = frozenset()
    """Those of the imports that it loads without."""
    bindings: Mapping[str, Binding] = field(default_factory=dict)
    """For each import that names its library: a versioned one in ELF, any in PE, and most in Mach-O."""
    exports: Exports = field(default_factory=Exports, compare=False, repr=False)
    versions: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """For each library and symbol version that it requires, one symbol that has that version."""
    modules: tuple[str, ...] = ()
    """The Python modules whose init functions it exports."""
    executable_stack: bool = False
    build_id: str | None = None
    isa_level: int = 0
    """The x86-64 level, from 1 to 4, that an ELF file says it needs. 0 if it does not say."""
    libc: str | None = None
    minimum_os: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The oldest macOS that each architecture runs on."""
    defects: tuple[str, ...] = ()
    """Why the dynamic loader refuses it as it is, in words that follow its name. Any edit mends them."""
    sections: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Offset and size, by name."""
    forwards_to: tuple[str, ...] = ()
    """The DLLs that define some of its exports for it. They are among the dependencies."""
    search_flags: int = 0
    """A PE file's /DEPENDENTLOADFLAG, which limits where Windows looks for its dependencies."""
    linker_version: tuple[int, ...] = ()
    """Of a PE file. Microsoft's linker has the version of the toolset."""

    def has_code_for(self, archs: Iterable[str]) -> bool:
        """For any of them."""
        return not set(self.archs).isdisjoint(archs)

    @cached_property
    def uses_python(self) -> bool:
        if self.modules:
            return True
        names = [name for name in self.imports if name.startswith(("Py", "_Py"))]
        if self.format == "pe":
            return any(self.bindings[name].library.lower().startswith(_PYTHON_DLL_PREFIXES) for name in names)
        return bool(names)


class Window:
    """Reads that are checked against the file's size, since every offset comes from the file itself."""

    def __init__(self, content: Content, start: int = 0, size: int | None = None) -> None:
        self._content = content
        self._start = start
        if size is None:
            size = content.size - start
        self.size = size
        self._page = b""
        self._page_offset = 0

    def read(self, offset: int, count: int) -> bytes:
        if offset < 0 or count < 0 or offset + count > self.size:
            raise Malformed("it is truncated")
        if self._start + self.size > self._content.size:
            raise Malformed("it is truncated")
        if count > MAX_TABLE_SIZE:
            raise Malformed("one of its tables is larger than the limit of 256 MiB")
        if count > _MAX_RECORD_SIZE:
            return self._content.read_at(self._start + offset, count)
        return self._read_record(offset, count)

    def _read_record(self, offset: int, count: int) -> bytes:
        """Read through a cached page, because records come in chains and each read may mean opening a file."""
        within = offset - self._page_offset
        if within < 0 or within + count > len(self._page):
            self._page = self._content.read_at(self._start + offset, _PAGE_SIZE)
            self._page_offset = offset
            within = 0
        return self._page[within : within + count]

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout)))

    def table(self, layout: str, offset: int, count: int) -> list[tuple[Any, ...]]:
        data = self.read(offset, count * struct.calcsize(layout))
        return list(struct.iter_unpack(layout, data))


class Strings:
    """A table of names that each end with a zero byte, indexed by offset."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        # Names may overlap, so without a limit a small file could yield gigabytes of them.
        self._allowance = 8 * len(data) + (1 << 20)

    def __getitem__(self, offset: int) -> str:
        end = self.data.find(b"\0", offset, offset + MAX_NAME_SIZE)
        self._allowance -= end - offset
        if end < 0 or self._allowance < 0:
            raise Malformed("its string table is damaged")
        return self.data[offset:end].decode(errors="surrogateescape")

    def at_all(self, offsets: list[int]) -> list[str]:
        """Many names at once, which for a large library is several times faster than one by one."""
        if not self.data.isascii():
            return [self[offset] for offset in offsets]
        text = self.data.decode("ascii")
        names = []
        allowance = self._allowance
        for offset in offsets:
            end = text.find("\0", offset)
            allowance -= end - offset
            if not 0 <= end - offset < MAX_NAME_SIZE or allowance < 0:
                raise Malformed("its string table is damaged")
            names.append(text[offset:end])
        self._allowance = allowance
        return names
