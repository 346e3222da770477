"""A binary's CUDA code, read strictly enough to be rewritten."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from wheelset.binary import Binary, fatbin
from wheelset.binary.fatbin import Container
from wheelset.binary.fatbin_code import kernel_names
from wheelset.binary.model import Malformed
from wheelset.binary.section import Section
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Content

_LEAVE = "leave it as it is; `wheelset inspect` shows what can be read of it"


class Unit(NamedTuple):
    """A container, with where it lies."""

    section: Section
    container: Container
    is_relocatable: bool

    @property
    def position(self) -> int:
        """In the file."""
        return self.section.offset + self.container.offset

    def kernels(self) -> set[str]:
        """Those of any architecture, since a source may have some under an #if."""
        names: set[str] = set()
        for image in self.container.images:
            names |= kernel_names(image, image.read_payload(self.section))
        return names


def has_cuda_code(binary: Binary) -> bool:
    return not binary.sections.keys().isdisjoint(fatbin.SECTIONS)


def units_of(path: str, content: Content, binary: Binary) -> Iterator[Unit]:
    """In the order of the file. Use it within `reading_gpu_code`."""
    sections = sorted((place, name) for name, place in binary.sections.items() if name in fatbin.SECTIONS)
    end = 0
    for (offset, size), name in sections:
        if offset < end or offset + size > content.size:
            raise Malformed(f"its section {name} does not fit")
        end = offset + size
        section = Section(content, offset, size)
        for container in fatbin.containers(section):
            unit = Unit(section, container, name in fatbin.RELOCATABLE_SECTIONS)
            if oddity := container.oddity:
                raise WheelsetError(
                    f"{path}: the fat binary at {unit.position:#x} has {oddity}, "
                    "which wheelset does not understand",
                    _LEAVE,
                )
            yield unit


@contextmanager
def reading_gpu_code(path: str) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise WheelsetError(f"{path} has damaged or unknown GPU code: {error}", _LEAVE) from None
    except struct.error:
        raise WheelsetError(f"{path} has damaged GPU code: it is truncated", _LEAVE) from None
