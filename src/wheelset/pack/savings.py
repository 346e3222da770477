"""What pruning, recompressing and stripping would each take off a wheel's download.

These are estimates. Doing the work would take minutes, so evenly spaced samples stand for the rest.
"""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from statistics import mean
from typing import NamedTuple

from wheelset.binary.fatbin import CUBIN, Image
from wheelset.binary.fatbin_code import recompressed
from wheelset.config.gpu_archs import CudaArch
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Node
from wheelset.pack.gpu.code import Unit, has_cuda_code, reading_gpu_code, units_of
from wheelset.pack.gpu.prune import Pruning, kept_images
from wheelset.pack.gpu.rewrite import ZSTD_LEVELS

_GPU_SAMPLES = 24
_STRIP_SAMPLES = 12
_STRIP_SAMPLE_SIZE = 128 << 10
_ZIP_LEVEL = 5
# Smaller savings are not worth a line of advice.
_LEAST_SHARE = 0.01


class Savings(NamedTuple):
    """In bytes of the wheel."""

    gpu_archs: dict[str, int]
    """By the one GPU to keep. Those that pruning would refuse are absent."""
    gpu_compress: int
    strip: int

    def advice(self, wheel_size: int) -> list[tuple[str, str]]:
        """Each saving, and the words that bring it."""
        commands = {f"edit --gpu-archs {arch}": saved for arch, saved in self.gpu_archs.items()}
        commands |= {"edit --gpu-compress": self.gpu_compress, "repair --strip": self.strip}
        rows = []
        for command, saved in commands.items():
            saved = min(saved, wheel_size)
            if saved > wheel_size * _LEAST_SHARE:
                rows.append((f"{report.size(saved):>10} {saved / wheel_size:4.0%}", f"wheelset {command}"))
        return rows

    def as_hint(self, wheel_size: int) -> str:
        """Lines to end a hint with."""
        rows = self.advice(wheel_size)
        if not rows:
            return ""
        return ". These would each save about:\n" + report.table([*rows])


def read_cuda_units(nodes: list[Node]) -> dict[str, list[Unit]]:
    """By each binary's path. Code that cannot be rewritten saves nothing, and is left out."""
    units = {}
    for node in nodes:
        if has_cuda_code(node.binary):
            with suppress(WheelsetError), reading_gpu_code(node.path):
                units[node.path] = list(units_of(node.path, node.entry.content, node.binary))
            _release(units.get(node.path, []))
    return units


def estimate_savings(nodes: list[Node], units: dict[str, list[Unit]] | None = None) -> Savings:
    """`units` are the nodes' own, if they have been read already."""
    if units is None:
        units = read_cuda_units(nodes)
    cuda = _CudaSample(units)
    return Savings(cuda.saved_by_pruning(), cuda.saved_by_zstd(), _saved_by_stripping(nodes))


def is_debug_section(name: str) -> bool:
    """ELF has .debug_info, or .zdebug_info if it is compressed, and Mach-O has __debug_info."""
    return name.lstrip("._z").startswith("debug")


def _release(units: list[Unit]) -> None:
    for unit in units:
        unit.section.release()


def _zipped(data: bytes) -> int:
    return len(zlib.compress(data, _ZIP_LEVEL))


class _CudaSample:
    def __init__(self, by_path: dict[str, list[Unit]]) -> None:
        self._units = by_path
        self._zipped: dict[int, list[float]] = defaultdict(list)
        """By codec, the share of each sample's bytes that is left in a zip."""
        self._saved: dict[int, list[float]] = defaultdict(list)
        """The share by which zstd lowers that."""
        self._images = [
            image for units in self._units.values() for unit in units for image in unit.container.images
        ]
        self._take_samples()

    def _take_samples(self) -> None:
        stride = sum(image.size for image in self._images) // _GPU_SAMPLES + 1
        passed: Counter[int] = Counter()
        for path, units in self._units.items():
            for unit in units:
                for image in unit.container.images:
                    # A large image stands for as many samples as fall into it.
                    count = len(range(-passed[image.codec] % stride, image.size, stride))
                    passed[image.codec] += image.size
                    if count:
                        self._sample(path, unit, image, count)
            _release(units)

    def _sample(self, path: str, unit: Unit, image: Image, count: int) -> None:
        header = image.read_header(unit.section)
        payload = image.read_payload(unit.section)
        before = min(_zipped(payload), image.size)
        self._zipped[image.codec] += [before / image.size] * count
        with suppress(WheelsetError), reading_gpu_code(path):
            after = len(recompressed(image, header, payload, ZSTD_LEVELS["release"])) - len(header)
            self._saved[image.codec] += [(before - after) / image.size] * count

    def _weighted(self, images: list[Image], shares: dict[int, list[float]]) -> int:
        means = {codec: mean(values) for codec, values in shares.items()}
        return round(sum(image.size * means.get(image.codec, 0) for image in images))

    def saved_by_zstd(self) -> int:
        return max(0, self._weighted(self._images, self._saved))

    def saved_by_pruning(self) -> dict[str, int]:
        whole = self._weighted(self._images, self._zipped)
        saved = {}
        for number in sorted({image.number for image in self._images if image.kind == CUBIN}):
            arch = CudaArch(str(number), ptx=False)
            with suppress(WheelsetError):
                saved[str(arch)] = whole - self._weighted(self._kept_for(arch), self._zipped)
        return saved

    def _kept_for(self, arch: CudaArch) -> list[Image]:
        kept = []
        for path, units in self._units.items():
            try:
                with reading_gpu_code(path):
                    kept += [
                        image for images in kept_images(path, units, Pruning([arch])) for image in images
                    ]
            finally:
                _release(units)
        return kept


def _saved_by_stripping(nodes: list[Node]) -> int:
    sections = [
        (node, offset, size)
        for node in nodes
        for name, (offset, size) in sorted(node.binary.sections.items(), key=lambda item: item[1])
        if name in (".symtab", ".strtab") or is_debug_section(name)
    ]
    total = sum(min(size, node.entry.content.size) for node, _, size in sections)
    stride = total // _STRIP_SAMPLES + 1
    shares = []
    passed = 0
    for node, offset, size in sections:
        content = node.entry.content
        size = min(size, content.size)
        for start in range(-passed % stride, size, stride):
            # A sample near the section's end would be too short to compress as the whole does.
            start = max(0, min(start, size - _STRIP_SAMPLE_SIZE))
            if sample := content.read_at(min(offset + start, content.size), min(size, _STRIP_SAMPLE_SIZE)):
                shares.append(min(1, _zipped(sample) / len(sample)))
        passed += size
        content.release()
    if not shares:
        return 0
    return round(total * mean(shares))
