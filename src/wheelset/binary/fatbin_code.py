"""The code inside a fat binary's images: its compression, and its kernels."""

from __future__ import annotations

import importlib
import re
import struct
from typing import Any

from wheelset.binary import fatbin, magic, zstd
from wheelset.binary.fatbin import Image
from wheelset.binary.model import Malformed
from wheelset.host.errors import WheelsetError

ZSTD_DRIVER = 550
"""The oldest driver that reads zstd, which is that of CUDA 12.4."""

_MOST_LZ4_GAINS = 255
_INSTALL = 'install wheelset with its extra: `pip install "wheelset[tools]"`'
_PTX_KERNEL = re.compile(rb"\.entry\s+([\w$%]+)")
_SECTION_HEADER = struct.Struct("<4xI16xQQI")
_SYMBOL = struct.Struct("<IxBH16x")
_SYMBOL_TABLE = 2
_IS_KERNEL = 0x10


def plain_code(image: Image, payload: bytes) -> bytes:
    if not image.codec:
        return payload
    limit = fatbin.MAX_IMAGE_SIZE
    if image.codec == fatbin.LZ4:
        limit = min(limit, image.compressed_size * _MOST_LZ4_GAINS)
    if image.plain_size > limit:
        raise Malformed(f"its {image.name} image claims to hold {image.plain_size:,} bytes")
    compressed = payload[: image.compressed_size]
    if image.codec == fatbin.LZ4:
        code = _from_lz4(compressed, image.plain_size)
    else:
        code = _from_zstd(compressed, image.plain_size)
    if code is None or len(code) != image.plain_size:
        raise Malformed(f"its {image.name} image does not decompress")
    return code


def _from_lz4(compressed: bytes, size: int) -> bytes | None:
    try:
        lz4 = importlib.import_module("lz4.block")
    except ImportError:
        raise WheelsetError(
            "reading compressed GPU code needs lz4, which is not installed", _INSTALL
        ) from None
    try:
        return bytes(lz4.decompress(compressed, uncompressed_size=size))
    except lz4.LZ4BlockError:
        return None


def _from_zstd(compressed: bytes, size: int) -> bytes | None:
    library = _zstd()
    decompressor = library.ZstdDecompressor()
    try:
        code = bytes(decompressor.decompress(compressed, size + 1))
    except library.ZstdError:
        return None
    return code if decompressor.eof else None


def _zstd() -> Any:
    library = zstd.find()
    if library is None:
        raise WheelsetError("compressed GPU code needs backports.zstd, which is not installed", _INSTALL)
    return library


def recompressed(image: Image, header: bytes, payload: bytes, level: int) -> bytes:
    """The image with its header, in zstd if that is smaller. It never grows, since it is written in place."""
    code = plain_code(image, payload)
    smaller = fatbin.zstd_image(image, header, _zstd().compress(code, level), len(code))
    return min(header + payload, smaller, key=len)


def kernel_names(image: Image, payload: bytes) -> set[str]:
    """Mangled."""
    code = plain_code(image, payload)
    if image.kind == fatbin.PTX:
        names = _PTX_KERNEL.findall(code)
    else:
        names = _cubin_kernels(code)
    return {name.decode(errors="replace") for name in names}


def _cubin_kernels(cubin: bytes) -> list[bytes]:
    if not cubin.startswith(magic.ELF + b"\2\1"):
        raise Malformed("a cubin is not a 64-bit ELF file")
    table, entry_size, count = struct.unpack_from("<40xQ10xHH", cubin)
    if table >= len(cubin):
        raise Malformed("a cubin is truncated")
    # With 65,280 sections or more, the first one's size is their number.
    count = count or _SECTION_HEADER.unpack_from(cubin, table)[2]
    if entry_size < _SECTION_HEADER.size or table + count * entry_size > len(cubin):
        raise Malformed("a cubin is truncated")
    sections = [_SECTION_HEADER.unpack_from(cubin, table + index * entry_size) for index in range(count)]
    for kind, offset, size, link in sections:
        if kind == _SYMBOL_TABLE and link < count:
            _, start, length, _ = sections[link]
            strings = cubin[start : start + length]
            symbols = _SYMBOL.iter_unpack(cubin[offset : offset + size])
            starts = {name for name, other, section in symbols if other & _IS_KERNEL and section}
            return _strings_at(strings, starts)
    raise Malformed("a cubin has no symbols")


def _strings_at(strings: bytes, starts: set[int]) -> list[bytes]:
    # Each ends at the next one at the latest, so that together they are no larger than the table.
    ordered = sorted(starts)
    ends = [*ordered[1:], len(strings)]
    return [strings[start:end].partition(b"\0")[0] for start, end in zip(ordered, ends, strict=False)]
