"""The symbols that an ELF file defines."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import cached_property
from itertools import islice

from wheelset.binary import elf_symbols
from wheelset.binary.elf import Elf
from wheelset.binary.elf_symbols import NOT_DEFAULT_VERSION, VERSION_INDEX_MASK, SymbolTable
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
        strings = Strings(self._strings)
        # Most symbols have one version, and share its tuple.
        single = {index: (index,) for index in set(self._version_indexes)}
        rows = zip(self._table.rows(), self._version_indexes, strict=True)
        definitions: dict[str, tuple[int, ...]] = {}
        with reading(self._label):
            for (offset, info, section), index in islice(rows, self._first_hashed, None):
                if not elf_symbols.is_export(info, section):
                    continue
                name = strings[offset]
                known = definitions.get(name)
                if known is None:
                    definitions[name] = single[index]
                elif index not in known:
                    definitions[name] = (*known, index)
        return definitions


def _serves_unversioned(index: int) -> bool:
    """glibc gives a reference without a version the library's first version, or else the symbol's default one."""
    return not index & NOT_DEFAULT_VERSION or index & VERSION_INDEX_MASK <= _FIRST_VERSION_INDEX
