"""Writes an install's built files. A running process may be using them, so each is replaced atomically."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from wheelset.host import report, storage
from wheelset.host.fingerprints import stamp_of
from wheelset.pack.editable.layout import Layout
from wheelset.runtime.editable_support import stored
from wheelset.runtime.editable_support.edits import WRITTEN, keep, written_stamps
from wheelset.runtime.editable_support.mirror import Mirror
from wheelset.runtime.editable_support.view import View
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import Entry

TREE = "site"
STATE = "state"
_REPLACED = "replaced"


def write_tree(home: Path, layout: Layout) -> None:
    """Make the tree in `home` hold the layout's built files, and a link for each source."""
    tree = home / TREE
    tree.mkdir(parents=True, exist_ok=True)
    mirror = Mirror(str(home), View(str(tree), layout.view_data()))
    with mirror.lock():
        # What is still loaded stays for a later build to remove.
        shutil.rmtree(home / _REPLACED, ignore_errors=True)
        for path, stamp in written_stamps(str(home)).items():
            _keep_if_edited(home, tree / path, stamp)
            _move_aside_if_loaded(home, tree / path, layout.built.get(path))
            if path not in layout.built:
                (tree / path).unlink(missing_ok=True)
        # This turns a link to a source folder into a folder, where built files must go and not through the link.
        mirror.update()
        # If this run is killed, the files must not pass for somebody's edits.
        stored.write(str(home / WRITTEN), {"stamps": {path: [] for path in layout.built}})
        for path, entry in layout.built.items():
            write_file(tree / path, entry)
        stamps = {path: stamp_of(tree / path)[:2] for path in layout.built}
        stored.write(str(home / WRITTEN), {"stamps": stamps})
        mirror.update()


def bring_edits_home(home: Path, *, take_all: bool = False) -> None:
    """Move what was edited in the tree to the sources, by the layout under which it was edited."""
    state = stored.read(str(home / STATE))
    if state is None or not Path(state["root"]).is_dir():
        return
    if Path(state.get("home", home)).resolve() != home.resolve():
        # The build dir was copied with its checkout, and the state still leads to the original's sources.
        return
    mirror = Mirror(str(home), View(str(home / TREE), state))
    with mirror.lock():
        mirror.update(take_all=take_all)


def write_file(target: Path, entry: Entry) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    is_regular_file = not target.is_symlink() and target.is_file()
    if not is_regular_file or not same_bytes(OnDisk(target), entry.content):
        replace_file(target, entry.content.save)
    target.chmod(0o755 if entry.executable else 0o644)


def replace_file(target: Path, create: Callable[[Path], object]) -> None:
    partial = target.with_name(f".{target.name}.partial")
    partial.unlink(missing_ok=True)
    create(partial)
    storage.replace(partial, target)


def _move_aside_if_loaded(home: Path, file: Path, successor: Entry | None) -> None:
    """Windows lets a DLL that some process has loaded be renamed, but neither replaced nor deleted."""
    if os.name != "nt" or not file.is_file():
        return
    try:
        file.open("r+b").close()
    except PermissionError:
        if successor and same_bytes(OnDisk(file), successor.content):
            return
        # In the tree, it would pass for a file that somebody has added.
        (home / _REPLACED).mkdir(exist_ok=True)
        file.rename(home / _REPLACED / f"{os.urandom(4).hex()}-{file.name}")


def _keep_if_edited(home: Path, file: Path, stamp: list[int]) -> None:
    if stamp and file.is_file() and stamp_of(file)[:2] != stamp:
        report.warn(
            f"{file} was edited, but it is a generated file that the build overwrites; "
            f"the edited text is now in {keep(str(file), str(home))}",
            "edit the source that it is generated from",
        )
