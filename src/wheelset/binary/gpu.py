"""The GPU architectures for which a binary holds code, from the headers of its fat binaries."""

from __future__ import annotations

import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wheelset.binary import Binary, fatbin, zstd
from wheelset.binary.model import Malformed
from wheelset.binary.section import Section
from wheelset.wheel.content import Content

UNKNOWN = "unknown"

# PE cuts section names to eight letters.
_HIP_SECTIONS = (".hip_fatbin", ".hip_fat")
_HIP_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_HIP_COMPRESSED_MAGIC = b"CCOB"
# The start of a bundle that holds its list of targets.
_BUNDLE_HEAD_SIZE = 64 << 10
# One zstd block, which is enough for the list of targets, is at most 128 KiB.
_COMPRESSED_HEAD_SIZE = 132 << 10
_ZLIB_METHOD = 0


class _Image(NamedTuple):
    """The code for one architecture."""

    arch: str
    size: int


class _Bundle(NamedTuple):
    """One of clang's offload bundles."""

    images: list[_Image]
    size: int


def gpu_code(content: Content, binary: Binary) -> dict[str, int]:
    """The bytes for each architecture: sm_90 is machine code, compute_90 is PTX, gfx90a is AMD's."""
    sizes: Counter[str] = Counter()
    for name, (offset, size) in binary.sections.items():
        if name in fatbin.SECTIONS:
            read_images = _cuda_images
        elif name in _HIP_SECTIONS:
            read_images = _hip_images
        else:
            continue
        section = Section(content, offset, size)
        try:
            for image in read_images(section):
                sizes[image.arch] += image.size
        except (Malformed, struct.error):
            # Vendors change these formats and the dynamic loader never reads them, so this is no error.
            unread = min(size, content.size) - sizes.total()
            sizes[UNKNOWN] += max(0, unread)
    content.release()
    return {arch: sizes[arch] for arch in sorted(sizes, key=arch_order)}


def arch_order(arch: str) -> tuple[bool, str, int, str]:
    """A sort key that puts machine code first, and sm_90 before sm_100."""
    kind, _, number = arch.partition("_")
    return kind != "sm", kind, len(number.rstrip("af")), number


def _cuda_images(section: Section) -> Iterator[_Image]:
    for container in fatbin.containers(section):
        for image in container.images:
            yield _Image(image.name or UNKNOWN, image.size)


def _hip_images(section: Section) -> Iterator[_Image]:
    position = section.skip_padding(0)
    while position < section.size:
        if section.read(position, 4) == _HIP_COMPRESSED_MAGIC:
            bundle = _read_compressed_bundle(section, position)
        else:
            bundle = _parse_bundle(section.read(position, _BUNDLE_HEAD_SIZE))
        if position + bundle.size > section.size:
            raise Malformed("a bundle does not fit")
        yield from bundle.images
        position = section.skip_padding(position + bundle.size)


def _parse_bundle(head: bytes) -> _Bundle:
    magic, count = struct.unpack_from("<24sQ", head)
    if magic != _HIP_MAGIC or count > 256:
        raise Malformed("it is not an offload bundle")
    images = []
    position = 32
    end = 0
    for _ in range(count):
        offset, size, name_size = struct.unpack_from("<QQQ", head, position)
        if name_size > 256:
            raise Malformed("a target's name is too long")
        position += 24
        target = head[position : position + name_size].decode("ascii", "replace")
        position += name_size
        end = max(end, offset + size)
        if not target.startswith("host-"):
            # A target is spelled like hipv4-amdgcn-amd-amdhsa--gfx90a.
            arch = target.partition("amdhsa")[2].lstrip("-")
            images.append(_Image(arch or target, size))
    return _Bundle(images, max(position, end))


def _read_compressed_bundle(section: Section, position: int) -> _Bundle:
    """A compressed bundle, whose size is shared among its images in proportion to their own."""
    version, method = section.unpack("<4xHH", position)
    if version == 2:
        header_size = 24
        (size,) = section.unpack("<8xI", position)
    elif version == 3:
        header_size = 32
        (size,) = section.unpack("<8xQ", position)
    else:
        raise Malformed("only versions 2 and 3 of a compressed bundle state their size")
    if size <= header_size:
        raise Malformed("a bundle is empty")

    compressed = section.read(position + header_size, min(size - header_size, _COMPRESSED_HEAD_SIZE))
    head = _decompress_head(compressed, method)
    if not head:
        return _Bundle([_Image(UNKNOWN, size)], size)
    bundle = _parse_bundle(head)
    images = [_Image(image.arch, size * image.size // bundle.size) for image in bundle.images]
    return _Bundle(images, size)


def _decompress_head(data: bytes, method: int) -> bytes | None:
    """The start of a compressed bundle, or None if it is damaged or this Python has no decoder for it."""
    if method == _ZLIB_METHOD:
        try:
            return zlib.decompressobj().decompress(data, _BUNDLE_HEAD_SIZE)
        except zlib.error:
            return None
    library = zstd.find()
    if library is None:
        return None
    try:
        return bytes(library.ZstdDecompressor().decompress(data, _BUNDLE_HEAD_SIZE))
    except library.ZstdError:
        return None
