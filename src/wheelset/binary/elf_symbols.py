"""An ELF file's dynamic symbol table and its three version tables.

Names are returned as offsets in the dynamic string table, so that callers decode only those that they use.
"""

from __future__ import annotations

import struct
import sys
from array import array
from collections.abc import Iterator
from typing import NamedTuple

from wheelset.binary import elf
from wheelset.binary.elf import Elf
from wheelset.binary.model import Malformed

# PyTorch's largest library has fewer than 100,000.
MAX_SYMBOLS = 4_000_000
# Enough for every version that an index can name. Records far apart would each inflate a packed file again.
MAX_VERSION_TABLE_SIZE = 2 << 20

SHN_UNDEF = 0
# A symbol's binding is in the upper half of its info byte.
BINDING_SHIFT = 4
STB_LOCAL = 0
STB_WEAK = 2
# The top bit of a version index marks a version that is not the symbol's default.
NOT_DEFAULT_VERSION = 0x8000
VERSION_INDEX_MASK = 0x7FFF

_GNU_HASH_HEADER_SIZE = 16
_HASH_ENTRY_SIZE = 4
# IBM Z and Alpha.
_MACHINES_WITH_WIDE_HASH = (22, 0x9026)


class RequiredVersion(NamedTuple):
    """A symbol version that a dependency must define."""

    library: int
    name: int
    version_index: int


class DefinedVersion(NamedTuple):
    """A symbol version that the file itself defines."""

    name: int
    version_index: int


