"""Writes a forwarder: an ELF library with no code, which needs another library and so stands for a link to it.

`dlsym` searches a library's dependencies too, so a handle to the forwarder finds the real library's symbols.

A linker looks no further than the file that `-l` names. From an empty one it would take nothing, and with
`--as-needed` it would then silently leave the library out. So a forwarder can list the real symbols for linkers.
Its hash tables, which are all that a dynamic loader searches, stay empty.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from wheelset.binary import elf, elf_symbols, magic
from wheelset.binary.elf import Elf
from wheelset.binary.model import Strings
from wheelset.wheel.content import Content

_EM_MIPS = 8
_SHN_ABS = 0xFFF1

_SHT_PROGBITS = 1
_SHT_STRTAB = 3
_SHT_HASH = 5
_SHT_DYNAMIC = 6
_SHT_GNU_HASH = 0x6FFFFFF6
_SHF_WRITE = 1
_SHF_ALLOC = 2

_DT_PLTGOT = 3
_DT_SYMENT = 11
_DT_MIPS_LOCAL_GOTNO = 0x7000000A
_DT_MIPS_SYMTABNO = 0x70000011
_DT_MIPS_GOTSYM = 0x70000013

_SEGMENT_COUNT = 3
# The largest page size of any processor that Linux runs on.
_PAGE_SIZE = 64 << 10
# A program that copies a variable out of a library aligns the copy no better than the variable's section.
_DATA_ALIGNMENT = 64
_RESERVED_GOT_ENTRIES = 2

_SECTION_NAMES = ("", ".dynstr", ".dynsym", ".hash", ".gnu.hash", ".data", ".dynamic", ".shstrtab")


class _Section(NamedTuple):
    type: int
    data: bytes
    flags: int = _SHF_ALLOC
    link: str = ""
    info: int = 0
    entry_size: int = 0


def write_forwarder(real: Content, *, soname: str, needed: str, run_path: str, for_linkers: bool) -> bytes:
    """A forwarder for the processor and ABI of `real`, which the dynamic loader knows as `needed`."""
    writer = _Writer(Elf(real))
    names = {elf.DT_NEEDED: needed, elf.DT_SONAME: soname, elf.DT_RUNPATH: run_path}
    return writer.write(names, for_linkers)


def forwarded_to(content: Content) -> str | None:
    """The library that a file needs, if the file has no code and no symbols of its own."""
    if content.read_at(0, len(magic.ELF)) != magic.ELF:
        return None
    file = Elf(content)
    if not file.segments or any(segment.flags & elf.PF_X for segment in file.segments):
        return None
    if len(file.values_of(elf.DT_NEEDED)) != 1:
        return None
    if elf_symbols.first_hashed(file) < elf_symbols.symbol_table(file).size:
        return None
    return file.text(elf.DT_NEEDED)


class _Writer:
    """The file is one writable segment at address 0, so each address equals its offset."""

    def __init__(self, real: Elf) -> None:
        self._real = real
        self._header_layout = real.layout(bits32="16sHHIIIIIHHHHHH", bits64="16sHHIQQQIHHHHHH")
        self._segment_layout = real.layout(bits32="8I", bits64="II6Q")
        self._section_layout = real.layout(bits32="10I", bits64="II4QII2Q")
        self._symbol_layout = real.layout(bits32="I10sH", bits64="I2sH16s")
        self._symbol_size = struct.calcsize(self._symbol_layout)
        self._header_size = struct.calcsize(self._header_layout)
        self._segment_size = struct.calcsize(self._segment_layout)
        self._image = bytearray(self._header_size + _SEGMENT_COUNT * self._segment_size)
        self._strings = bytearray(1)
        self._sections: dict[str, _Section] = {}
        self._offsets: dict[str, int] = {}

    def write(self, names: dict[int, str], for_linkers: bool) -> bytes:
        dynamic = {tag: self._add_string(name) for tag, name in names.items()}
        symbols = [bytes(self._symbol_size)]
        if for_linkers:
            symbols += self._real_symbols()
        dynamic |= self._add_tables(symbols)
        self._add_dynamic(dynamic)
        loaded_size = len(self._image)
        sections_offset = self._add_section_headers()
        headers = self._file_header(sections_offset) + self._segment_headers(loaded_size)
        self._image[: len(headers)] = headers
        return bytes(self._image)

    def _add_string(self, text: str) -> int:
        offset = len(self._strings)
        self._strings += text.encode(errors="surrogateescape") + b"\0"
        return offset

    def _real_symbols(self) -> list[bytes]:
        """Without versions: before 2.30, glibc wants a versioned symbol in the very file that was linked to."""
        table = elf_symbols.symbol_table(self._real)
        versions = elf_symbols.symbol_versions(self._real, table.size)
        names = Strings(self._real.strings.data)
        # The section's index is the third field in both widths.
        records = struct.iter_unpack(self._symbol_layout, table.data)
        symbols = []
        for (name, info, section), record, version in zip(table.rows(), records, versions, strict=True):
            if not elf_symbols.is_export(info, section) or version & elf_symbols.NOT_DEFAULT_VERSION:
                continue
            if section != _SHN_ABS:
                section = _SECTION_NAMES.index(".data")
            new_name = self._add_string(names[name])
            symbols.append(struct.pack(self._symbol_layout, new_name, record[1], section, *record[3:]))
        return symbols

    def _add_tables(self, symbols: list[bytes]) -> dict[int, int]:
        """Returns the dynamic entries that describe them."""
        real = self._real
        count = len(symbols)
        hash_layout = real.byte_order + elf_symbols.hash_entry_format(real) * 2
        hash_entry_size = struct.calcsize(hash_layout) // 2
        # Each has one bucket, which is empty. The GNU table also has one word of Bloom filter.
        sysv_hash = struct.pack(hash_layout, 1, count) + bytes((1 + count) * hash_entry_size)
        gnu_hash = struct.pack(real.byte_order + "IIII", 1, count, 1, 0) + bytes(real.word_size + 4)
        symbol_table = _Section(
            elf.SHT_DYNSYM, b"".join(symbols), link=".dynstr", info=1, entry_size=self._symbol_size
        )
        entries = {
            elf.DT_STRTAB: self._add(".dynstr", _Section(_SHT_STRTAB, bytes(self._strings))),
            elf.DT_STRSZ: len(self._strings),
            elf.DT_SYMTAB: self._add(".dynsym", symbol_table),
            _DT_SYMENT: self._symbol_size,
            elf.DT_HASH: self._add(
                ".hash", _Section(_SHT_HASH, sysv_hash, link=".dynsym", entry_size=hash_entry_size)
            ),
            elf.DT_GNU_HASH: self._add(".gnu.hash", _Section(_SHT_GNU_HASH, gnu_hash, link=".dynsym")),
        }
        data = bytes(_RESERVED_GOT_ENTRIES * real.word_size)
        data_offset = self._add(".data", _Section(_SHT_PROGBITS, data, _SHF_ALLOC | _SHF_WRITE))
        if real.header.machine == _EM_MIPS:
            # There, the loader fills in every library's global offset table, without asking whether it has one.
            entries[_DT_PLTGOT] = data_offset
            entries[_DT_MIPS_LOCAL_GOTNO] = _RESERVED_GOT_ENTRIES
            entries[_DT_MIPS_SYMTABNO] = count
            entries[_DT_MIPS_GOTSYM] = count
        return entries

    def _add_dynamic(self, entries: dict[int, int]) -> None:
        layout = self._real.dynamic_layout
        data = b"".join(struct.pack(layout, *entry) for entry in [*entries.items(), (elf.DT_NULL, 0)])
        flags = _SHF_ALLOC | _SHF_WRITE
        self._add(".dynamic", _Section(_SHT_DYNAMIC, data, flags, ".dynstr", 0, struct.calcsize(layout)))

    def _add(self, name: str, section: _Section) -> int:
        self._offsets[name] = self._append(section.data, self._alignment_of(name))
        self._sections[name] = section
        return self._offsets[name]

    def _alignment_of(self, name: str) -> int:
        if name == ".data":
            return _DATA_ALIGNMENT
        return self._real.word_size

    def _append(self, data: bytes, alignment: int) -> int:
        self._image += bytes(-len(self._image) % alignment)
        offset = len(self._image)
        self._image += data
        return offset

    def _add_section_headers(self) -> int:
        """No loader reads these, but linkers, patchelf and auditwheel do."""
        names = "".join(f"{name}\0" for name in _SECTION_NAMES).encode()
        self._add(".shstrtab", _Section(_SHT_STRTAB, names, flags=0))
        headers = bytes(struct.calcsize(self._section_layout))
        for name in _SECTION_NAMES[1:]:
            section = self._sections[name]
            offset = self._offsets[name]
            address = offset if section.flags & _SHF_ALLOC else 0
            headers += struct.pack(
                self._section_layout,
                names.index(f"\0{name}\0".encode()) + 1,
                section.type,
                section.flags,
                address,
                offset,
                len(section.data),
                _SECTION_NAMES.index(section.link),
                section.info,
                self._alignment_of(name),
                section.entry_size,
            )
        return self._append(headers, self._real.word_size)

    def _file_header(self, sections_offset: int) -> bytes:
        ident, _, machine, version, _, _, _, flags, *_ = self._real.window.unpack(self._header_layout, 0)
        entry_point = 0
        return struct.pack(
            self._header_layout,
            ident,
            elf.ET_DYN,
            machine,
            version,
            entry_point,
            self._header_size,
            sections_offset,
            flags,
            self._header_size,
            self._segment_size,
            _SEGMENT_COUNT,
            struct.calcsize(self._section_layout),
            len(_SECTION_NAMES),
            _SECTION_NAMES.index(".shstrtab"),
        )

    def _segment_headers(self, loaded_size: int) -> bytes:
        dynamic_size = len(self._sections[".dynamic"].data)
        word_size = self._real.word_size
        return (
            self._segment_header(elf.PT_LOAD, 0, loaded_size, _PAGE_SIZE)
            + self._segment_header(elf.PT_DYNAMIC, self._offsets[".dynamic"], dynamic_size, word_size)
            + self._segment_header(elf.PT_GNU_STACK, 0, 0, word_size)
        )

    def _segment_header(self, kind: int, offset: int, size: int, alignment: int) -> bytes:
        flags = elf.PF_R | elf.PF_W
        extent = (offset, offset, offset, size, size)
        if self._real.is_64_bit:
            return struct.pack(self._segment_layout, kind, flags, *extent, alignment)
        return struct.pack(self._segment_layout, kind, *extent, flags, alignment)
