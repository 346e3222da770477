"""A reader for ELF files of either width and byte order, which sees them as the dynamic loader does."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wheelset.binary.model import INIT_PREFIXES, Binary, Malformed, Strings, Window
from wheelset.wheel.content import Content

ET_EXEC, ET_DYN = 2, 3
PT_NULL, PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_GNU_STACK = 0, 1, 2, 3, 4, 0x6474E551
DT_NEEDED, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SONAME, DT_RPATH, DT_RUNPATH = (
    1,
    4,
    5,
    6,
    10,
    14,
    15,
    29,
)
DT_GNU_HASH, DT_VERSYM, DT_FLAGS_1, DT_VERDEF, DT_VERNEED = (
    0x6FFFFEF5,
    0x6FFFFFF0,
    0x6FFFFFFB,
    0x6FFFFFFC,
    0x6FFFFFFE,
)
PF_X, PF_READ_WRITE, DF_1_PIE, SHT_NOBITS, SHT_DYNSYM, NT_GNU_BUILD_ID = 1, 6, 0x08000000, 8, 11, 3

# PyTorch's largest library has fewer than 100,000.
MAX_SYMBOLS = 4_000_000
# Room for every version that an index can name. Records far apart would each inflate a packed file again.
MAX_VERSION_TABLE_SIZE = 2 << 20
_MAX_RECORDS = 65536
_GPUS = {190, 205, 224}  # CUDA, Intel GT and AMD GPU code, which a driver loads as data
_MACHINES = {3: "i686", 8: "mips", 20: "ppc", 21: "ppc64", 22: "s390x", 40: "armv7l", 62: "x86_64", 164: "hexagon",
             183: "aarch64", 243: "riscv64", 258: "loongarch64"}  # fmt: skip
_INIT_PREFIXES = tuple(map(str.encode, INIT_PREFIXES))


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int
    align: int


class Elf:
    def __init__(self, content: Content) -> None:
        self.file = Window(content)
        width, order = self.file.read(4, 2)
        if width not in (1, 2) or order not in (1, 2):
            raise Malformed("its header names no known word size and byte order")
        self.wide, self.order = width == 2, "<" if order == 1 else ">"
        header = self.file.unpack(self.order + ("HHIQQQIHHHHHH" if self.wide else "HHIIIIIHHHHHH"), 16)
        self.type, self.machine, _, _, self.segments_offset, self._sections_offset = header[:6]
        self.segment_size, self._segment_count, _, self._section_count, self._names_index = header[8:]
        self.dynamic_layout = self.order + ("qQ" if self.wide else "iI")

    def describe(self) -> Binary | None:
        if self.type not in (ET_EXEC, ET_DYN) or self.machine in _GPUS or self._is_debug_file():
            return None
        self._check_segments()
        self._check_edited_tables()
        needed = tuple(self.strings[value] for tag, value in self.dynamic if tag == DT_NEEDED)
        imports, versions, modules = self._read_symbols()
        if strays := {library for library, _ in versions} - set(needed):
            raise Malformed(f"its version table names {min(strays)}, which its needed list does not")
        soname, runpath, rpath = map(self.text, (DT_SONAME, DT_RUNPATH, DT_RPATH))
        search = rpath if runpath is None else runpath
        has_interpreter = any(segment.type == PT_INTERP for segment in self.segments)
        return Binary(
            "elf",
            (self._arch(),),
            is_program=self.type == ET_EXEC
            or bool(self.tags.get(DT_FLAGS_1, 0) & DF_1_PIE)
            or (has_interpreter and not soname),
            soname=soname,
            needed=needed,
            run_path=tuple(search.split(":")) if search else (),
            passes_run_path_on=runpath is None,
            imports=imports,
            versions=versions,
            modules=modules,
            executable_stack=self._wants_executable_stack(),
            build_id=self._build_id(),
            libc=_libc(needed),
            sections={
                name: (offset, size) for name, kind, offset, size in self._sections if kind != SHT_NOBITS
            },
        )

    @cached_property
    def segments(self) -> list[Segment]:
        layout = self.order + ("IIQQQQQQ" if self.wide else "IIIIIIII")
        if self._segment_count and self.segment_size != struct.calcsize(layout):
            raise Malformed("its program headers have the wrong size")
        rows = self.file.table(layout, self.segments_offset, self._segment_count)
        if self.wide:
            return [Segment(r[0], r[1], r[2], r[3], r[5], r[7]) for r in rows]
        return [Segment(r[0], r[6], r[1], r[2], r[4], r[7]) for r in rows]

    @cached_property
    def dynamic_segment(self) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == PT_DYNAMIC), None)

    @cached_property
    def dynamic(self) -> list[tuple[int, int]]:
        if self.dynamic_segment is None:
            return []
        count = min(self.dynamic_segment.size // struct.calcsize(self.dynamic_layout), _MAX_RECORDS)
        rows = self.file.table(self.dynamic_layout, self.dynamic_segment.offset, count)
        return rows[: next((at for at, row in enumerate(rows) if row[0] == 0), count)]

    @cached_property
    def tags(self) -> dict[int, int]:
        return dict(self.dynamic)

    @cached_property
    def strings(self) -> Strings:
        if DT_STRTAB not in self.tags:
            return Strings(b"")
        return Strings(self.file.read(self.offset_of(DT_STRTAB), self.tags.get(DT_STRSZ, 0)))

    def text(self, tag: int) -> str | None:
        return self.strings[self.tags[tag]] if tag in self.tags else None

    def offset_of(self, tag: int) -> int:
        address = self.tags[tag]
        for segment in self.segments:
            if segment.type == PT_LOAD and 0 <= address - segment.address < segment.size:
                return address - segment.address + segment.offset
        raise Malformed("its dynamic section points outside the file")

    def symbols(self) -> Iterator[tuple[int, int]]:
        """Each dynamic symbol's offset in the string table, and its section: 0 if it is undefined."""
        if DT_SYMTAB not in self.tags:
            return iter(())
        layout = self.order + ("I2xH16x" if self.wide else "I10xH")
        size = struct.calcsize(layout)
        return struct.iter_unpack(
            layout, self.file.read(self.offset_of(DT_SYMTAB), size * _limited(self._symbol_count(size)))
        )

    def version_needs(self) -> Iterator[tuple[int, int, int]]:
        """The string offsets of a library and of a version needed from it, and that version's index."""
        count = 0
        for at, (library, first, _) in self._chain(DT_VERNEED, 0, "4xIII"):
            for _, (index, name, _) in self._chain(DT_VERNEED, at + first, "6xHII"):
                if (count := count + 1) > _MAX_RECORDS:
                    raise Malformed("its version table has no end")
                yield library, name, index & 0x7FFF

    def version_definitions(self) -> Iterator[int]:
        for at, (first, _) in self._chain(DT_VERDEF, 0, "12xII"):
            yield self._version_record(self.offset_of(DT_VERDEF), at + first, "I")[0]

    def _chain(self, tag: int, at: int, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Records that each end with the distance to the next. `at` counts from the start of the table."""
        if tag not in self.tags:
            return
        start = self.offset_of(tag)
        for _ in range(_MAX_RECORDS):
            record = self._version_record(start, at, layout)
            yield at, record
            if not record[-1]:
                return
            at += record[-1]
        raise Malformed("its version table has no end")

    def _version_record(self, start: int, at: int, layout: str) -> tuple[int, ...]:
        if at > MAX_VERSION_TABLE_SIZE:
            raise Malformed("its version table is larger than the limit of 2 MiB")
        return self.file.unpack(self.order + layout, start + at)

    def _read_symbols(self) -> tuple[frozenset[str], dict[tuple[str, str], str], tuple[str, ...]]:
        table = self.strings.data
        has_init = b"PyInit" in table or b"PyModExport_" in table
        undefined, modules = {}, []
        for index, (name, section) in enumerate(self.symbols()):
            if not section and name:
                undefined[index] = self.strings[name]
            elif has_init and table.startswith(_INIT_PREFIXES, name):
                modules.append(self.strings[name].partition("_")[2])
        askers: dict[int, str] = {}
        if DT_VERSYM in self.tags and undefined:
            indexes = self.file.unpack(f"{self.order}{max(undefined) + 1}H", self.offset_of(DT_VERSYM))
            askers = {indexes[index] & 0x7FFF: name for index, name in undefined.items()}
        versions = {
            (self.strings[lib], self.strings[name]): askers.get(index, "")
            for lib, name, index in self.version_needs()
        }
        return frozenset(undefined.values()), versions, tuple(modules)

    def _symbol_count(self, symbol_size: int) -> int:
        for _, kind, _, size in self._sections:
            if kind == SHT_DYNSYM:
                return size // symbol_size
        # Section headers are optional. The hash tables, which the loader uses, also give the count.
        if DT_HASH in self.tags:
            return int(self.file.unpack(self.order + "4xI", self.offset_of(DT_HASH))[0])
        if DT_GNU_HASH not in self.tags:
            return 0
        at = self.offset_of(DT_GNU_HASH)
        buckets, first, bloom_words = self.file.unpack(self.order + "III", at)
        at += 16 + bloom_words * (8 if self.wide else 4)
        last = int(max(self.file.unpack(f"{self.order}{_limited(buckets)}I", at), default=0))
        if last < first:
            return int(first)
        for index in range(last, last + _MAX_RECORDS):
            if self.file.unpack(self.order + "I", at + 4 * (buckets + index - first))[0] & 1:
                return index + 1
        raise Malformed("its hash table has no end")

    @cached_property
    def _sections(self) -> list[tuple[str, int, int, int]]:
        """Name, type, offset and size."""
        if not self._sections_offset:
            return []
        layout = self.order + ("II16xQQ24x" if self.wide else "II8xII16x")
        rows = self.file.table(layout, self._sections_offset, self._section_count)
        if not 0 < self._names_index < len(rows):
            return [("", kind, offset, size) for _, kind, offset, size in rows]
        names = Strings(self.file.read(*rows[self._names_index][2:]))
        return [(names[name], kind, offset, size) for name, kind, offset, size in rows]

    def _wants_executable_stack(self) -> bool:
        """On x86, glibc takes a file that does not say for one that does."""
        stated = [segment.flags & PF_X for segment in self.segments if segment.type == PT_GNU_STACK]
        return any(stated) if stated else bool(self.dynamic) and self._arch() in ("x86_64", "i686")

    def _is_debug_file(self) -> bool:
        return any(name == ".text" and kind == SHT_NOBITS for name, kind, _, _ in self._sections)

    def _check_segments(self) -> None:
        for segment in self.segments:
            if segment.type != PT_LOAD:
                continue
            if segment.size and segment.offset + segment.size > self.file.size:
                raise Malformed("it is truncated")
            # The loader maps whole pages, and none is smaller than this.
            if (segment.address - segment.offset) % min(max(segment.align, 1), 4096):
                raise Malformed("a segment's address and offset are not aligned alike")

    def _check_edited_tables(self) -> None:
        """Only an edit reads these, and by then the file's name is no longer at hand for the message."""
        paths = (value for tag, value in self.dynamic if tag in (DT_RPATH, DT_RUNPATH))
        for offset in (*paths, *self.version_definitions()):
            self.strings[offset]

    def _build_id(self) -> str | None:
        for segment in [segment for segment in self.segments if segment.type == PT_NOTE][:16]:
            notes, at = self.file.read(segment.offset, min(segment.size, 4096)), 0
            while at + 12 <= len(notes):
                name_size, size, kind = struct.unpack_from(self.order + "III", notes, at)
                start = at + 12 + -(-name_size // 4) * 4
                if kind == NT_GNU_BUILD_ID and notes[at + 12 : at + 16] == b"GNU\0":
                    return notes[start : start + size].hex()
                at = start + -(-size // 4) * 4
        return None

    def _arch(self) -> str:
        name = _MACHINES.get(self.machine, f"machine-{self.machine}")
        if name == "ppc64" and self.order == "<":
            return "ppc64le"
        if name == "aarch64" and self.order == ">":
            return "aarch64_be"
        return name if self.wide or not name.endswith(("64", "x")) else f"{name}-32bit"


def _limited(count: int) -> int:
    if count > MAX_SYMBOLS:
        raise Malformed(f"it is beyond the limit of {MAX_SYMBOLS:,} symbols")
    return count


def _libc(needed: tuple[str, ...]) -> str | None:
    if any(name == "libc.so" or name.startswith(("libc.musl-", "ld-musl-")) for name in needed):
        return "musl"
    return "glibc" if "libc.so.6" in needed else None
