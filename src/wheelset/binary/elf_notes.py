"""What the GNU tools record in an ELF file's notes."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from wheelset.binary import elf
from wheelset.binary.elf import Elf

_NT_GNU_BUILD_ID = 3
_NT_GNU_PROPERTY = 5
_X86_ISA_NEEDED = 0xC0008002
# One bit for each level, from the baseline up.
_X86_LEVEL_BITS = 0b1111

_NOTE_HEADER_SIZE = 12
_NOTE_ALIGNMENT = 4
_PROPERTY_HEADER_SIZE = 8
_PROPERTY_VALUE_SIZE = 4
_MAX_NOTE_SEGMENTS = 16
_MAX_NOTES_SIZE = 4096


def build_id(file: Elf) -> str | None:
    for value in _gnu_notes(file, _NT_GNU_BUILD_ID):
        return value.hex()
    return None


def isa_level(file: Elf) -> int:
    """The x86-64 level that the file says it needs, or 0."""
    # The property's number means something else on other processors.
    if file.header.machine != elf.EM_X86_64:
        return 0
    for note in _gnu_notes(file, _NT_GNU_PROPERTY):
        position = 0
        while position + _PROPERTY_HEADER_SIZE + _PROPERTY_VALUE_SIZE <= len(note):
            kind, size, value = struct.unpack_from(file.byte_order + "III", note, position)
            if kind == _X86_ISA_NEEDED:
                return int(value & _X86_LEVEL_BITS).bit_length()
            position += _PROPERTY_HEADER_SIZE + _round_up(size, file.word_size)
    return 0


def _gnu_notes(file: Elf, wanted_kind: int) -> Iterator[bytes]:
    for segment in file.segments_of(elf.PT_NOTE)[:_MAX_NOTE_SEGMENTS]:
        notes = file.window.read(segment.offset, min(segment.size, _MAX_NOTES_SIZE))
        position = 0
        while position + _NOTE_HEADER_SIZE <= len(notes):
            name_size, value_size, kind = struct.unpack_from(file.byte_order + "III", notes, position)
            name_start = position + _NOTE_HEADER_SIZE
            value_start = name_start + _round_up(name_size, _NOTE_ALIGNMENT)
            if kind == wanted_kind and notes.startswith(b"GNU\0", name_start):
                yield notes[value_start : value_start + value_size]
            position = value_start + _round_up(value_size, _NOTE_ALIGNMENT)


def _round_up(size: int, alignment: int) -> int:
    return size + -size % alignment
