"""The symbols that an ELF file defines."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import cached_property
from itertools import compress

from wheelset.binary import elf_symbols
from wheelset.binary.elf import Elf
from wheelset.binary.elf_symbols import (
    BINDING_SHIFT,
    NOT_DEFAULT_VERSION,
    SHN_UNDEF,
    STB_LOCAL,
    VERSION_INDEX_MASK,
    SymbolTable,
)
from wheelset.binary.model import Exports, Strings, reading

# Index 1 is the file's own name, which stands for "no version".
_FIRST_VERSION_INDEX = 2


class ElfExports(Exports):
    """The names are decoded on first use, since nothing links to most of a wheel's binaries."""

    def __init__(self, file: Elf, table: SymbolTable, version_indexes: Sequence[int], label: str) -> None:
        super().__init__()
        self._label = label
        self._table = table
        self._first_hashed = elf_symbols.first_hashed(file)
        self._strings = file.strings.data
        self._version_indexes = version_indexes
        defined = {item.version_index: file.strings[item.name] for item in elf_symbols.defined_versions(file)}
        self._version_names = {
            index: name for index, name in defined.items() if index >= _FIRST_VERSION_INDEX
        }
        self.versions = frozenset(self._version_names.values())

    @property
    def names(self) -> Set[str]:
        return self._definitions.keys()

    def defines(self, name: str, version: str | None) -> bool:
        """As in glibc, a definition without a version matches any reference."""
        indexes = self._definitions.get(name, ())
        if version is None:
            return any(map(_serves_unversioned, indexes))
        return any(
            self._version_names.get(index & VERSION_INDEX_MASK) in (version, None) for index in indexes
        )

    @cached_property
    def _definitions(self) -> dict[str, tuple[int, ...]]:
        """The version indexes with which each symbol is defined."""
        rows = zip(self._table.infos(), self._table.sections(), strict=True)
        # Linkers make hidden symbols local, so the binding says it all.
        is_export = [section != SHN_UNDEF and info >> BINDING_SHIFT != STB_LOCAL for info, section in rows]
        first = self._first_hashed
        offsets = list(compress(self._table.names()[first:], is_export[first:]))
        indexes = list(compress(self._version_indexes[first:], is_export[first:]))
        with reading(self._label):
            names = Strings(self._strings).at_all(offsets)
        # Most symbols have one version, and share its tuple.
        single: dict[int, tuple[int, ...]] = {index: (index,) for index in set(indexes)}
        definitions = dict(zip(names, map(single.__getitem__, indexes), strict=True))
        if len(definitions) < len(names):
            for name, index in zip(names, indexes, strict=True):
                if index not in definitions[name]:
                    definitions[name] += (index,)
        return definitions


def _serves_unversioned(index: int) -> bool:
    """glibc gives a reference without a version the library's first version, or else the symbol's default one."""
    return not index & NOT_DEFAULT_VERSION or index & VERSION_INDEX_MASK <= _FIRST_VERSION_INDEX
