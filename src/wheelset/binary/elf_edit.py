"""The ELF edits that move nothing, expressed as bytes to lay over the file. All others go through patchelf."""

from __future__ import annotations

import struct
from collections.abc import Collection
from itertools import chain

from wheelset.binary import elf
from wheelset.binary.model import Malformed
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Content, Overlaid

_PATHS = (elf.DT_RPATH, elf.DT_RUNPATH)


def overlay(
    content: Content, run_path: str | None, drop: Collection[str], clear_stack: bool
) -> Content | None:
    """Set DT_RPATH (None: keep, "": remove), drop needs, clear the stack flag. None if the path has no room."""
    try:
        return _overlay(content, run_path, drop, clear_stack)
    except Malformed as error:
        raise WheelsetError(f"a damaged binary cannot be edited: {error}", "build it again") from None


def _overlay(
    content: Content, run_path: str | None, drop: Collection[str], clear_stack: bool
) -> Content | None:
    file = elf.Elf(content)
    patches = _stack_patches(file) if clear_stack else []
    entries = [
        (tag, value) for tag, value in file.dynamic if tag != elf.DT_NEEDED or file.strings[value] not in drop
    ]
    if run_path is not None:
        wanted = run_path.encode(errors="surrogateescape")
        slots = _free_slots(file, {value for tag, value in file.dynamic if tag in _PATHS})
        home = next((start for start, size in slots if size >= len(wanted)), None)
        if wanted and home is None:
            return None
        # The rest is blanked, so that no path of the build machine stays in the file.
        table = file.offset_of(elf.DT_STRTAB) if slots else 0
        patches += [
            (table + start, (wanted if start == home else b"").ljust(size, b"\0")) for start, size in slots
        ]
        at = next((index for index, (tag, _) in enumerate(entries) if tag in _PATHS), 0)
        entries = [entry for entry in entries if entry[0] not in _PATHS]
        if wanted and home is not None:
            entries.insert(at, (elf.DT_RPATH, home))
    if file.dynamic_segment and entries != file.dynamic:
        entries += [(0, 0)] * (len(file.dynamic) - len(entries))
        patches.append(
            (file.dynamic_segment.offset, b"".join(struct.pack(file.dynamic_layout, *e) for e in entries))
        )
    return Overlaid(content, patches) if patches else content


def blank(content: Content, texts: Collection[str]) -> Content:
    """Without these strings, which nothing refers to any more."""
    file = elf.Elf(content)
    found = (file.strings.data.find(b"\0%s\0" % text.encode(errors="surrogateescape")) for text in texts)
    slots, table = _free_slots(file, {at + 1 for at in found if at >= 0}), file.offset_of(elf.DT_STRTAB)
    return Overlaid(content, [(table + start, bytes(size)) for start, size in slots])


def _free_slots(file: elf.Elf, starts: set[int]) -> list[tuple[int, int]]:
    """The start and size of each of these strings, less any tail that the linker let another name share."""
    if not starts:
        return []
    others = set(
        chain(
            (name for name, _ in file.symbols()),
            (value for tag, value in file.dynamic if tag in (elf.DT_NEEDED, elf.DT_SONAME)),
            (name for need in file.version_needs() for name in need[:2]),
            file.version_definitions(),
        )
    )
    slots: list[tuple[int, int]] = []
    table = file.strings.data
    for start in sorted(starts):
        end = table.index(b"\0", start)
        first_shared = next(
            (at for at in range(table.rfind(b"\0", 0, start) + 1, end) if at in others), end + 1
        )
        if first_shared > start + 1 and not (slots and start <= sum(slots[-1])):
            slots.append((start, first_shared - start - 1))
    return slots


def _stack_patches(file: elf.Elf) -> list[tuple[int, bytes]]:
    """A file that lacks the header gives up an unused one for it, or else a note's, which no loader needs."""
    kinds = [segment.type for segment in file.segments]
    kind = next((kind for kind in (elf.PT_GNU_STACK, elf.PT_NULL, elf.PT_NOTE) if kind in kinds), None)
    chosen = [index for index, other in enumerate(kinds) if other == kind]
    header = struct.pack(
        file.order + ("II48x" if file.wide else "I20xI4x"), elf.PT_GNU_STACK, elf.PF_READ_WRITE
    )
    return [
        (file.segments_offset + index * file.segment_size, header)
        for index in (chosen if kind == elf.PT_GNU_STACK else chosen[-1:])
    ]
