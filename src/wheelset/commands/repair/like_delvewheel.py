"""What the flags that `repair` shares with delvewheel add to a wheel."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace

from wheelset.host.errors import WheelsetError
from wheelset.link.linker import LinkedWheel
from wheelset.link.loader_data import LOADER
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel

_MARK = re.compile(rb"^# *delvewheel *: *patch *(?=\r?$)", re.MULTILINE)


def place_loader(wheel: Wheel) -> str:
    """Make the marked lines import a loader, and return its name. It is in no package, so that any can run it."""
    module = f"_{escape(wheel.id.name)}_dlls.{LOADER}"
    statement = f'__import__("{module}")'.encode()
    is_placed = False
    for entry in [entry for entry in wheel.manifest if entry.path.endswith(".py")]:
        source, count = _MARK.subn(statement, entry.content.read())
        is_placed |= statement in source
        if count:
            wheel.manifest.replace(replace(entry, content=Generated(source)))
    if not is_placed:
        raise WheelsetError(
            f"no Python file of {wheel.id.filename} has the line `# delvewheel: patch`",
            "write it, without indentation, where the DLLs are to be loaded; or leave out --custom-patch",
        )
    return module


def add_files_beside(result: LinkedWheel, suffixes: list[str]) -> None:
    """A bundled DLL's symbols and import library keep their names, since the DLL and linkers ask for those."""
    for node in result.nodes:
        if node.bundled_from is None or not suffixes:
            continue
        names = [f"{node.bundled_from.stem}{suffix}".lower() for suffix in suffixes]
        for file in sorted(node.bundled_from.parent.iterdir()):
            if file.name.lower() in names and file.is_file():
                path = posixpath.join(posixpath.dirname(node.path), file.name)
                result.wheel.manifest.replace(Entry(path, OnDisk(file), f"bundling {file}", native=True))