class SymbolTable(NamedTuple):
    layout: str
    data: bytes

    def rows(self) -> Iterator[tuple[int, int, int]]:
        """The name, the binding and type, and the section of each symbol. An import's section is SHN_UNDEF.

        These are bare tuples because naming them would take longer than all the rest of reading a large library.
        """
        return struct.iter_unpack(self.layout, self.data)

    @property
    def size(self) -> int:
        return len(self.data) // struct.calcsize(self.layout)

    # A column can be searched without a step of Python for each symbol.

    def names(self) -> array[int]:
        return self._column("I", 0)

    def infos(self) -> array[int]:
        return self._column("B", self._info_offset)

    def sections(self) -> array[int]:
        return self._column("H", self._info_offset + 2)

    @property
    def _info_offset(self) -> int:
        return struct.calcsize(self.layout.partition("B")[0])

    def _column(self, kind: str, offset: int) -> array[int]:
        fields = array(kind, self.data)
        row_size = struct.calcsize(self.layout)
        column = fields[offset // fields.itemsize :: row_size // fields.itemsize]
        if self.layout.startswith("<") != (sys.byteorder == "little"):
            column.byteswap()
        return column


def symbol_table(file: Elf) -> SymbolTable:
    layout = file.layout(bits32="I8xBxH", bits64="IBxH16x")
    if elf.DT_SYMTAB not in file.tags:
        return SymbolTable(layout, b"")
    symbol_size = struct.calcsize(layout)
    offset = file.offset_of(elf.DT_SYMTAB)
    count = _symbol_count(file, symbol_size)
    _check_limit(count)
    return SymbolTable(layout, file.window.read(offset, count * symbol_size))


def is_export(info: int, section: int) -> bool:
    """Linkers make hidden symbols local, so the binding says it all."""
    return section != SHN_UNDEF and info >> BINDING_SHIFT != STB_LOCAL


def first_hashed(file: Elf) -> int:
    """The index of the first symbol that the dynamic loader can find. The GNU hash table leaves out those before."""
    if elf.DT_GNU_HASH not in file.tags:
        return 0
    (index,) = file.unpack("4xI", file.offset_of(elf.DT_GNU_HASH))
    return index


def hash_entry_format(file: Elf) -> str:
    """The struct format of an entry in the older hash table, DT_HASH."""
    if file.is_64_bit and file.header.machine in _MACHINES_WITH_WIDE_HASH:
        return "Q"
    return "I"


def symbol_versions(file: Elf, count: int) -> array[int]:
    """The version index, top bit included, of each symbol. In a file without versions, all are zero."""
    if elf.DT_VERSYM not in file.tags:
        return array("H", bytes(2 * count))
    indexes = array("H", file.window.read(file.offset_of(elf.DT_VERSYM), 2 * count))
    if (file.byte_order == "<") != (sys.byteorder == "little"):
        indexes.byteswap()
    return indexes


def required_versions(file: Elf) -> Iterator[RequiredVersion]:
    if elf.DT_VERNEED not in file.tags:
        return
    table = _VersionTable(file, elf.DT_VERNEED)
    count = 0
    for position, (library, to_versions) in table.chain("4xII", 0):
        for _, (index, name) in table.chain("6xHI", position + to_versions):
            count += 1
            if count > elf.MAX_RECORDS:
                raise Malformed("its version table has no end")
            yield RequiredVersion(library, name, index & VERSION_INDEX_MASK)


def defined_versions(file: Elf) -> Iterator[DefinedVersion]:
    if elf.DT_VERDEF not in file.tags:
        return
    table = _VersionTable(file, elf.DT_VERDEF)
    for position, (index, to_names) in table.chain("4xH6xI", 0):
        # The first name is the version's own, and any others are those of its parents.
        (name,) = table.record("I", position + to_names)
        yield DefinedVersion(name, index & VERSION_INDEX_MASK)


class _VersionTable:
    """A table of linked records. Positions count from the table's start."""

    def __init__(self, file: Elf, tag: int) -> None:
        self._file = file
        self._offset = file.offset_of(tag)

    def record(self, fields: str, position: int) -> tuple[int, ...]:
        if position > MAX_VERSION_TABLE_SIZE:
            raise Malformed("its version table is larger than the limit of 2 MiB")
        return self._file.unpack(fields, self._offset + position)

    def chain(self, fields: str, position: int) -> Iterator[tuple[int, list[int]]]:
        """The position and the fields of each record. After `fields` comes the distance to the next record."""
        for _ in range(elf.MAX_RECORDS):
            *values, to_next = self.record(fields + "I", position)
            yield position, values
            if not to_next:
                return
            position += to_next
        raise Malformed("its version table has no end")


def _symbol_count(file: Elf, symbol_size: int) -> int:
    for section in file.sections:
        if section.type == elf.SHT_DYNSYM:
            return section.size // symbol_size
    # Section headers are optional. The hash tables, which the loader uses, also give the count.
    if elf.DT_HASH in file.tags:
        _, chain_count = file.unpack(hash_entry_format(file) * 2, file.offset_of(elf.DT_HASH))
        return chain_count
    if elf.DT_GNU_HASH in file.tags:
        return _count_from_gnu_hash(file)
    return 0


def _count_from_gnu_hash(file: Elf) -> int:
    """This table states no count. The last symbol is the one that ends the last bucket's chain."""
    offset = file.offset_of(elf.DT_GNU_HASH)
    bucket_count, first_index, bloom_words = file.unpack("III", offset)
    _check_limit(bucket_count)
    buckets_offset = offset + _GNU_HASH_HEADER_SIZE + bloom_words * file.word_size
    chains_offset = buckets_offset + bucket_count * _HASH_ENTRY_SIZE

    last_chain = max(file.unpack(f"{bucket_count}I", buckets_offset), default=0)
    if last_chain < first_index:
        return first_index
    for index in range(last_chain, last_chain + elf.MAX_RECORDS):
        (entry,) = file.unpack("I", chains_offset + (index - first_index) * _HASH_ENTRY_SIZE)
        ends_chain = entry & 1
        if ends_chain:
            return index + 1
    raise Malformed("its hash table has no end")


def _check_limit(count: int) -> None:
    if count > MAX_SYMBOLS:
        raise Malformed(f"it is beyond the limit of {MAX_SYMBOLS:,} symbols")
