"""The tables that tell dyld which symbols to look up, and where: bind opcodes, and the newer chained fixups."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wheelset.binary.model import MAX_NAME_SIZE, Malformed, Strings

# A positive library ordinal counts the dependencies' load commands from 1. The others are special.
MAIN_EXECUTABLE = -1
FLAT_LOOKUP = -2
WEAK_LOOKUP = -3

# An opcode is the upper half of a byte, and the lower half is a small operand.
_OPCODE_MASK = 0xF0
_OPERAND_MASK = 0x0F
_DONE = 0x00
_SET_SMALL_ORDINAL = 0x10
_SET_ORDINAL = 0x20
_SET_SPECIAL_ORDINAL = 0x30
_SET_SYMBOL = 0x40
_BINDS = (0x90, 0xA0, 0xB0, 0xC0)
_WEAK_IMPORT_FLAG = 1

_NUMBER = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_INSTRUCTION = re.compile(
    b"|".join(
        (
            rb"[\x00-\x1f\x30-\x3f\x50-\x5f\x90-\x9f\xb0-\xbf\xd1]",
            rb"[\x20-\x2f\x60-\x8f\xa0-\xaf\xd0]" + _NUMBER,
            rb"[\xc0-\xcf]" + _NUMBER + _NUMBER,
            rb"[\x40-\x4f][^\x00]{0,%d}\x00" % MAX_NAME_SIZE,
        )
    )
)
_MAX_NUMBER_SIZE = 10
_FIXUPS_HEADER = "<8xIIIII"


class Reference(NamedTuple):
    """One lookup of a symbol."""

    name: str
    ordinal: int
    is_weak: bool


class _ImportFormat(NamedTuple):
    """How chained fixups pack an import: the ordinal, a bit that says weak, and then the name's offset."""

    layout: str
    ordinal_bits: int
    name_shift: int


_IMPORT_FORMATS = {
    1: _ImportFormat("<I", 8, 9),
    2: _ImportFormat("<I4x", 8, 9),
    3: _ImportFormat("<Q8x", 16, 32),
}


def c_name(symbol: str) -> str:
    """A symbol without the leading underscore that the compiler added."""
    return symbol.removeprefix("_")


def read_number(data: bytes, position: int) -> tuple[int, int]:
    """A number in the ULEB128 encoding, and the position after it."""
    value = 0
    for index, byte in enumerate(data[position : position + _MAX_NUMBER_SIZE]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise Malformed("a number in one of its symbol tables has no end")


def from_opcodes(program: bytes, *, is_lazy: bool = False) -> Iterator[Reference]:
    """What a program of bind opcodes looks up. The lazy table is a row of programs, one for each symbol."""
    current = Reference("", 0, is_weak=False)
    reported = current
    for instruction in _instructions(program):
        opcode = instruction[0] & _OPCODE_MASK
        if opcode == _DONE and not is_lazy:
            return
        if opcode <= _SET_SYMBOL:
            current = _after(current, instruction)
        elif opcode in _BINDS and current is not reported:
            reported = current
            yield current


def _instructions(program: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(program):
        match = _INSTRUCTION.match(program, position)
        if match is None:
            raise Malformed("its table of imported symbols is damaged")
        yield match[0]
        position = match.end()


def _after(current: Reference, instruction: bytes) -> Reference:
    """The lookup that the next bind makes, once this instruction has run."""
    opcode = instruction[0] & _OPCODE_MASK
    operand = instruction[0] & _OPERAND_MASK
    if opcode == _SET_SYMBOL:
        name = c_name(instruction[1:-1].decode(errors="surrogateescape"))
        return Reference(name, current.ordinal, bool(operand & _WEAK_IMPORT_FLAG))
    if opcode == _SET_SMALL_ORDINAL:
        return current._replace(ordinal=operand)
    if opcode == _SET_ORDINAL:
        ordinal, _ = read_number(instruction, 1)
        return current._replace(ordinal=ordinal)
    if opcode == _SET_SPECIAL_ORDINAL:
        # The operand is the low four bits of a number that is zero or negative.
        return current._replace(ordinal=-(-operand & _OPERAND_MASK))
    return current


def from_chained_fixups(table: bytes) -> Iterator[Reference]:
    imports_offset, end, names_offset, (layout, ordinal_bits, name_shift) = _import_rows(table)
    names = Strings(table[names_offset:])
    ordinal_range = 1 << ordinal_bits
    # A symbol has one row for each offset that is added to its address.
    for (row,) in dict.fromkeys(struct.iter_unpack(layout, table[imports_offset:end])):
        ordinal = row % ordinal_range
        # The highest fifteen values stand for the negative ones.
        if ordinal > ordinal_range - 16:
            ordinal -= ordinal_range
        yield Reference(c_name(names[row >> name_shift]), ordinal, bool(row >> ordinal_bits & 1))


def _import_rows(table: bytes) -> tuple[int, int, int, _ImportFormat]:
    """Where the rows of chained fixups start and end, where their names start, and their format."""
    start, names_offset, count, kind, compression = struct.unpack_from(_FIXUPS_HEADER, table)
    if not count:
        return 0, 0, 0, _IMPORT_FORMATS[1]
    # dyld has never accepted compressed names.
    if kind not in _IMPORT_FORMATS or compression:
        raise Malformed("its table of imported symbols is of no known kind")
    end = start + count * struct.calcsize(_IMPORT_FORMATS[kind].layout)
    if end > len(table):
        raise Malformed("its table of imported symbols is damaged")
    return start, end, names_offset, _IMPORT_FORMATS[kind]


def renumbered_fixups(table: bytes, ordinals: Mapping[int, int]) -> bytes:
    start, end, _, import_format = _import_rows(table)
    size = import_format.ordinal_bits // 8
    edited = bytearray(table)
    for row in range(start, end, struct.calcsize(import_format.layout)):
        old = int.from_bytes(table[row : row + size], "little")
        if old in ordinals:
            new = ordinals[old] % (1 << import_format.ordinal_bits)
            edited[row : row + size] = new.to_bytes(size, "little")
    return bytes(edited)


def renumbered_opcodes(program: bytes, ordinals: Mapping[int, int]) -> bytes:
    return b"".join(_renumbered(instruction, ordinals) for instruction in _instructions(program))


def _renumbered(instruction: bytes, ordinals: Mapping[int, int]) -> bytes:
    """An instruction of the same length, since the code holds offsets into the lazy table."""
    if instruction[0] & _OPCODE_MASK not in (_SET_SMALL_ORDINAL, _SET_ORDINAL):
        return instruction
    new = ordinals.get(_after(Reference("", 0, is_weak=False), instruction).ordinal)
    if new is None:
        return instruction
    if new < 0:
        return bytes([_SET_SPECIAL_ORDINAL | new & _OPERAND_MASK]) * len(instruction)
    if len(instruction) == 1:
        return bytes([_SET_SMALL_ORDINAL | new])
    return bytes([_SET_ORDINAL]) + padded_number(new, len(instruction) - 1)


def padded_number(value: int, size: int) -> bytes:
    """A number in the ULEB128 encoding, in exactly `size` bytes."""
    encoded = bytearray(0x80 | (value >> 7 * index) & 0x7F for index in range(size))
    encoded[-1] &= 0x7F
    return bytes(encoded)
