"""Reproducible .tar.gz files, compressed on every core."""

from __future__ import annotations

import struct
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wheelset.archive import codecs
from wheelset.archive.inflate import crc32
from wheelset.archive.parallel import OrderedPool, deflate_stream
from wheelset.archive.writer import Packing
from wheelset.host import report
from wheelset.wheel.content import Content

# No name, no date, and an unknown system: nothing that differs between machines.
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"


@dataclass(frozen=True)
class TarItem:
    name: str
    content: Content
    executable: bool = False
    link_to: str | None = None


def write_tarball(path: Path, items: list[TarItem], packing: Packing) -> None:
    compressor = packing.compressor or codecs.STORING
    total = sum(item.content.size for item in items)
    crc = 0
    size = 0

    def checksummed_blocks(progress: report.Progress) -> Iterator[bytes]:
        nonlocal crc, size
        for block in _tar_stream(items, packing.epoch):
            crc = crc32(block, crc)
            size += len(block)
            progress.advance(len(block))
            yield block

    with path.open("wb") as file, report.Progress("packing", total) as progress:
        file.write(_GZIP_HEADER)
        with OrderedPool(packing.threads) as pool:
            deflate_stream(pool, compressor, checksummed_blocks(progress), file.write)
        file.write(struct.pack("<II", crc, size & 0xFFFFFFFF))


def _tar_stream(items: list[TarItem], epoch: int) -> Iterator[bytes]:
    for item in items:
        info = tarfile.TarInfo(item.name)
        info.mtime = epoch
        info.mode = 0o755 if item.executable else 0o644
        if item.link_to is None:
            info.size = item.content.size
        else:
            info.type = tarfile.SYMTYPE
            info.linkname = item.link_to
        yield info.tobuf(tarfile.PAX_FORMAT, "utf-8")
        if info.size:
            yield from item.content.blocks()
            padding = -info.size % tarfile.BLOCKSIZE
            yield bytes(padding)
    # Two empty blocks end the archive.
    yield bytes(2 * tarfile.BLOCKSIZE)
