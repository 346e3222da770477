"""Lays a manifest out on disk. A running process may be using the tree, so each file is replaced atomically."""

from __future__ import annotations

import functools
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wheelset.host import storage
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import Entry

# Such a module would follow its link out of the tree, and not find the built files beside it.
_RESOLVES_ITSELF = re.compile(rb"(?:realpath|resolve)\(")


def lay_out(entries: dict[str, Entry], tree: Path, build_dir: Path) -> dict[str, str]:
    """Returns the files that are copies of the project's own, with their sources."""
    _remove_others(tree, set(entries))
    has_built_files = any(entry.native for entry in entries.values())
    copies = {}
    for path, entry in entries.items():
        place, content = tree / path, entry.content
        place.parent.mkdir(parents=True, exist_ok=True)
        is_live = (
            isinstance(content, OnDisk)
            and not Path(content.path).is_relative_to(build_dir)
            and (not entry.native or entry.copy_of)
        )
        if not is_live or not isinstance(content, OnDisk):
            _write(place, entry)
        elif (has_built_files and _resolves_itself(entry)) or not _link(place, content.path):
            _replace(place, functools.partial(shutil.copy2, content.path))
            copies[str(place)] = content.path
    return copies


def _resolves_itself(entry: Entry) -> bool:
    return (
        entry.path.endswith(".py")
        and b"__file__" in (text := entry.content.read())
        and _RESOLVES_ITSELF.search(text) is not None
    )


def _link(place: Path, source: str) -> bool:
    try:
        if not (place.is_symlink() and os.readlink(place) == source):
            _replace(place, lambda partial: os.symlink(source, partial))
    except OSError:
        return False
    return True


def _write(place: Path, entry: Entry) -> None:
    if place.is_symlink() or not place.is_file() or not same_bytes(OnDisk(place), entry.content):
        _replace(place, entry.content.save)
    place.chmod(0o755 if entry.executable else 0o644)


def _replace(place: Path, make: Callable[[Path], object]) -> None:
    partial = place.with_name(f".{place.name}.partial")
    partial.unlink(missing_ok=True)
    make(partial)
    storage.replace(partial, place)


def _remove_others(tree: Path, wanted: set[str]) -> None:
    for folder, _, names in os.walk(tree, topdown=False):
        prefix = Path(folder).relative_to(tree).as_posix() + "/"
        for name in names:
            if (prefix + name).removeprefix("./") not in wanted:
                os.unlink(os.path.join(folder, name))
        with suppress(OSError):
            os.rmdir(folder)
