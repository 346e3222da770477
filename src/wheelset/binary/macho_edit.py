"""Edits a Mach-O file's install names and run paths, in each of its architectures.

install_name_tool cannot remove a dependency, and fails where architectures differ in their run paths or repeat one.
The edits here move nothing but load commands, and leave the signature stale.
"""

from __future__ import annotations

import struct
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wheelset.binary import macho, macho_exports, macho_imports, macho_symbols
from wheelset.binary.macho import Slice
from wheelset.binary.macho_commands import LC_ID_DYLIB, LC_RPATH, Command
from wheelset.binary.macho_imports import FLAT_LOOKUP
from wheelset.wheel.content import Content, Overlaid

_COUNT_AND_SIZE_OFFSET = 16
_RPATH_COMMAND_SIZE = 12


class Edit(NamedTuple):
    install_name: str | None
    renamed: Mapping[str, str]
    dropped: Collection[str]
    """Their symbols are looked up in the whole process afterwards."""
    run_path: Sequence[str] | None


class NoRoom(Exception):
    def __init__(self, missing: int) -> None:
        self.missing = missing


def edit_macho(content: Content, edit: Edit) -> Content:
    """Dependencies that end up with one name are joined, since dyld refuses a repeated one."""
    patches = []
    for item in macho.slices_of(content):
        commands, ordinals = _edited_commands(item, edit)
        changed = _header_patches(item, commands)
        if any(old != new for old, new in ordinals.items()):
            changed += _renumbered_tables(item, ordinals)
        patches += [(item.offset + offset, data) for offset, data in changed]
    return Overlaid(content, patches)


def _edited_commands(item: Slice, edit: Edit) -> tuple[list[Command], dict[int, int]]:
    """The new load commands, and the new library ordinal for each old one."""
    commands: list[Command] = []
    ordinals: dict[int, int] = {}
    # For each dependency that stays, its place in `commands`.
    places: dict[str, int] = {}
    for command in item.commands:
        if command.kind == LC_RPATH and edit.run_path is not None:
            continue
        if command.kind == LC_ID_DYLIB and edit.install_name:
            command = _named(command, edit.install_name)
        if not command.is_dependency:
            commands.append(command)
            continue
        old_ordinal = len(ordinals) + 1
        if command.name in edit.dropped:
            ordinals[old_ordinal] = FLAT_LOOKUP
            continue
        if command.name in edit.renamed:
            command = _named(command, edit.renamed[command.name])
        if command.name in places:
            place = places[command.name]
            commands[place] = max(commands[place], command, key=_strength)
        else:
            places[command.name] = len(commands)
            commands.append(command)
        ordinals[old_ordinal] = list(places).index(command.name) + 1
    commands += map(_run_path_command, edit.run_path or ())
    return commands, ordinals


def _strength(dependency: Command) -> tuple[bool, bool]:
    return dependency.is_reexported, not dependency.is_weak


def _named(command: Command, name: str) -> Command:
    body = command.data[: command.name_offset] + name.encode(errors="surrogateescape") + b"\0"
    # Load commands are padded to a multiple of 8 bytes.
    body += bytes(-len(body) % 8)
    return Command(command.kind, struct.pack("<II", command.kind, len(body)) + body[8:])


def _run_path_command(entry: str) -> Command:
    unnamed = struct.pack("<III", LC_RPATH, _RPATH_COMMAND_SIZE, _RPATH_COMMAND_SIZE)
    return _named(Command(LC_RPATH, unnamed), entry)


def _header_patches(item: Slice, commands: list[Command]) -> list[tuple[int, bytes]]:
    data = b"".join(command.data for command in commands)
    if len(data) > item.space_for_commands:
        raise NoRoom(len(data) - item.space_for_commands)
    old_size = sum(len(command.data) for command in item.commands)
    return [
        (_COUNT_AND_SIZE_OFFSET, struct.pack("<II", len(commands), len(data))),
        (macho.HEADER_SIZE, data.ljust(old_size, b"\0")),
    ]


def _renumbered_tables(item: Slice, ordinals: dict[int, int]) -> list[tuple[int, bytes]]:
    """No ordinal grows, so every table keeps its size."""
    tables = item.tables()
    renumberers = (
        (tables.symbols, macho_symbols.renumbered),
        (tables.binds, macho_imports.renumbered_opcodes),
        (tables.lazy_binds, macho_imports.renumbered_opcodes),
        (tables.chained_fixups, macho_imports.renumbered_fixups),
        (tables.exports, macho_exports.renumbered),
    )
    return [(span.offset, renumber(item.read(span), ordinals)) for span, renumber in renumberers if span]
