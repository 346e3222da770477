"""Choosing the images that some GPUs would run, and refusing to leave a kernel without one."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from wheelset.binary.demangle import demangle
from wheelset.binary.fatbin import PTX, Image
from wheelset.binary.gpu_choice import images_for, ptx_from
from wheelset.config.gpu_archs import CudaArch
from wheelset.host.errors import WheelsetError, listing
from wheelset.pack.gpu.code import Unit

_KERNELS_NAMED = 3


class Pruning(NamedTuple):
    archs: Sequence[CudaArch]
    optional: Sequence[str] = ()
    """Globs of the kernels and binaries that may lack code for one of them."""
    deliberate: Mapping[str, Collection[frozenset[str]]] = {}
    """By binary, the sets of images that single sources were asked to have. Those may lack some too."""
    key: str = "--gpu-optional"


def kept_images(path: str, units: list[Unit], pruning: Pruning) -> list[list[Image]]:
    """For each unit, in the container's order."""

    @cache
    def linkable(arch: CudaArch) -> set[str]:
        """Where a linked cubin does not fit, the driver links the relocatable code again."""
        relocatable = [unit for unit in units if unit.is_relocatable]
        choices = [_chosen(unit.container.images, arch) for unit in relocatable]
        if not all(choices) or not any(image.kind == PTX for images in choices for image in images):
            return set()
        return {name for unit in relocatable for name in unit.kernels()}

    kept = []
    for unit in units:
        images = unit.container.images
        chosen: set[Image] = set()
        for arch in pruning.archs:
            own = _chosen(images, arch)
            if not own and not _is_excused(path, images, pruning):
                stranded = unit.kernels()
                if not unit.is_relocatable:
                    stranded -= linkable(arch)
                _refuse_stranded(path, unit, arch, stranded, pruning)
            chosen.update(own, images_for(images, arch.capability))
        if not chosen and images:
            # How a driver takes an empty container is not known, and one for other GPUs is common.
            chosen.add(min(images, key=lambda image: image.size))
        kept.append(sorted(chosen))
    return kept


def _chosen(images: list[Image], arch: CudaArch) -> list[Image]:
    """With +PTX, later GPUs must be served too. PTX for 9.0a serves no other, and so is not asked for."""
    if arch.ptx and arch.number.isdigit():
        return ptx_from(images, arch.capability)
    return images_for(images, arch.capability)


def _is_excused(path: str, images: list[Image], pruning: Pruning) -> bool:
    names = frozenset(image.name or "" for image in images)
    return names in pruning.deliberate.get(path, ()) or _matches([path], pruning.optional)


def _matches(names: list[str], globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for name in names for glob in globs)


def _refuse_stranded(path: str, unit: Unit, arch: CudaArch, kernels: set[str], pruning: Pruning) -> None:
    readable = demangle(sorted(kernels))
    stranded = [text for name, text in readable.items() if not _matches([name, text], pruning.optional)]
    if not stranded:
        return
    has = ", ".join(dict.fromkeys(image.name or "" for image in unit.container.images))
    raise WheelsetError(
        f"{path}: the fat binary at {unit.position:#x} has {has}, and nothing for {arch}. "
        "It holds the kernels:" + listing([text[:200] for text in stranded], _KERNELS_NAMED),
        f"leave {arch} out; or, if the package does not use these kernels on that GPU, name them in {pruning.key}",
    )
