"""Serves a finder of the first format, which stays installed when wheelset is upgraded and calls it to rebuild.

That finder runs Python from the tree itself, so the tree has a link or a copy for every file of the wheel.
"""

from __future__ import annotations

import functools
import marshal
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from wheelset.host import storage
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.pack.editable.state import EditableState
from wheelset.pack.editable.tree import STATE, TREE, replace_file, write_file

_MARSHAL_VERSION = 4
# Such a module would follow its link out of the tree, and not find the built files beside it.
_RESOLVES_ITSELF = re.compile(rb"(?:realpath|resolve)\(")


def write_first_format(home: Path, state: EditableState) -> None:
    layout = state.layout
    tree = home / TREE
    _remove_others(tree, {*layout.built, *layout.live})
    for path, entry in layout.built.items():
        write_file(tree / path, entry)
    copies = {}
    for path, source in layout.live.items():
        target = tree / path
        target.parent.mkdir(parents=True, exist_ok=True)
        must_copy = layout.built and _resolves_itself(source)
        if must_copy or not _try_link(target, source):
            replace_file(target, functools.partial(shutil.copy2, source))
            copies[str(target)] = source

    modules = [path for path in layout.unshipped if path.endswith(".py")]
    stored = {
        "format": 1,
        "rebuild": state.rebuild,
        "copies": copies,
        "loaders": {folder.replace("/", "."): [path] for folder, path in state.loaders.items()},
        "excluded": [
            path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in modules
        ],
        "inputs": state.watched.inputs,
        "folders": state.watched.folders,
        "suffixes": [*SOURCE_SUFFIXES, *HEADER_SUFFIXES],
    }
    storage.write_atomically(home / STATE, marshal.dumps(stored | vars(state.command), _MARSHAL_VERSION))


def _resolves_itself(source: str) -> bool:
    if not source.endswith(".py"):
        return False
    text = Path(source).read_bytes()
    return b"__file__" in text and _RESOLVES_ITSELF.search(text) is not None


def _try_link(target: Path, source: str) -> bool:
    """Make a symbolic link. False where the system does not allow that."""
    try:
        is_current = target.is_symlink() and os.readlink(target) == source
        if not is_current:
            replace_file(target, functools.partial(os.symlink, source))
    except OSError:
        return False
    return True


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
