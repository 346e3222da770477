"""Reading the central directory of a zip file, strictly."""

from __future__ import annotations

import stat
import struct
from typing import NamedTuple, Protocol

from wheelset.archive import zipformat as zf
from wheelset.wheel.manifest import path_fault

MAX_MEMBERS = 2_000_000
MAX_DIRECTORY_SIZE = 512 << 20
# Linux could not install a longer one, and listing a name's folders costs the square of its length.
MAX_PATH_SIZE = 4096
# Deflate cannot do better than 1032 to 1, so a larger declared size is false.
_MAX_RATIO = 1040


class Source(Protocol):
    """Random access to an archive's bytes, wherever they are."""

    size: int

    def read_at(self, offset: int, count: int) -> bytes: ...


class DirectoryError(Exception):
    """The directory cannot be used. The message says why, and the caller names the archive."""


class Directory(NamedTuple):
    members: list[zf.Member]
    offset: int
    comment: bytes


class _EndRecord(NamedTuple):
    """What the end of an archive says about its central directory."""

    member_count: int
    offset: int
    size: int
    comment: bytes


def read_directory(source: Source) -> Directory:
    try:
        end = _read_end_record(source)
        members = _parse_members(source.read_at(end.offset, end.size), end)
    except struct.error:
        raise DirectoryError("its central directory is cut short") from None
    return Directory(members, end.offset, end.comment)


def _read_end_record(source: Source) -> _EndRecord:
    # A comment of up to 64 KiB may follow the record.
    tail_offset = max(0, source.size - zf.MAX16 - zf.END.size - zf.LOCATOR64.size)
    tail = source.read_at(tail_offset, source.size - tail_offset)
    at = tail.rfind(zf.END_MAGIC, 0, len(tail) - zf.END.size + len(zf.END_MAGIC))
    if at < 0:
        raise DirectoryError("it has no end record, so it is cut short or is another kind of file")
    _, disk, _, _, count, size, offset, comment_size = zf.END.unpack_from(tail, at)
    comment = tail[at + zf.END.size :]
    if len(comment) != comment_size:
        raise DirectoryError("bytes follow its end record")

    record_offset = tail_offset + at
    locator_at = at - zf.LOCATOR64.size
    if locator_at >= 0 and tail.startswith(zf.LOCATOR64_MAGIC, locator_at):
        _, _, record_offset, _ = zf.LOCATOR64.unpack_from(tail, locator_at)
        record_offset = min(record_offset, source.size)
        record = source.read_at(record_offset, zf.END64.size)
        magic, _, _, _, disk, _, _, count, size, offset = zf.END64.unpack(record)
        if magic != zf.END64_MAGIC:
            raise DirectoryError("its zip64 end record is missing")

    if disk or offset + size != record_offset:
        raise DirectoryError("its central directory is not where the end record says")
    if count > MAX_MEMBERS or size > MAX_DIRECTORY_SIZE:
        raise DirectoryError(f"it is beyond the limits of {MAX_MEMBERS:,} members and a 512 MiB directory")
    return _EndRecord(count, offset, size, comment)


def _parse_members(data: bytes, end: _EndRecord) -> list[zf.Member]:
    members: dict[str, zf.Member] = {}
    at = 0
    for _ in range(end.member_count):
        member, at = _parse_member(data, at)
        if member.name in members:
            raise DirectoryError(f"it holds {member.name} twice")
        members[member.name] = member
    if at != end.size:
        raise DirectoryError("its central directory does not match its count of members")
    return list(members.values())


def _parse_member(data: bytes, at: int) -> tuple[zf.Member, int]:
    """The member whose record starts at `at`, and where the next record starts."""
    fields = zf.CENTRAL.unpack_from(data, at)
    magic, _, _, flags, method, _, crc, packed_size, size = fields[:9]
    name_size, extra_size, comment_size, _, _, attributes, offset = fields[9:]
    if magic != zf.CENTRAL_MAGIC:
        raise DirectoryError("its central directory is damaged")
    if name_size > MAX_PATH_SIZE:
        raise DirectoryError(f"the name of a member is longer than {MAX_PATH_SIZE:,} bytes")

    name_at = at + zf.CENTRAL.size
    extra_at = name_at + name_size
    encoded = data[name_at:extra_at]
    name = encoded.decode(zf.name_encoding(encoded, flags), "surrogateescape")
    mode = attributes >> 16
    member = zf.Member(name, method, crc, packed_size, size, offset, mode, flags)
    if zf.MAX32 in (size, packed_size, offset):
        _apply_zip64_field(member, data[extra_at : extra_at + extra_size])

    fault = path_fault(name.removesuffix("/")) or _member_fault(member)
    if fault:
        raise DirectoryError(f"{name!r} {fault}")
    return member, extra_at + extra_size + comment_size


def _apply_zip64_field(member: zf.Member, extra: bytes) -> None:
    """Replace the values that did not fit in 32 bits. The extra field holds only those, in a fixed order."""
    while extra:
        kind, size = struct.unpack_from("<HH", extra)
        body = extra[4 : 4 + size]
        extra = extra[4 + size :]
        if kind != zf.ZIP64_FIELD:
            continue
        for name in ("size", "packed_size", "offset"):
            if getattr(member, name) == zf.MAX32:
                (value,) = struct.unpack_from("<Q", body)
                setattr(member, name, value)
                body = body[8:]


def _member_fault(member: zf.Member) -> str | None:
    if member.flags & zf.ENCRYPTED_FLAG:
        return "is encrypted"
    if member.method not in (zf.STORED, zf.DEFLATED):
        return f"uses compression method {member.method}, and wheels may only be stored or deflated"
    if stat.S_ISLNK(member.mode):
        return "is a symbolic link"
    if member.method == zf.STORED:
        is_possible = member.size == member.packed_size
    else:
        is_possible = member.size <= member.packed_size * _MAX_RATIO
    if not is_possible:
        return "declares an impossible size"
    return None
