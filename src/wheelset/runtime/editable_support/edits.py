"""Brings home an edit that was made in the tree. Many editors save by replacing a file, and so replace the link."""

from __future__ import annotations

import filecmp
import os
import shutil
import sys

from . import stored
from .view import FOLDER, View, join

WRITTEN = "written"
# A package may compile code as it runs, and keep the result beside itself.
_COMPILED = (".so", ".pyd", ".dll", ".dylib", ".o", ".obj", ".pyc", ".partial")


def written_stamps(home: str) -> dict[str, list[int]]:
    """The size and date of each built file as the build left it, by its path in the wheel."""
    return dict((stored.read(os.path.join(home, WRITTEN)) or {}).get("stamps", {}))


def rescue(view: View, folder: str, name: str, home: str, take_all: bool) -> str | None:
    """Move a file from the tree to the sources, and return its path there. None if it stays where it is."""
    path = view.in_tree(join(folder, name))
    if join(folder, name) in written_stamps(home):
        # A later build put it there.
        return None
    source = view.listing(folder).get(name)
    if source in (None, FOLDER):
        sources = [source for source in view.sources(folder) if source.pattern is None]
        # Anything but a module may be an editor's swap file, or a cache that the package keeps beside itself.
        is_taken = name.endswith((".py", ".pyi")) or (take_all and not name.endswith(_COMPILED))
        if not sources or not is_taken:
            return None
        source = os.path.join(sources[-1].path, name)
    assert source

    if not os.path.lexists(source):
        os.makedirs(os.path.dirname(source), exist_ok=True)
        shutil.move(path, source)
        _tell(f"moved the new file {path} to {source}")
    elif os.path.isfile(source) and filecmp.cmp(path, source, shallow=False):
        os.unlink(path)
    elif os.path.isfile(source) and os.stat(source).st_mtime_ns <= os.stat(path).st_mtime_ns:
        # The editor may have opened the file before the source was last saved.
        earlier = keep(source, home)
        shutil.copyfile(path, source)
        os.unlink(path)
        _tell(f"moved the edit of {path} to {source}, whose earlier text is in {earlier}")
    else:
        other = _free_path(f"{source}.edited")
        shutil.move(path, other)
        _tell(
            f"both {path} and its source {source} were edited; the source is newer and stays, "
            f"and the other edit is now in {other}"
        )
    return source


def keep(path: str, home: str) -> str:
    """Copy a file that is about to be overwritten, and return the copy's path."""
    os.makedirs(os.path.join(home, "kept"), exist_ok=True)
    return str(shutil.copy2(path, _free_path(os.path.join(home, "kept", os.path.basename(path)))))


def _free_path(path: str) -> str:
    candidate = path
    number = 1
    while os.path.lexists(candidate):
        number += 1
        candidate = f"{path}.{number}"
    return candidate


def _tell(message: str) -> None:
    print(f"wheelset: {message}", file=sys.stderr)
