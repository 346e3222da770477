"""Which of a container's images the driver takes for a GPU."""

from __future__ import annotations

from wheelset.binary.fatbin import CUBIN, PTX, Image

# NVIDIA promises no compatibility of machine code to or from these.
_TEGRA = (32, 53, 62, 72, 87, 88, 101, 110)


def runs(kind: int, number: int, suffix: str, gpu: int) -> bool:
    """Whether such code runs on the GPU of this compute capability. Numbers are like 86 and 100."""
    if number == gpu:
        return True
    if suffix == "a" or number > gpu:
        return False
    # The driver compiles plain PTX for any later GPU. Machine code and a family's PTX stay within a major version.
    if kind == PTX and not suffix:
        return True
    return number // 10 == gpu // 10 and number not in _TEGRA


def images_for(images: list[Image], gpu: int) -> list[Image]:
    """The newest cubin that runs, or else the newest PTX. It is empty if there is neither."""
    cubins = _newest([image for image in images if image.kind == CUBIN], gpu)
    is_certain = cubins and (cubins[0].number == gpu or gpu not in _TEGRA)
    if is_certain:
        return cubins
    return cubins + _newest([image for image in images if image.kind == PTX], gpu)


def ptx_from(images: list[Image], gpu: int) -> list[Image]:
    """The newest PTX that runs on this GPU and on all later ones."""
    return _newest([image for image in images if image.kind == PTX and not image.suffix], gpu)


def _newest(images: list[Image], gpu: int) -> list[Image]:
    """Which of sm_90 and sm_90a a driver prefers is not documented, so it keeps the choice."""
    running = [image for image in images if runs(image.kind, image.number, image.suffix, gpu)]
    newest = max((image.number for image in running), default=0)
    return [image for image in running if image.number == newest]
