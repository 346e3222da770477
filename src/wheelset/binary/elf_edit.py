"""The ELF edits that move nothing, expressed as bytes to lay over the file. All others go through patchelf."""

from __future__ import annotations

import struct
from collections.abc import Collection
from typing import NamedTuple

from wheelset.binary import elf, elf_symbols
from wheelset.binary.elf import DynamicEntry, Elf
from wheelset.binary.model import Malformed
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Content, Overlaid


class _Patch(NamedTuple):
    offset: int
    data: bytes


class _Slot(NamedTuple):
    """Bytes of the dynamic string table that may be overwritten."""

    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


def overlay(
    content: Content, run_path: str | None, drop: Collection[str], clear_stack: bool
) -> Content | None:
    """Set DT_RPATH, drop dependencies and make the stack non-executable.

    A `run_path` of None keeps the old one, and "" removes it. Returns None if the new one does not fit.
    """
    try:
        patches = _plan_patches(Elf(content), run_path, drop, clear_stack)
    except Malformed as error:
        raise WheelsetError(f"a damaged binary cannot be edited: {error}", "build it again") from None
    if patches is None:
        return None
    if not patches:
        return content
    return Overlaid(content, patches)


def blank(content: Content, texts: Collection[str]) -> Content:
    """Overwrite with zeros these strings, which nothing refers to any more."""
    file = Elf(content)
    starts = set()
    for text in texts:
        terminator_before = file.strings.data.find(b"\0" + _encode(text) + b"\0")
        if terminator_before >= 0:
            starts.add(terminator_before + 1)
    patches = [_fill_slot(file, slot, b"") for slot in _free_slots(file, starts)]
    return Overlaid(content, patches)


def _plan_patches(
    file: Elf, run_path: str | None, drop: Collection[str], clear_stack: bool
) -> list[_Patch] | None:
    patches = []
    if clear_stack:
        patches += _stack_patches(file)
    entries = [entry for entry in file.dynamic if not _is_dropped(file, entry, drop)]

    if run_path is not None:
        encoded = _encode(run_path)
        slots = _free_slots(file, set(file.values_of(*elf.RUN_PATH_TAGS)))
        chosen = None
        if encoded:
            chosen = _first_fit(slots, len(encoded))
            if chosen is None:
                return None
        # The other slots are blanked, so that no path of the build machine stays in the file.
        for slot in slots:
            patches.append(_fill_slot(file, slot, encoded if slot == chosen else b""))
        entries = _with_run_path(entries, chosen)

    if file.dynamic_segment and entries != file.dynamic:
        patches.append(_Patch(file.dynamic_segment.offset, _pack_dynamic(file, entries)))
    return patches


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _is_dropped(file: Elf, entry: DynamicEntry, drop: Collection[str]) -> bool:
    return entry.tag == elf.DT_NEEDED and file.strings[entry.value] in drop


def _with_run_path(entries: list[DynamicEntry], slot: _Slot | None) -> list[DynamicEntry]:
    """Remove every run path entry, and put a DT_RPATH for `slot` in the place of the first."""
    edited = []
    for entry in entries:
        if entry.tag not in elf.RUN_PATH_TAGS:
            edited.append(entry)
        elif slot is not None:
            edited.append(DynamicEntry(elf.DT_RPATH, slot.start))
            slot = None
    return edited


def _pack_dynamic(file: Elf, entries: list[DynamicEntry]) -> bytes:
    """The entries, padded with DT_NULL to cover all of the old ones."""
    old_size = len(file.dynamic) * struct.calcsize(file.dynamic_layout)
    packed = b"".join(struct.pack(file.dynamic_layout, *entry) for entry in entries)
    return packed.ljust(old_size, b"\0")


def _first_fit(slots: list[_Slot], size: int) -> _Slot | None:
    for slot in slots:
        if slot.size >= size:
            return slot
    return None


def _fill_slot(file: Elf, slot: _Slot, text: bytes) -> _Patch:
    return _Patch(file.offset_of(elf.DT_STRTAB) + slot.start, text.ljust(slot.size, b"\0"))


def _free_slots(file: Elf, starts: set[int]) -> list[_Slot]:
    """The bytes of the strings at these offsets that no other name shares."""
    if not starts:
        return []
    other_names = _name_offsets(file)
    slots: list[_Slot] = []
    for start in sorted(starts):
        size = _unshared_size(file.strings.data, start, other_names)
        is_in_last_slot = bool(slots) and start <= slots[-1].end
        if size > 0 and not is_in_last_slot:
            slots.append(_Slot(start, size))
    return slots


def _name_offsets(file: Elf) -> set[int]:
    """The offset of every dynamic string that is in use, other than the run paths."""
    offsets = set(elf_symbols.symbol_table(file).names())
    offsets.update(file.values_of(elf.DT_NEEDED, elf.DT_SONAME))
    for required in elf_symbols.required_versions(file):
        offsets.add(required.library)
        offsets.add(required.name)
    offsets.update(defined.name for defined in elf_symbols.defined_versions(file))
    return offsets


def _unshared_size(table: bytes, start: int, other_names: set[int]) -> int:
    """How long a string can be written at `start` without changing another name.

    Linkers store a name that is the tail of another only once, so this string may hold one or be part of one.
    """
    outer_start = table.rfind(b"\0", 0, start) + 1
    end = table.index(b"\0", start)
    for offset in range(outer_start, end):
        if offset in other_names:
            terminator = offset - 1
            return max(terminator - start, 0)
    return end - start


def _stack_patches(file: Elf) -> list[_Patch]:
    """Write a PT_GNU_STACK header that allows only reading and writing."""
    layout = file.layout(bits32="I20xI4x", bits64="II48x")
    stack_header = struct.pack(layout, elf.PT_GNU_STACK, elf.PF_R | elf.PF_W)
    patches = []
    for index in _headers_for_stack(file):
        offset = file.header.segments_offset + index * file.header.segment_size
        patches.append(_Patch(offset, stack_header))
    return patches


def _headers_for_stack(file: Elf) -> list[int]:
    """The indexes of the program headers to overwrite with PT_GNU_STACK."""
    existing = _segment_indexes(file, elf.PT_GNU_STACK)
    if existing:
        return existing
    # A file that lacks the header gives up an unused one for it, or else a note's, which no loader needs.
    spare = _segment_indexes(file, elf.PT_NULL) or _segment_indexes(file, elf.PT_NOTE)
    return spare[-1:]


def _segment_indexes(file: Elf, kind: int) -> list[int]:
    return [index for index, segment in enumerate(file.segments) if segment.type == kind]
