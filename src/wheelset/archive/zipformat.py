"""The records of a zip file (PKWARE APPNOTE, sections 4.3 and 4.5)."""

from __future__ import annotations

import struct
import time
from dataclasses import dataclass
from typing import NamedTuple

STORED = 0
DEFLATED = 8

ENCRYPTED_FLAG = 0x1
DESCRIPTOR_FLAG = 0x8
UTF8_FLAG = 0x800

MAX16 = 0xFFFF
MAX32 = 0xFFFFFFFF
ZIP64_FIELD = 1

LOCAL = struct.Struct("<4sHHHIIIIHH")
CENTRAL = struct.Struct("<4sHHHHIIIIHHHHHII")
END = struct.Struct("<4sHHHHIIH")
END64 = struct.Struct("<4sQHHIIQQQQ")
LOCATOR64 = struct.Struct("<4sIQI")

LOCAL_MAGIC = b"PK\3\4"
CENTRAL_MAGIC = b"PK\1\2"
END_MAGIC = b"PK\5\6"
END64_MAGIC = b"PK\6\6"
LOCATOR64_MAGIC = b"PK\6\7"

_MADE_ON_UNIX = 3 << 8
# The version of the format that a reader must know.
_DEFLATE_VERSION = 20
_ZIP64_VERSION = 45
# The start of 1980 and the end of 2107.
_EARLIEST_TIME = 315532800
_LATEST_TIME = 4354819198


@dataclass(slots=True)
class Member:
    """A file in an archive, as the central directory describes it. `offset` is that of its local header."""

    name: str
    method: int
    crc: int
    packed_size: int
    size: int
    offset: int
    mode: int
    flags: int = 0


def name_encoding(name: str | bytes, flags: int) -> str:
    # The two agree on ASCII, and Python's cp437 is several times slower.
    if flags & UTF8_FLAG or name.isascii():
        return "utf-8"
    return "cp437"


def dos_time(epoch: int) -> int:
    """Date and time in one word, clamped to the years that the format can hold."""
    utc = time.gmtime(min(max(epoch, _EARLIEST_TIME), _LATEST_TIME))
    date = (utc.tm_year - 1980) << 9 | utc.tm_mon << 5 | utc.tm_mday
    time_of_day = utc.tm_hour << 11 | utc.tm_min << 5 | utc.tm_sec // 2
    return date << 16 | time_of_day


class Headers(NamedTuple):
    """Makes the records of a new archive. Tests lower `limit` to reach zip64 with small files."""

    stamp: int
    limit: int = MAX32

    def _has_zip64_sizes(self, member: Member) -> bool:
        # Decided before compressing, from the most that deflate can grow its input.
        worst_case = member.size + (member.size >> 8) + 64
        return worst_case >= self.limit or member.packed_size >= self.limit

    def local(self, member: Member) -> bytes:
        name = member.name.encode()
        flags = 0 if member.name.isascii() else UTF8_FLAG
        version = _DEFLATE_VERSION
        size = member.size
        packed_size = member.packed_size
        extra = b""
        if self._has_zip64_sizes(member):
            version = _ZIP64_VERSION
            extra = _zip64_field([size, packed_size])
            size = packed_size = MAX32
        record = LOCAL.pack(
            LOCAL_MAGIC,
            version,
            flags,
            member.method,
            self.stamp,
            member.crc,
            packed_size,
            size,
            len(name),
            len(extra),
        )
        return record + name + extra

    def central(self, member: Member) -> bytes:
        name = member.name.encode()
        flags = 0 if member.name.isascii() else UTF8_FLAG
        size = member.size
        packed_size = member.packed_size
        offset = member.offset
        wide_values = []
        if self._has_zip64_sizes(member):
            wide_values += [size, packed_size]
            size = packed_size = MAX32
        if offset >= self.limit:
            wide_values.append(offset)
            offset = MAX32
        version = _DEFLATE_VERSION
        extra = b""
        if wide_values:
            version = _ZIP64_VERSION
            extra = _zip64_field(wide_values)
        record = CENTRAL.pack(
            CENTRAL_MAGIC,
            _MADE_ON_UNIX | version,
            version,
            flags,
            member.method,
            self.stamp,
            member.crc,
            packed_size,
            size,
            len(name),
            len(extra),
            0,  # the comment's size
            0,  # the disk
            0,  # internal attributes
            member.mode << 16,
            offset,
        )
        return record + name + extra

    def end(self, count: int, offset: int, size: int) -> bytes:
        """What follows a central directory of `count` members and `size` bytes at `offset`."""
        if count < min(MAX16, self.limit) and offset + size < self.limit:
            return END.pack(END_MAGIC, 0, 0, count, count, size, offset, 0)
        # The record's own size leaves out its magic and the size field.
        record_size = END64.size - 12
        made_by = _MADE_ON_UNIX | _ZIP64_VERSION
        end64 = END64.pack(
            END64_MAGIC, record_size, made_by, _ZIP64_VERSION, 0, 0, count, count, size, offset
        )
        locator = LOCATOR64.pack(LOCATOR64_MAGIC, 0, offset + size, 1)
        short_count = min(count, MAX16)
        end = END.pack(END_MAGIC, 0, 0, short_count, short_count, min(size, MAX32), MAX32, 0)
        return end64 + locator + end


def _zip64_field(values: list[int]) -> bytes:
    return struct.pack(f"<HH{len(values)}Q", ZIP64_FIELD, 8 * len(values), *values)
