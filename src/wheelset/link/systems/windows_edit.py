"""Renames the DLLs that a PE file imports. delvewheel writes the import tables, and this keeps the rest intact."""

from __future__ import annotations

import struct
import sys
from collections.abc import Mapping
from pathlib import Path

from wheelset.binary.model import Window, reading
from wheelset.binary.pe_headers import CERTIFICATES, Headers
from wheelset.host import process, report
from wheelset.host.errors import WheelsetError
from wheelset.target import Target
from wheelset.wheel.content import Content, OnDisk, Overlaid

_DISCARDABLE = 0x02000000
# GPU code is read up to the end of its section, so no name may be put in the padding there.
_GPU_SECTIONS = (".nv", "__nv", ".hip")
_SYMBOL_SIZE = 18
_CERTIFICATE_ALIGNMENT = 8

Patch = tuple[int, bytes]


def rename_imports(content: Content, renamed: Mapping[str, str], copy: Path, target: Target) -> Content:
    with reading(copy.name):
        headers = Headers(Window(content))
    end = max(section.offset + section.size for section in headers.sections)
    # The editor refuses to add a section to a file that has data after its last one, as MinGW's files do.
    overlay = _overlay(content, headers, end)
    restoring = _flag_patches(headers, 0)
    Overlaid(content, [*_voiding_patches(headers), *_flag_patches(headers, _DISCARDABLE)]).save(copy)
    with copy.open("r+b") as file:
        file.truncate(end)

    _run_delvewheel(copy, renamed, target)

    growth = copy.stat().st_size - end
    if overlay and growth:
        if not _is_only_symbols(overlay, headers, end):
            raise _no_room(copy.name, renamed)
        restoring.append((headers.symbol_table_field, struct.pack("<I", end + growth)))
    with copy.open("r+b") as file:
        for offset, data in [*restoring, (end + growth, overlay)]:
            file.seek(offset)
            file.write(data)
    if CERTIFICATES in headers.directories:
        report.warn(
            f"{copy.name} loses its signature, since it must ask for the new names of bundled DLLs",
            f"sign it afterwards, or {_keeping_names(renamed)}",
        )
    return OnDisk(copy)


def _overlay(content: Content, headers: Headers, end: int) -> bytes:
    """What follows the sections, less a signature, which is always last."""
    limit = content.size
    certificates = headers.directories.get(CERTIFICATES)
    # This one directory has an offset in the file for its address.
    if certificates and certificates.address >= end and certificates.address + certificates.size == limit:
        limit = certificates.address
    return content.read_at(end, limit - end)


def _voiding_patches(headers: Headers) -> list[Patch]:
    """Windows checks only a driver's checksum, and computing it would take most of the time of an edit."""
    patches = [(headers.checksum_field, bytes(4))]
    if CERTIFICATES in headers.directories:
        patches.append((headers.directory_field(CERTIFICATES), bytes(8)))
    return patches


def _flag_patches(headers: Headers, added: int) -> list[Patch]:
    """The flags of the GPU sections. The editor puts nothing in a section that is marked as discardable."""
    return [
        (headers.section_flags_field(index), struct.pack("<I", section.flags | added))
        for index, section in enumerate(headers.sections)
        if section.name.startswith(_GPU_SECTIONS)
    ]


def _run_delvewheel(file: Path, renamed: Mapping[str, str], target: Target) -> None:
    command: list[str | Path] = [sys.executable, "-m", "delvewheel", "replace-needed", file]
    # It takes each DLL once, in however many ways the file spells it.
    for old, new in {old.lower(): new for old, new in renamed.items()}.items():
        command += ["-change", old, new]
    process.capture(command, env=target.env, cwd=file.parent, hint=_keeping_names(renamed))


def _is_only_symbols(overlay: bytes, headers: Headers, end: int) -> bool:
    """COFF symbols and their strings can move. Any other data may be looked for at its offset."""
    if headers.file.symbol_table != end:
        return False
    strings = headers.file.symbol_count * _SYMBOL_SIZE
    strings_size = int.from_bytes(overlay[strings : strings + 4], "little")
    return len(overlay) - strings - strings_size < _CERTIFICATE_ALIGNMENT


def _no_room(name: str, renamed: Mapping[str, str]) -> WheelsetError:
    return WheelsetError(
        f"{name} has no room for the new names of bundled DLLs, and ends with data that may not survive a move",
        f"append that data afterwards, or {_keeping_names(renamed)}",
    )


def _keeping_names(renamed: Mapping[str, str]) -> str:
    return f"list {', '.join(renamed)} in libraries.keep-names, or for `wheelset repair` in --no-mangle"
