"""`edit --gpu-archs` and `--gpu-compress`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.binary.fatbin_code import ZSTD_DRIVER
from wheelset.commands.finished import ensure_record
from wheelset.config.gpu_archs import listed_archs
from wheelset.config.settings import Settings
from wheelset.host import report
from wheelset.host.errors import Problems, UsageError, WheelsetError
from wheelset.link.binaries import read_nodes
from wheelset.pack.gpu.code import has_cuda_code
from wheelset.pack.gpu.project import EXPERIMENTAL
from wheelset.pack.gpu.prune import Pruning
from wheelset.pack.gpu.rewrite import ZSTD_LEVELS, GpuEdit, edit_gpu_code
from wheelset.target import resources
from wheelset.wheel.wheel import Wheel

if TYPE_CHECKING:
    from wheelset.commands.edit.command import GpuOptions


def edit_gpus(wheels: list[Wheel], options: GpuOptions, settings: Settings, scratch: Path) -> None:
    """The new binaries lie in `scratch`."""
    pruning = _pruning(options)
    threads = resources.cpu_limit()
    damage = Problems()
    # This verifies every member, so that a new hash in RECORD vouches for nothing that the old one did not.
    nodes = [node for node in read_nodes(wheels, threads, damage) if has_cuda_code(node.binary)]
    damage.raise_any()
    if not nodes:
        raise WheelsetError(
            f"no library or program in {', '.join(wheel.id.filename for wheel in wheels)} has CUDA code",
            "if the CUDA code is in another wheel of the same build, name that wheel too; "
            "loose cubins and AMD's code are not changed",
        )
    for node in nodes:
        ensure_record(node.wheel)
    level = ZSTD_LEVELS[settings.compression] if options.compress else None
    if not edit_gpu_code(nodes, GpuEdit(pruning, level, scratch, threads)):
        report.warn(
            "the CUDA code is no smaller than it was",
            "there was no code for other GPUs to remove, "
            "or the library keeps most of it outside its fat binaries, as cuFFT does",
        )
    if options.compress:
        report.warn(
            f"the code is compressed with zstd, and needs the driver of CUDA 12.4 ({ZSTD_DRIVER}) or a newer one"
        )
    report.warn(EXPERIMENTAL)


def _pruning(options: GpuOptions) -> Pruning | None:
    if not options.archs:
        if options.optional:
            raise UsageError(
                "--gpu-optional has no effect without --gpu-archs",
                "add --gpu-archs, or leave out --gpu-optional",
            )
        return None
    try:
        archs = listed_archs(options.archs, "--gpu-archs")
    except WheelsetError as error:
        raise UsageError(*error.problems[0]) from None
    if not archs:
        raise UsageError("--gpu-archs names no GPU", 'write them like "8.0;9.0"')
    return Pruning(archs, options.optional)
