"""Chains of symbolic links, such as libfoo.so -> libfoo.so.1 -> libfoo.so.1.2.

A wheel cannot hold links, and each copy of a library would be loaded as another library. So one name is kept.
"""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace

from wheelset.binary import may_be_binary, read_binary
from wheelset.config.model import Libraries
from wheelset.host import patterns, report
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, Manifest


def collapse_link_chains(manifest: Manifest, libraries: Libraries) -> None:
    opened_by_name = set(libraries.dlopen)
    for group in libraries.preload:
        opened_by_name.update(group.libraries)
    renamed: dict[str, str] = {}
    for chain in _chains(manifest, libraries.ignore):
        binary = read_binary(chain[0].content, chain[0].path)
        if binary is None or binary.is_program:
            continue
        # An extension module is imported by each of its names.
        if binary.soname or not binary.modules:
            renamed |= _keep_one(manifest, chain, binary.soname, opened_by_name)
    if renamed:
        _rename_in_cmake_files(manifest, renamed)


def _chains(manifest: Manifest, ignore: list[str]) -> list[list[Entry]]:
    """Groups of entries that are one file on disk, and of which some are links."""
    if not any(entry.real_path for entry in manifest):
        return []
    by_file: dict[tuple[int, int], list[Entry]] = {}
    for entry in manifest:
        content = entry.content
        if not isinstance(content, OnDisk) or not may_be_binary(entry.path, content):
            continue
        if not patterns.matches(entry.path, ignore):
            by_file.setdefault((content.stat.st_dev, content.stat.st_ino), []).append(entry)
    return [chain for chain in by_file.values() if any(entry.real_path for entry in chain)]


def _keep_one(
    manifest: Manifest, chain: list[Entry], soname: str | None, opened_by_name: set[str]
) -> dict[str, str]:
    """Returns the file names that are gone, each with the one that replaces it."""
    by_name = {_name_of(entry): entry for entry in chain}
    # Without a soname, a linker records the name that it was given, which is the shortest.
    name = posixpath.basename(soname) if soname else min(by_name, key=len)
    kept = by_name.get(name) or min(chain, key=lambda entry: bool(entry.real_path))
    if _name_of(kept) in opened_by_name:
        name = _name_of(kept)
    removed = [entry for entry in chain if entry is kept or _name_of(entry) not in opened_by_name]
    for entry in removed:
        manifest.remove(entry.path)
    manifest.add(replace(kept, path=posixpath.join(posixpath.dirname(kept.path), name)))
    report.detail(f"{', '.join(by_name)} are one library, packed as {name}")
    return {_name_of(entry): name for entry in removed if _name_of(entry) != name}


def _name_of(entry: Entry) -> str:
    return posixpath.basename(entry.path)


def _rename_in_cmake_files(manifest: Manifest, renamed: dict[str, str]) -> None:
    """An exported target names the end of the chain, and CMake checks that this file exists."""
    old_names = b"|".join(re.escape(name.encode()) for name in renamed)
    pattern = re.compile(b'(?<=/)(%s)(?=["\\s;)])' % old_names)
    for entry in [entry for entry in manifest if entry.path.endswith(".cmake")]:
        text, count = pattern.subn(lambda match: renamed[match[1].decode()].encode(), entry.content.read())
        if count:
            manifest.replace(replace(entry, content=Generated(text), copy_of=None))
