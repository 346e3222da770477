"""Readers for shared libraries and programs."""

from __future__ import annotations

import struct

from wheelset.binary.model import Binary, Malformed
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Content

__all__ = ["Binary", "looks_binary", "may_be_binary", "read_binary"]

_MACHO = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
_MAGIC = (b"\x7fELF", b"MZ", *_MACHO, b"!<ar")
# Opening each of 12,000 sources and headers only to look at its first bytes is a tenth of a rebuild.
_TEXT = (".py", ".pyi", ".h", ".hpp", ".cuh", ".pxd", ".c", ".cpp", ".cmake", ".txt", ".md", ".json", ".yaml")


def may_be_binary(path: str, content: Content) -> bool:
    return content.size >= 4 and not path.endswith(_TEXT)


def looks_binary(path: str, content: Content) -> bool:
    """Whether it starts as a library, a program or a static archive does."""
    return may_be_binary(path, content) and content.read_at(0, 4).startswith(_MAGIC)


def read_binary(content: Content, label: str) -> Binary | None:
    """None for anything that no dynamic loader would open: data, object files, GPU code."""
    try:
        magic = content.read_at(0, 4)
        if magic == b"\x7fELF":
            from wheelset.binary.elf import Elf

            return Elf(content).describe()
        if magic.startswith(b"MZ"):
            from wheelset.binary.pe import read_pe

            return read_pe(content)
        if magic in _MACHO:
            from wheelset.binary.macho import read_macho

            return read_macho(content)
        return None
    except (Malformed, struct.error) as error:
        reason = error if isinstance(error, Malformed) else "it is truncated"
        raise WheelsetError(
            f"{label} is a damaged binary: {reason}",
            "build it again; if it is only data, list it in libraries.ignore",
        ) from None
    finally:
        content.release()
