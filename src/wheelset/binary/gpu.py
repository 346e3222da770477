"""The GPU architectures for which a binary holds code, from the headers of its fat binaries."""

from __future__ import annotations

import importlib
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from wheelset.binary import Binary
from wheelset.binary.model import Malformed, Window
from wheelset.wheel.content import BLOCK, Content

# The largest CUDA libraries hold some tens of thousands.
MAX_IMAGES = 1_000_000
UNKNOWN = "unknown"

# PE cuts section names to eight letters.
_CUDA_SECTIONS = (".nv_fatbin", "__nv_relfatbin", ".nv_fatb", "__nv_rel")
_HIP_SECTIONS = (".hip_fatbin", ".hip_fat")
_CUDA_MAGIC, _HIP_MAGIC, _HIP_PACKED_MAGIC = b"\x50\xed\x55\xba", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_CUDA_KINDS = {1: "compute", 2: "sm", 8: "lto"}
_CUDA_SUFFIXES = {1 << 20: "a", 1 << 21: "f"}
_BUNDLE_HEAD = 64 << 10
# A member of an archive can be entered cheaply only at multiples of this.
_CHUNK = 8 * BLOCK

Images = Iterator[tuple[str, int]]


def gpu_code(content: Content, binary: Binary) -> dict[str, int]:
    """The bytes for each architecture: sm_90 is machine code, compute_90 is PTX, gfx90a is AMD's."""
    sizes: Counter[str] = Counter()
    for name, (offset, size) in binary.sections.items():
        if name not in (*_CUDA_SECTIONS, *_HIP_SECTIONS):
            continue
        section = _Section(content, offset, size)
        try:
            for arch, count in _cuda(section) if name in _CUDA_SECTIONS else _hip(section):
                sizes[arch] += count
        except (Malformed, struct.error):
            # These formats are their vendors' to change, and a loader does not read them.
            sizes[UNKNOWN] += max(0, min(size, content.size) - sum(sizes.values()))
    content.release()
    return dict(sorted(sizes.items(), key=lambda item: arch_order(item[0])))


def arch_order(arch: str) -> tuple[bool, str, int, str]:
    kind, _, number = arch.partition("_")
    return kind != "sm", kind, len(number.rstrip("af")), number


class _Section:
    """Small reads, mostly forwards, in a section that may be gigabytes inside a deflate stream."""

    def __init__(self, content: Content, offset: int, size: int) -> None:
        self._file, self._offset, self.size = Window(content), offset, size
        self._start, self._data, self._reads = 0, b"", 0

    def read(self, at: int, count: int) -> bytes:
        """Fewer than `count` bytes at the section's end."""
        self._reads += 1
        if self._reads > 4 * MAX_IMAGES or at > self.size:
            raise Malformed("it has no end")
        start, end = self._offset + at, self._offset + min(at + count, self.size)
        if start < self._start or end > self._start + len(self._data):
            stop = min(end + -end % _CHUNK, self._offset + self.size)
            self._start, self._data = start, self._file.read(start, stop - start)
        return self._data[start - self._start : end - self._start]

    def unpack(self, layout: str, at: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(at, struct.calcsize(layout)))

    def after_padding(self, at: int) -> int:
        while at < self.size:
            block = self.read(at, 4096)
            if rest := block.lstrip(b"\0"):
                return at + len(block) - len(rest)
            at += len(block)
        return at


def _cuda(section: _Section) -> Images:
    at = 0
    while (at := section.after_padding(at)) < section.size:
        magic, header_size, size = section.unpack("<4s2xHQ", at)
        at, end = at + header_size, at + header_size + size
        if magic != _CUDA_MAGIC or header_size < 16 or end > section.size:
            raise Malformed("it is no fat binary")
        while at < end:
            kind, header_size, size, number, flags = section.unpack("<H2xIQ12xI8xQ", at)
            if header_size < 48 or at + header_size + size > end:
                raise Malformed("an image does not fit")
            suffix = next((letter for bit, letter in _CUDA_SUFFIXES.items() if flags & bit), "")
            yield f"{_CUDA_KINDS[kind]}_{number}{suffix}" if kind in _CUDA_KINDS else UNKNOWN, size
            at += header_size + size


def _hip(section: _Section) -> Images:
    at = 0
    while (at := section.after_padding(at)) < section.size:
        packed = section.read(at, 4) == _HIP_PACKED_MAGIC
        images, size = _packed_bundle(section, at) if packed else _bundle(section.read(at, _BUNDLE_HEAD))
        if at + size > section.size:
            raise Malformed("a bundle does not fit")
        yield from images
        at += size


def _bundle(head: bytes) -> tuple[list[tuple[str, int]], int]:
    """The images of one of clang's offload bundles, and its size."""
    magic, count = struct.unpack_from("<24sQ", head)
    if magic != _HIP_MAGIC or count > 256:
        raise Malformed("it is no offload bundle")
    images, at, end = [], 32, 0
    for _ in range(count):
        offset, size, name_size = struct.unpack_from("<QQQ", head, at)
        if name_size > 256:
            raise Malformed("a target's name is too long")
        name = head[at + 24 : at + 24 + name_size].decode("ascii", "replace")
        at, end = at + 24 + name_size, max(end, offset + size)
        if not name.startswith("host-"):
            images.append((name.partition("amdhsa")[2].lstrip("-") or name, size))
    return images, max(at, end)


def _packed_bundle(section: _Section, at: int) -> tuple[list[tuple[str, int]], int]:
    """A compressed bundle. Its size is shared among its images in proportion to theirs."""
    version, method = section.unpack("<4xHH", at)
    if version not in (2, 3):
        raise Malformed("only these versions state their size")
    header_size, (size,) = 24 if version == 2 else 32, section.unpack("<8xI" if version == 2 else "<8xQ", at)
    if size <= header_size:
        raise Malformed("a bundle is empty")
    # One zstd block, which is all that the list of targets needs, is at most 128 KiB.
    head = _start_of(section.read(at + header_size, min(size - header_size, 132 << 10)), method)
    images, whole = _bundle(head) if head else ([(UNKNOWN, 1)], 1)
    return [(arch, size * count // whole) for arch, count in images], size


def _start_of(data: bytes, method: int) -> bytes | None:
    """None where this Python has no decoder: zstd is in the standard library from 3.14."""
    if method == 0:
        try:
            return zlib.decompressobj().decompress(data, _BUNDLE_HEAD)
        except zlib.error:
            return None
    for name in ("compression.zstd", "backports.zstd"):
        try:
            zstd = importlib.import_module(name)
        except ImportError:
            continue
        try:
            return bytes(zstd.ZstdDecompressor().decompress(data, _BUNDLE_HEAD))
        except zstd.ZstdError:
            return None
    return None
