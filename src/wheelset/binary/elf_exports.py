"""The symbols that an ELF file defines."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import cached_property

from wheelset.binary.elf_symbols import BINDING_SHIFT, SHN_UNDEF, STB_LOCAL, VERSION_INDEX_MASK, SymbolTable
from wheelset.binary.model import Exports, Strings, reading

# Index 1 is the file's own name, which stands for "no version".
_FIRST_VERSION_INDEX = 2


class ElfExports(Exports):
    """The names are decoded on first use, since nothing links to most of a wheel's binaries."""

    def __init__(
        self,
        table: SymbolTable,
        strings: bytes,
        version_indexes: Sequence[int],
        versions: dict[int, str],
        label: str,
    ) -> None:
        super().__init__()
        self._label = label
        self._table = table
        self._strings = strings
        self._version_indexes = version_indexes
        self._version_names = {
            index: name for index, name in versions.items() if index >= _FIRST_VERSION_INDEX
        }
        self.versions = frozenset(self._version_names.values())

    @property
    def names(self) -> Set[str]:
        return self._definitions.keys()

    def defines(self, name: str, version: str | None) -> bool:
        """As in glibc, a reference or a definition without a version matches any."""
        defined = self._definitions.get(name)
        if defined is None:
            return False
        return version is None or version in defined or None in defined

    @cached_property
    def _definitions(self) -> dict[str, tuple[str | None, ...]]:
        """The versions in which each symbol is defined."""
        strings = Strings(self._strings)
        versions = {index: (name,) for index, name in self._version_names.items()}
        definitions: dict[str, tuple[str | None, ...]] = {}
        with reading(self._label):
            for (offset, info, section), index in zip(self._table.rows(), self._version_indexes, strict=True):
                if section == SHN_UNDEF or info >> BINDING_SHIFT == STB_LOCAL:
                    continue
                name = strings[offset]
                version = versions.get(index & VERSION_INDEX_MASK, (None,))
                known = definitions.get(name)
                if known is None:
                    definitions[name] = version
                elif version[0] not in known:
                    definitions[name] = known + version
        return definitions
