"""The symbols that a PE file defines, by name and by ordinal."""

from __future__ import annotations

from collections.abc import Iterator, Set
from functools import cached_property

from wheelset.binary.model import INIT_PREFIXES, Exports, Malformed, Strings, module_of, reading
from wheelset.binary.pe_headers import Directory
from wheelset.binary.pe_memory import Memory

# Offsets of fields in the export directory.
_FIRST_ORDINAL = 16
_ADDRESS_COUNT = 20
_NAME_COUNT = 24
_ADDRESSES = 28
_NAMES = 32

_ORDINAL_MARK = "#"
# An ordinal has 16 bits.
_MAX_ORDINAL_DIGITS = 5
# Windows looks a DLL up by a file name, and every import by ordinal repeats it.
_MAX_LIBRARY_NAME_SIZE = 260
_INIT_PREFIXES = tuple(prefix.encode() for prefix in INIT_PREFIXES)


def name_for_ordinal(library: str, ordinal: int) -> str:
    """What an import is called that has only a number."""
    if len(library) > _MAX_LIBRARY_NAME_SIZE:
        raise Malformed("it imports from a DLL whose name is too long for a file")
    return f"{library}{_ORDINAL_MARK}{ordinal}"


def _dll_of(forwarder: str) -> str:
    return with_suffix(forwarder.rpartition(".")[0])


def with_suffix(name: str) -> str:
    """The file that Windows looks for when it is asked for a DLL."""
    if "." in name:
        return name
    return f"{name}.dll"


class PeExports(Exports):
    """The names are decoded on first use. One that is forwarded to another DLL counts like any other."""

    def __init__(self, memory: Memory, place: Directory, label: str) -> None:
        super().__init__()
        self._label = label
        directory = place.address

        def table(field: int, count_field: int) -> tuple[int, ...]:
            return memory.addresses(memory.number(directory + field), memory.number(directory + count_field))

        self._first_ordinal = memory.number(directory + _FIRST_ORDINAL)
        addresses = table(_ADDRESSES, _ADDRESS_COUNT)
        # An ordinal that is not in use has the address 0.
        self._ordinals_in_use = bytes(map(bool, addresses))
        # An address within the directory is that of a string such as "core.function".
        forwarders = [address for address in addresses if 0 <= address - directory < place.size]
        self.forwarded_to = tuple(dict.fromkeys(_dll_of(memory.text(address)) for address in forwarders))
        self._name_blocks = memory.name_blocks(table(_NAMES, _NAME_COUNT))

    @cached_property
    def names(self) -> Set[str]:
        names: set[str] = set()
        with reading(self._label):
            for block in self._name_blocks:
                strings = Strings(block.data)
                names.update(strings[offset] for offset in block.offsets)
        return names

    def defines(self, name: str, version: str | None) -> bool:
        return name in self.names or self._has_ordinal(name)

    def modules(self) -> Iterator[str]:
        """The Python modules whose init functions are among the exports."""
        for block in self._name_blocks:
            strings = Strings(block.data)
            for offset in block.offsets:
                if block.data.startswith(_INIT_PREFIXES, offset):
                    yield module_of(strings[offset])

    def _has_ordinal(self, name: str) -> bool:
        library, _, digits = name.rpartition(_ORDINAL_MARK)
        if not library or not digits.isdecimal() or len(digits) > _MAX_ORDINAL_DIGITS:
            return False
        index = int(digits) - self._first_ordinal
        return 0 <= index < len(self._ordinals_in_use) and bool(self._ordinals_in_use[index])
