"""The GPU architectures for which a binary holds code, from the headers of its fat binaries."""

from __future__ import annotations

import importlib
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from wheelset.binary import Binary
from wheelset.binary.model import Malformed, Window
from wheelset.wheel.content import BLOCK, Content

# The largest CUDA libraries hold some tens of thousands.
MAX_IMAGES = 1_000_000
UNKNOWN = "unknown"

# PE cuts section names to eight letters.
_CUDA_SECTIONS = (".nv_fatbin", "__nv_relfatbin", ".nv_fatb", "__nv_rel")
_HIP_SECTIONS = (".hip_fatbin", ".hip_fat")
_CUDA_MAGIC = b"\x50\xed\x55\xba"
_HIP_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_HIP_COMPRESSED_MAGIC = b"CCOB"
_CUDA_KINDS = {1: "compute", 2: "sm", 8: "lto"}
_CUDA_SUFFIXES = {1 << 20: "a", 1 << 21: "f"}
# The start of a bundle that holds its list of targets.
_BUNDLE_HEAD_SIZE = 64 << 10
# One zstd block, which is enough for the list of targets, is at most 128 KiB.
_COMPRESSED_HEAD_SIZE = 132 << 10
_ZLIB_METHOD = 0
# A member of an archive can be entered cheaply only at multiples of this.
_CHUNK = 8 * BLOCK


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
        if name in _CUDA_SECTIONS:
            read_images = _cuda_images
        elif name in _HIP_SECTIONS:
            read_images = _hip_images
        else:
            continue
        section = _Section(content, offset, size)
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


class _Section:
    """Serves small reads, mostly forwards, from a section that may be gigabytes inside a deflate stream."""

    def __init__(self, content: Content, offset: int, size: int) -> None:
        self.size = size
        self._file = Window(content)
        self._offset = offset
        self._buffer = b""
        self._buffer_start = 0
        self._reads = 0

    def read(self, position: int, count: int) -> bytes:
        """Read `count` bytes, or fewer at the section's end."""
        self._reads += 1
        if self._reads > 4 * MAX_IMAGES or position > self.size:
            raise Malformed("it has no end")
        start = self._offset + position
        end = self._offset + min(position + count, self.size)
        if start < self._buffer_start or end > self._buffer_start + len(self._buffer):
            chunk_end = end + -end % _CHUNK
            stop = min(chunk_end, self._offset + self.size)
            self._buffer = self._file.read(start, stop - start)
            self._buffer_start = start
        return self._buffer[start - self._buffer_start : end - self._buffer_start]

    def unpack(self, layout: str, position: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(position, struct.calcsize(layout)))

    def skip_padding(self, position: int) -> int:
        """The position of the next byte that is not zero, or of the section's end."""
        while position < self.size:
            block = self.read(position, 4096)
            if rest := block.lstrip(b"\0"):
                return position + len(block) - len(rest)
            position += len(block)
        return position


def _cuda_images(section: _Section) -> Iterator[_Image]:
    position = section.skip_padding(0)
    while position < section.size:
        magic, header_size, size = section.unpack("<4s2xHQ", position)
        position += header_size
        end = position + size
        if magic != _CUDA_MAGIC or header_size < 16 or end > section.size:
            raise Malformed("it is not a fat binary")
        while position < end:
            kind, header_size, size, number, flags = section.unpack("<H2xIQ12xI8xQ", position)
            position += header_size + size
            if header_size < 48 or position > end:
                raise Malformed("an image does not fit")
            yield _Image(_cuda_arch(kind, number, flags), size)
        position = section.skip_padding(position)


def _cuda_arch(kind: int, number: int, flags: int) -> str:
    if kind not in _CUDA_KINDS:
        return UNKNOWN
    arch = f"{_CUDA_KINDS[kind]}_{number}"
    for flag, suffix in _CUDA_SUFFIXES.items():
        if flags & flag:
            return arch + suffix
    return arch


def _hip_images(section: _Section) -> Iterator[_Image]:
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


def _read_compressed_bundle(section: _Section, position: int) -> _Bundle:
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
    # zstd is in the standard library from Python 3.14.
    for name in ("compression.zstd", "backports.zstd"):
        try:
            zstd = importlib.import_module(name)
        except ImportError:
            continue
        try:
            return bytes(zstd.ZstdDecompressor().decompress(data, _BUNDLE_HEAD_SIZE))
        except zstd.ZstdError:
            return None
    return None
