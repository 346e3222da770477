"""A Mach-O file's symbol table, and what it imports when that is taken together with dyld's tables."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelset.binary.macho_imports import FLAT_LOOKUP, MAIN_EXECUTABLE, WEAK_LOOKUP, Reference, c_name
from wheelset.binary.model import INIT_PREFIXES, Binding, Imports, Malformed, Strings, module_of

SYMBOL_SIZE = 16
# The name, the type and the description.
_SYMBOL_LAYOUT = "<IBxH8x"

# The types of an external symbol: undefined; in a section; and also absolute, or an alias of another library's.
_UNDEFINED = 0x1
_IN_SECTION = 0xF
_DEFINED = (_IN_SECTION, 0x3, 0xB)

# An undefined symbol's description has these flags, and its library ordinal in the upper byte.
_WEAK_REFERENCE = 0x40
_REFERS_TO_WEAK_DEFINITION = 0x80
_ORDINAL_SHIFT = 8
_TYPE_OFFSET = 4
_ORDINAL_OFFSET = 7
_SPECIAL_ORDINALS = {0xFE: FLAT_LOOKUP, 0xFF: MAIN_EXECUTABLE}


class SymbolTable(NamedTuple):
    rows: bytes
    names: bytes

    def undefined_and_modules(self) -> tuple[list[Reference], list[str]]:
        """One pass finds both, since a table with debug entries has millions of rows."""
        names = Strings(self.names)
        undefined = []
        modules = []
        for name, kind, description in struct.iter_unpack(_SYMBOL_LAYOUT, self.rows):
            if kind == _UNDEFINED:
                is_weak = bool(description & _WEAK_REFERENCE)
                undefined.append(Reference(c_name(names[name]), _ordinal(description), is_weak))
            elif kind == _IN_SECTION and self.names.startswith(b"_Py", name):
                export = c_name(names[name])
                if export.startswith(INIT_PREFIXES):
                    modules.append(module_of(export))
        return undefined, modules

    def defined(self) -> Iterator[str]:
        names = Strings(self.names)
        for name, kind, _ in struct.iter_unpack(_SYMBOL_LAYOUT, self.rows):
            if kind in _DEFINED:
                yield c_name(names[name])


def renumbered(rows: bytes, ordinals: Mapping[int, int]) -> bytes:
    """The rows of a symbol table, with new library ordinals."""
    edited = bytearray(rows)
    for row in range(0, len(rows), SYMBOL_SIZE):
        old = rows[row + _ORDINAL_OFFSET]
        if rows[row + _TYPE_OFFSET] == _UNDEFINED and old in ordinals:
            edited[row + _ORDINAL_OFFSET] = ordinals[old] % 256
    return bytes(edited)


def _ordinal(description: int) -> int:
    if description & _REFERS_TO_WEAK_DEFINITION:
        return WEAK_LOOKUP
    ordinal = description >> _ORDINAL_SHIFT
    return _SPECIAL_ORDINALS.get(ordinal, ordinal)


def two_level_imports(
    undefined: Iterable[Reference], lookups: Sequence[Reference], libraries: Sequence[str]
) -> Imports:
    """`lookups` are what dyld does. The symbol table may list more, or, once it is stripped, less."""
    # Any loaded image may supply these, the file itself included.
    coalesced = {lookup.name for lookup in lookups if lookup.ordinal == WEAK_LOOKUP}
    imports = Imports()
    for name, ordinal, is_weak in lookups:
        if ordinal > len(libraries):
            raise Malformed(f"it expects {name} in a library that it does not list")
        if ordinal > 0 and name not in coalesced:
            imports.add(name, Binding(libraries[ordinal - 1]), is_weak=is_weak)
        elif ordinal > 0 or ordinal in (FLAT_LOOKUP, MAIN_EXECUTABLE):
            imports.add(name, None, is_weak=is_weak)
    for name, _, is_weak in undefined:
        if name not in imports.names:
            imports.add(name, None, is_weak=is_weak)
    return imports


def flat_imports(undefined: Iterable[Reference]) -> Imports:
    """In a flat namespace no import names its library, and dyld's tables list the file's own symbols too."""
    imports = Imports()
    for name, _, is_weak in undefined:
        imports.add(name, None, is_weak=is_weak)
    return imports
