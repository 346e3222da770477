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
    """Make the tree hold exactly these entries. Return the source of each project file that had to be copied."""
    _remove_others(tree, set(entries))
    has_built_files = any(entry.native for entry in entries.values())
    copies = {}
    for path, entry in entries.items():
        target = tree / path
        target.parent.mkdir(parents=True, exist_ok=True)
        source = _live_source(entry, build_dir)
        if source is None:
            _write(target, entry)
            continue
        must_copy = has_built_files and _resolves_itself(entry)
        if must_copy or not _try_link(target, source):
            _replace(target, functools.partial(shutil.copy2, source))
            copies[str(target)] = source
    return copies


def _live_source(entry: Entry, build_dir: Path) -> str | None:
    """The project's file whose edits the entry should follow. None for what the build made."""
    content = entry.content
    if not isinstance(content, OnDisk) or Path(content.path).is_relative_to(build_dir):
        return None
    if entry.native and not entry.copy_of:
        return None
    return content.path


def _resolves_itself(entry: Entry) -> bool:
    """Whether it is a module that seems to resolve the links in its own `__file__`."""
    if not entry.path.endswith(".py"):
        return False
    text = entry.content.read()
    return b"__file__" in text and _RESOLVES_ITSELF.search(text) is not None


def _try_link(target: Path, source: str) -> bool:
    """Make a symbolic link. False where the system does not allow that."""
    try:
        is_current = target.is_symlink() and os.readlink(target) == source
        if not is_current:
            _replace(target, functools.partial(os.symlink, source))
    except OSError:
        return False
    return True


def _write(target: Path, entry: Entry) -> None:
    is_regular_file = not target.is_symlink() and target.is_file()
    if not is_regular_file or not same_bytes(OnDisk(target), entry.content):
        _replace(target, entry.content.save)
    target.chmod(0o755 if entry.executable else 0o644)


def _replace(target: Path, create: Callable[[Path], object]) -> None:
    partial = target.with_name(f".{target.name}.partial")
    partial.unlink(missing_ok=True)
    create(partial)
    storage.replace(partial, target)


def _remove_others(tree: Path, keep: set[str]) -> None:
    """Remove every other file from the tree, and the folders that this leaves empty."""
    for folder, _, names in os.walk(tree, topdown=False):
        relative_folder = Path(folder).relative_to(tree).as_posix()
        for name in names:
            path = f"{relative_folder}/{name}".removeprefix("./")
            if path not in keep:
                os.unlink(os.path.join(folder, name))
        with suppress(OSError):
            os.rmdir(folder)
