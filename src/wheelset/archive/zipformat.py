"""The records of a zip file (PKWARE APPNOTE, sections 4.3 and 4.5)."""

from __future__ import annotations

import struct
import time
from dataclasses import dataclass

STORED, DEFLATED = 0, 8
UTF8_FLAG, DESCRIPTOR_FLAG, ENCRYPTED_FLAG = 0x800, 0x8, 0x1
MAX32, MAX16 = 0xFFFFFFFF, 0xFFFF

LOCAL = struct.Struct("<4sHHHIIIIHH")
CENTRAL = struct.Struct("<4sHHHHIIIIHHHHHII")
END = struct.Struct("<4sHHHHIIH")
END64 = struct.Struct("<4sQHHIIQQQQ")
LOCATOR64 = struct.Struct("<4sIQI")
LOCAL_MAGIC, CENTRAL_MAGIC, END_MAGIC = b"PK\3\4", b"PK\1\2", b"PK\5\6"
END64_MAGIC, LOCATOR64_MAGIC = b"PK\6\6", b"PK\6\7"

_UNIX = 3 << 8


@dataclass(slots=True)
class Member:
    name: str
    method: int
    crc: int
    packed_size: int
    size: int
    offset: int
    mode: int
    flags: int = 0


def dos_time(epoch: int) -> int:
    """Date and time in one word, clamped to the years that the format can hold."""
    t = time.gmtime(min(max(epoch, 315532800), 4354819198))
    return (t[0] - 1980) << 25 | t[1] << 21 | t[2] << 16 | t[3] << 11 | t[4] << 5 | t[5] // 2


@dataclass(frozen=True)
class Headers:
    """Makes records afresh. Tests lower `limit` to reach zip64 with small files."""

    stamp: int
    limit: int = MAX32

    def _wide(self, member: Member) -> bool:
        # Decided before compressing, from the most that deflate can grow its input.
        return max(member.size + (member.size >> 8) + 64, member.packed_size) >= self.limit

    def local(self, member: Member) -> bytes:
        name = member.name.encode()
        flags = 0 if member.name.isascii() else UTF8_FLAG
        version, packed_size, size, extra = 20, member.packed_size, member.size, b""
        if self._wide(member):
            version, packed_size, size, extra = (
                45,
                MAX32,
                MAX32,
                struct.pack("<HHQQ", 1, 16, size, packed_size),
            )
        fields = (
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
        return LOCAL.pack(LOCAL_MAGIC, *fields) + name + extra

    def central(self, member: Member) -> bytes:
        name = member.name.encode()
        flags = 0 if member.name.isascii() else UTF8_FLAG
        packed_size, size, offset, wide = member.packed_size, member.size, member.offset, []
        if self._wide(member):
            wide, packed_size, size = [size, packed_size], MAX32, MAX32
        if offset >= self.limit:
            wide, offset = [*wide, offset], MAX32
        extra = struct.pack(f"<HH{len(wide)}Q", 1, 8 * len(wide), *wide) if wide else b""
        version = 45 if wide else 20
        return CENTRAL.pack(
            CENTRAL_MAGIC, _UNIX | version, version, flags, member.method, self.stamp, member.crc,
            packed_size, size, len(name), len(extra), 0, 0, 0, member.mode << 16, offset,
        ) + name + extra  # fmt: skip

    def end(self, count: int, offset: int, size: int) -> bytes:
        if count < min(MAX16, self.limit) and offset + size < self.limit:
            return END.pack(END_MAGIC, 0, 0, count, count, size, offset, 0)
        short = min(count, MAX16)
        return (
            END64.pack(END64_MAGIC, END64.size - 12, _UNIX | 45, 45, 0, 0, count, count, size, offset)
            + LOCATOR64.pack(LOCATOR64_MAGIC, 0, offset + size, 1)
            + END.pack(END_MAGIC, 0, 0, short, short, min(size, MAX32), MAX32, 0)
        )
