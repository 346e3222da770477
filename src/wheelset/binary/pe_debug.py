"""The identity that a PE file shares with its .pdb file."""

from __future__ import annotations

import struct
import uuid
from pathlib import PureWindowsPath
from typing import NamedTuple

from wheelset.binary.model import Malformed, Window
from wheelset.binary.pe_headers import DEBUG, Headers
from wheelset.wheel.content import Content

_DEBUG_ENTRY = "<12xIII4x"
_CODEVIEW = 2
_RECORD_MAGIC = b"RSDS"
_RECORD_PATH = 24

# A .pdb file is a container of streams, which are stored in blocks.
_PDB_MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
_INFO_STREAM = 1
_DEBUG_INFO_STREAM = 3
_ABSENT_STREAM = 0xFFFFFFFF
_SMALLEST_BLOCK = 512


class PdbReference(NamedTuple):
    path: str
    """As the linker recorded it."""
    key: str
    """The GUID and the age, as a symbol store spells them."""

    @property
    def name(self) -> str:
        return PureWindowsPath(self.path).name


def pdb_reference(content: Content) -> PdbReference | None:
    """What a PE file's CodeView record says. GNU ld writes one without a path, as a build id."""
    headers = Headers(Window(content))
    if DEBUG not in headers.directories:
        return None
    table = headers.memory.read(*headers.directories[DEBUG])
    whole_entries = len(table) - len(table) % struct.calcsize(_DEBUG_ENTRY)
    for kind, size, address in struct.iter_unpack(_DEBUG_ENTRY, table[:whole_entries]):
        if kind != _CODEVIEW or not address:
            continue
        record = headers.memory.read(address, size)
        path = record[_RECORD_PATH:].partition(b"\0")[0]
        if record.startswith(_RECORD_MAGIC) and path:
            guid, age = struct.unpack_from("<4x16sI", record)
            return PdbReference(path.decode(errors="replace"), _key(guid, age))
    return None


def pdb_key(content: Content) -> str | None:
    """The key of a .pdb file. None for any other file, and for a damaged one."""
    if content.read_at(0, len(_PDB_MAGIC)) != _PDB_MAGIC:
        return None
    window = Window(content)
    try:
        starts = _stream_starts(window)
        (guid,) = window.unpack("<12x16s", starts[_INFO_STREAM])
        # Tools that add to the file raise the age in the first stream, and leave this one.
        (age,) = window.unpack("<8xI", starts[_DEBUG_INFO_STREAM])
    except (Malformed, struct.error, KeyError):
        return None
    return _key(guid, age)


def _stream_starts(window: Window) -> dict[int, int]:
    """The offsets of the first streams, by their numbers."""
    block_size, directory_size, block_list = window.unpack("<I8xI4xI", len(_PDB_MAGIC))
    if block_size < _SMALLEST_BLOCK or directory_size > window.size:
        raise Malformed("its header is damaged")
    blocks = window.table("<I", block_list * block_size, -(-directory_size // block_size))
    directory = b"".join(window.read(block * block_size, block_size) for (block,) in blocks)
    (count,) = struct.unpack_from("<I", directory)
    # The sizes of all streams are followed by the blocks of each.
    position = 4 + 4 * count
    starts = {}
    for number in range(min(count, _DEBUG_INFO_STREAM + 1)):
        (size,) = struct.unpack_from("<I", directory, 4 + 4 * number)
        if size not in (0, _ABSENT_STREAM):
            starts[number] = struct.unpack_from("<I", directory, position)[0] * block_size
            position += 4 * -(-size // block_size)
    return starts


def _key(guid: bytes, age: int) -> str:
    return f"{uuid.UUID(bytes_le=guid).hex.upper()}{age:X}"
