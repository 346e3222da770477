"""Readers for shared libraries and programs."""

from __future__ import annotations

from collections.abc import Callable

from wheelset.binary import magic
from wheelset.binary.elf_describe import read_elf
from wheelset.binary.model import Binary, reading
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.wheel.content import Content

__all__ = ["Binary", "Describe", "looks_binary", "may_be_binary", "read_binary"]

Describe = Callable[[Content, str], Binary | None]
"""`read_binary`, or something that gives the same."""

_MAGIC_SIZE = 4
_MAGICS = (magic.ELF, magic.PE, *magic.MACHO, magic.STATIC_ARCHIVE)

# Opening each of 12,000 sources and headers only to look at its first bytes is a tenth of a rebuild.
# But a binary that is taken for text ships unchecked, so only suffixes that wheels hold in bulk and that
# mean nothing else are trusted. That rules out .inc and most source suffixes: a program may well be
# named after its mode or its backend, as in solver.s, solver.f or bench.hip.
_HEADER_SUFFIXES = tuple(suffix for suffix in HEADER_SUFFIXES if suffix != ".inc")
_TEXT_SUFFIXES = (".py", ".pyi", *_HEADER_SUFFIXES, ".c", ".cpp", ".cmake", ".txt", ".md", ".json", ".yaml")


def may_be_binary(path: str, content: Content) -> bool:
    """Whether the file is worth opening, going by its size and name alone."""
    return content.size >= _MAGIC_SIZE and not path.endswith(_TEXT_SUFFIXES)


def looks_binary(path: str, content: Content) -> bool:
    """Whether the file starts as a library, a program or a static archive does."""
    return may_be_binary(path, content) and content.read_at(0, _MAGIC_SIZE).startswith(_MAGICS)


def read_binary(content: Content, label: str) -> Binary | None:
    """Describe a library or a program. None for what no dynamic loader opens: data, object files, GPU code."""
    try:
        with reading(label):
            return _read_by_magic(content, label)
    finally:
        content.release()


def _read_by_magic(content: Content, label: str) -> Binary | None:
    start = content.read_at(0, _MAGIC_SIZE)
    if start == magic.ELF:
        return read_elf(content, label)
    # Most builds meet neither of the other formats, and their readers are seven modules.
    if start.startswith(magic.PE):
        from wheelset.binary.pe import read_pe

        return read_pe(content, label)
    if start in magic.MACHO:
        from wheelset.binary.macho import read_macho

        return read_macho(content, label)
    return None
