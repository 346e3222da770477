"""Chains of symbolic links, such as libfoo.so -> libfoo.so.1 -> libfoo.so.1.2.

A wheel cannot hold links, and each copy of a library would be loaded as another library. So the code is kept
under one name. On Linux, each other name becomes a forwarder: a tiny library that needs the real one.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from wheelset.binary import Binary, may_be_binary, read_binary
from wheelset.binary.elf_forwarder import forwarded_to, write_forwarder
from wheelset.binary.model import reading
from wheelset.config.model import Libraries
from wheelset.host import patterns, report
from wheelset.host.errors import WheelsetError
from wheelset.host.rpath_padding import RPATH_PADDING
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, Manifest, installed_path, scheme_of

_LIBRARY_NAME = re.compile(r"\.so(\.[^/]*)?$")

# Finding them means reading every binary, so it is done once and only if a chain needs it.
_Names = Callable[[], set[str]]


def collapse_link_chains(manifest: Manifest, libraries: Libraries) -> None:
    opened_by_name = set(libraries.dlopen)
    for group in libraries.preload:
        opened_by_name.update(group.libraries)
    renamed: dict[str, str] = {}
    versioned = cache(partial(_asked_for_versions, list(manifest)))
    for chain in _chains(manifest, libraries.ignore):
        binary = read_binary(chain[0].content, chain[0].path)
        if binary is None or binary.is_program:
            continue
        # An extension module is imported by each of its names.
        if binary.soname or not binary.modules:
            renamed |= _collapse(manifest, chain, binary, opened_by_name, versioned)
    if renamed:
        _rename_in_cmake_files(manifest, renamed)


def forwarders_in(manifest: Manifest) -> dict[str, Entry]:
    """The path of each forwarder, with the library that it stands for. A finished wheel may hold them too."""
    libraries = [entry for entry in manifest if _LIBRARY_NAME.search(entry.path)]
    by_name: dict[str | None, list[Entry]] = {}
    for entry in libraries:
        by_name.setdefault(_name_of(entry), []).append(entry)
    found = {}
    for entry in libraries:
        candidates = [other for other in by_name.get(_forwarded_to(entry), ()) if other is not entry]
        if candidates:
            found[entry.path] = _nearest(candidates, entry.path)
    return found


def _forwarded_to(entry: Entry) -> str | None:
    try:
        with reading(entry.path):
            return forwarded_to(entry.content)
    except WheelsetError:
        # The link stage reports damage, unless the file is to be ignored.
        return None
    finally:
        entry.content.release()


def _nearest(entries: list[Entry], path: str) -> Entry:
    return max(entries, key=lambda entry: len(posixpath.commonprefix([entry.path, path])))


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


def _collapse(
    manifest: Manifest, chain: list[Entry], binary: Binary, opened_by_name: set[str], versioned: _Names
) -> dict[str, str]:
    """Returns the file names that no longer hold the code, each with the one that does."""
    kept, name = _choose(chain, binary.soname, opened_by_name)
    real = replace(kept, path=posixpath.join(posixpath.dirname(kept.path), name))
    manifest.remove(kept.path)
    renamed = {}
    for entry in chain:
        is_asked_for = _name_of(entry) in opened_by_name
        if entry.path == real.path:
            continue
        if _can_forward(entry, real, binary, versioned) and (
            is_asked_for or not _hides_a_file(manifest, entry)
        ):
            manifest.replace(_forwarder(entry, real))
        elif is_asked_for:
            # Only a second copy can serve.
            continue
        elif entry is not kept:
            manifest.remove(entry.path)
        if _name_of(entry) != name:
            renamed[_name_of(entry)] = name
    manifest.add(real)
    report.detail(f"{', '.join(map(_name_of, chain))} are one library, packed as {name}")
    return renamed


def _choose(chain: list[Entry], soname: str | None, opened_by_name: set[str]) -> tuple[Entry, str]:
    """The entry that keeps the code, and the file name that it gets."""
    by_name = {_name_of(entry): entry for entry in chain}
    # Without a soname, a linker records the name that it was given, which is the shortest.
    name = posixpath.basename(soname) if soname else min(by_name, key=len)
    kept = by_name.get(name) or min(chain, key=lambda entry: bool(entry.real_path))
    if _name_of(kept) in opened_by_name:
        return kept, _name_of(kept)
    return kept, name


def _can_forward(link: Entry, real: Entry, binary: Binary, versioned: _Names) -> bool:
    if binary.format != "elf" or scheme_of(link.path) != scheme_of(real.path):
        return False
    if re.search("[:$]", _way_to(real, link)):
        return False
    name = _name_of(link)
    # The dynamic loader would take the forwarder for the library that it, or the real one, needs.
    if name == _name_of(real) or name in binary.needed:
        return False
    return not (binary.exports.versions and name in versioned())


def _asked_for_versions(entries: list[Entry]) -> set[str]:
    """The names of the libraries in which a binary expects symbol versions. A forwarder has none."""
    names: set[str] = set()
    for entry in entries:
        if not may_be_binary(entry.path, entry.content):
            continue
        # The link stage reports damage, unless the file is to be ignored.
        with suppress(WheelsetError):
            binary = read_binary(entry.content, entry.path)
            if binary:
                names.update(library for library, _ in binary.versions)
    return names


def _hides_a_file(manifest: Manifest, link: Entry) -> bool:
    """Python would import x.so in place of x.py, and a linker would take libx.so in place of libx.a."""
    stem, suffix = posixpath.splitext(link.path)
    return suffix == ".so" and (f"{stem}.py" in manifest or f"{stem}.a" in manifest)


def _forwarder(link: Entry, real: Entry) -> Entry:
    name = _name_of(link)
    folder = f"$ORIGIN/{_way_to(real, link)}".removesuffix("/.")
    with reading(real.path):
        data = write_forwarder(
            real.content,
            soname=name,
            needed=_name_of(real),
            # The link stage drops the padding, and uses its space if the two files end up elsewhere.
            run_path=f"{folder}:{RPATH_PADDING}",
            for_linkers=name.endswith(".so"),
        )
    return replace(link, content=Generated(data), native=True, real_path=None, copy_of=None)


def _way_to(real: Entry, link: Entry) -> str:
    """The real library's folder, relative to the link's."""
    start = posixpath.dirname(f"/{installed_path(link.path)}")
    end = posixpath.dirname(f"/{installed_path(real.path)}")
    return posixpath.relpath(end, start)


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
