"""Writing containers again where they lie, with zeros behind them.

No offset in the binary changes, so nothing else needs mending. The zeros cost nothing in a zip.
"""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wheelset.archive.parallel import OrderedPool
from wheelset.binary import fatbin
from wheelset.binary.fatbin import Image
from wheelset.binary.fatbin_code import ZSTD_DRIVER, recompressed
from wheelset.host import report
from wheelset.link.graph import Node
from wheelset.pack.gpu.code import Unit, reading_gpu_code, units_of
from wheelset.pack.gpu.prune import Pruning, kept_images
from wheelset.wheel.content import BLOCK, OnDisk

ZSTD_LEVELS = {"none": 1, "fast": 1, "release": 9, "small": 19}
"""By the setting `compression`."""


class GpuEdit(NamedTuple):
    pruning: Pruning | None
    level: int | None
    """zstd's, if the code is recompressed."""
    scratch: Path
    threads: int


def edit_gpu_code(nodes: list[Node], edit: GpuEdit) -> int:
    """Give these binaries a new content, and return the bytes saved. Their wheels record what they now need."""
    saved = 0
    for node in nodes:
        with reading_gpu_code(node.path):
            saved += _edit_binary(node, edit)
        record = node.wheel.record
        if record and edit.pruning:
            record.gpu_archs = list(map(str, edit.pruning.archs))
        if record and edit.level:
            record.gpu_driver = ZSTD_DRIVER
    return saved


def _edit_binary(node: Node, edit: GpuEdit) -> int:
    copy = Path(tempfile.mkdtemp(dir=edit.scratch), "binary")
    node.entry.content.save(copy)
    units = list(units_of(node.path, OnDisk(copy), node.binary))
    kept = [unit.container.images for unit in units]
    if edit.pruning:
        kept = kept_images(node.path, units, edit.pruning)

    with copy.open("r+b") as file, OrderedPool(edit.threads) as pool:
        writer = _Writer(file)
        for unit, images in zip(units, kept, strict=True):
            pool.then(partial(writer.begin, unit))
            for image in images:
                _submit(pool, unit, image, edit.level, writer)
            pool.then(partial(writer.end, unit))

    before = sum(unit.container.end - unit.container.offset for unit in units)
    report.step(f"{node.path}: its CUDA code was {report.size(before)}, and is {report.size(writer.written)}")
    node.entry.content = OnDisk(copy)
    node.entry.copy_of = None
    return before - writer.written


def _submit(pool: OrderedPool, unit: Unit, image: Image, level: int | None, writer: _Writer) -> None:
    """No image grows, so what is written never reaches one that has not been read."""
    header = image.read_header(unit.section)
    payload = image.read_payload(unit.section)
    if level is None:
        pool.submit(partial(bytes.__add__, header, payload), writer.add, image.size)
    else:
        pool.submit(
            partial(recompressed, image, header, payload, level), writer.add, image.size + image.plain_size
        )


class _Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = 0
        self.written = 0

    def begin(self, unit: Unit) -> None:
        self._file.seek(unit.position + unit.container.header_size)
        self._size = 0

    def add(self, image: bytes) -> None:
        self._size += self._file.write(image)

    def end(self, unit: Unit) -> None:
        rest = unit.section.offset + unit.container.end - self._file.tell()
        for start in range(0, rest, BLOCK):
            self._file.write(bytes(min(BLOCK, rest - start)))
        self._file.seek(unit.position)
        self.written += self._file.write(fatbin.container_header(self._size)) + self._size
