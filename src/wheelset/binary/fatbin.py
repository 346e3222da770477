"""CUDA's fat binaries. A section holds containers, and each of those holds one source's code for several GPUs.

NVIDIA does not document the format. docs/gpu-code.md has what is known of it, and how that was checked.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from wheelset.binary.model import Malformed
from wheelset.binary.section import Section

# PE cuts section names to eight letters.
RELOCATABLE_SECTIONS = ("__nv_relfatbin", "__nv_rel")
SECTIONS = (".nv_fatbin", ".nv_fatb", *RELOCATABLE_SECTIONS)

PTX = 1
CUBIN = 2
LZ4 = 0x2000
ZSTD = 0x8000
MAX_IMAGE_SIZE = 512 << 20
"""Compressed or not. An image is held in memory whole."""

_MAGIC = b"\x50\xed\x55\xba"
_CONTAINER = struct.Struct("<4sHHQ")
_CONTAINER_VERSION = 1
_IMAGE = struct.Struct("<HHIQI8xI8xQ")
# Older headers end before these: a key with which the image is obfuscated, and its size once decompressed.
_IMAGE_END = struct.Struct("<QQ")
_IMAGE_VERSION = 0x101
_ALIGNMENT = 8
# Far more than there are architectures.
_MAX_IMAGES_IN_CONTAINER = 10_000
_MAX_HEADER_SIZE = 1 << 20

_KINDS = {PTX: "compute", CUBIN: "sm", 8: "lto"}
_SUFFIXES = {1 << 20: "a", 1 << 21: "f"}
# 64 bits, debug, two producers and three hosts; and a mark that cubins have from sm_100 on.
_KNOWN_FLAGS = 0x7F | 1 << 24 | LZ4 | ZSTD | sum(_SUFFIXES)


class Image(NamedTuple):
    """The code for one architecture."""

    offset: int
    """Of its header, in the section."""
    header_size: int
    size: int
    """Of what follows the header, with padding."""
    kind: int
    number: int
    """Such as 90."""
    flags: int
    version: int
    compressed_size: int
    key: int
    plain_size: int

    @property
    def suffix(self) -> str:
        return "".join(letter for flag, letter in _SUFFIXES.items() if self.flags & flag)

    @property
    def name(self) -> str | None:
        """Such as sm_90a or compute_80."""
        if self.kind not in _KINDS:
            return None
        return f"{_KINDS[self.kind]}_{self.number}{self.suffix}"

    @property
    def codec(self) -> int:
        return self.flags & (LZ4 | ZSTD)

    @property
    def oddity(self) -> str | None:
        """What keeps us from moving or recompressing it safely."""
        if self.kind not in (PTX, CUBIN):
            return f"an image of the kind {self.name or self.kind}"
        if self.version != _IMAGE_VERSION or self.header_size < _IMAGE.size + _IMAGE_END.size:
            return f"a header of version {self.version:#x} and {self.header_size} bytes"
        if self.flags & ~_KNOWN_FLAGS or self.codec == LZ4 | ZSTD or len(self.suffix) > 1:
            return f"an image with the flags {self.flags:#x}"
        if self.size > MAX_IMAGE_SIZE:
            return f"an image of {self.size:,} bytes"
        if self.key:
            return "an obfuscated image"
        if self.header_size % _ALIGNMENT or self.size % _ALIGNMENT:
            return "an image that is not aligned"
        if self.codec and not 0 < self.compressed_size <= self.size:
            return "an image whose sizes disagree"
        return None

    def read_header(self, section: Section) -> bytes:
        return section.read(self.offset, self.header_size)

    def read_payload(self, section: Section) -> bytes:
        return section.read(self.offset + self.header_size, self.size)


class Container(NamedTuple):
    offset: int
    """In the section. The binary's code points here, so a container cannot move."""
    header_size: int
    end: int
    version: int
    images: list[Image]

    @property
    def oddity(self) -> str | None:
        if self.version != _CONTAINER_VERSION or self.header_size != _CONTAINER.size:
            return f"a header of version {self.version} and {self.header_size} bytes"
        return next(filter(None, (image.oddity for image in self.images)), None)


def containers(section: Section) -> Iterator[Container]:
    offset = section.skip_padding(0)
    while offset < section.size:
        magic, version, header_size, size = section.unpack(_CONTAINER.format, offset)
        start = offset + header_size
        end = start + size
        if magic != _MAGIC or header_size < _CONTAINER.size:
            raise Malformed(f"there is no container at {section.offset + offset:#x}")
        if end > section.size:
            raise Malformed(f"the container at {section.offset + offset:#x} does not fit in its section")
        yield Container(offset, header_size, end, version, _images(section, start, end))
        offset = section.skip_padding(end)


def _images(section: Section, offset: int, end: int) -> list[Image]:
    images: list[Image] = []
    while offset < end:
        kind, version, header_size, size, compressed_size, number, flags = section.unpack(
            _IMAGE.format, offset
        )
        following = offset + header_size + size
        is_plausible = (
            _IMAGE.size <= header_size <= _MAX_HEADER_SIZE and len(images) < _MAX_IMAGES_IN_CONTAINER
        )
        if not is_plausible or following > end:
            raise Malformed(f"the image at {section.offset + offset:#x} does not fit in its container")
        key = 0
        plain_size = 0
        if header_size >= _IMAGE.size + _IMAGE_END.size:
            key, plain_size = section.unpack(_IMAGE_END.format, offset + _IMAGE.size)
        images.append(
            Image(offset, header_size, size, kind, number, flags, version, compressed_size, key, plain_size)
        )
        offset = following
    return images


def container_header(size: int) -> bytes:
    """For images that take `size` bytes with their headers."""
    return _CONTAINER.pack(_MAGIC, _CONTAINER_VERSION, _CONTAINER.size, size)


def zstd_image(image: Image, header: bytes, compressed: bytes, plain_size: int) -> bytes:
    """An image's header and payload, with these zstd bytes in place of its own."""
    payload = compressed + bytes(-len(compressed) % _ALIGNMENT)
    edited = bytearray(header)
    struct.pack_into("<QI", edited, 8, len(payload), len(compressed))
    struct.pack_into("<Q", edited, 40, image.flags & ~LZ4 | ZSTD)
    struct.pack_into("<Q", edited, 56, plain_size)
    return bytes(edited) + payload
