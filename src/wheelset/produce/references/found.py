"""References to paths, and the set that gathers them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from enum import Enum, IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelset.host.paths import relative_path


class Need(IntEnum):
    UNLIKELY = 0
    """It is only looked for, or is used under an option that is off."""
    POSSIBLE = 1
    CERTAIN = 2


class Use(Enum):
    """What is done with a folder."""

    MENTIONED = "mentioned"
    SEARCHED = "searched"
    BUILT = "built"
    COPIED = "copied"


class Reference(NamedTuple):
    path: str
    """Absolute and normal, as it would be if no folder were a link."""
    source: str
    """Where it is on disk. That differs if `..` leads out of a linked folder."""
    via: str
    """The highest folder that its spelling passes through."""
    spelling: str
    origin: str
    need: Need
    use: Use

    def reaches(self, folder: str) -> bool:
        """Whether it uses anything in a folder, be it through a link."""
        real = os.path.realpath(self.source)
        return is_within(real, folder) or (self.use is Use.COPIED and is_within(folder, real))


class References:
    """Only paths that exist are kept, and those that an empty submodule might hold."""

    def __init__(self, root: Path, may_read: Callable[[str], bool], empty_submodules: Iterable[str]) -> None:
        self.root = root
        self.may_read = cache(may_read)
        self.least_need = Need.UNLIKELY
        """What is less likely than this need not be read."""
        self.found: dict[tuple[str, Use], Reference] = {}
        self.search_dirs: dict[str, None] = {}
        self.written: set[str] = set()
        """The paths that the build makes itself."""
        self.unclear: dict[str, None] = {}
        """References that lead out of the project, to a path that only a build can work out."""
        self.absent: dict[str, None] = {}
        """The configuration's patterns that match nothing."""
        self._empty = tuple(os.path.join(path, "") for path in empty_submodules)
        self._real_folder = cache(os.path.realpath)
        self._locate = cache(self._find_place)
        self._prefix = os.path.join(root, "")
        self.without_links_up = cache(self._resolve_links_up)

    def add(
        self, base: str, text: str, origin: str, need: Need, use: Use = Use.MENTIONED
    ) -> Reference | None:
        """Note a path that is relative to the folder `base`."""
        place = self._locate(base, text)
        if place is None:
            return None
        return self.keep(Reference(*place, text, origin, need, use))

    def _find_place(self, base: str, text: str) -> tuple[str, str, str] | None:
        """A reference's path, source and via."""
        joined = os.path.join(base, text)
        path = source = os.path.normpath(joined)
        if not os.path.exists(path) and not self.is_in_empty_submodule(path):
            if not os.path.exists(joined):
                return None
            source = os.path.realpath(joined)
        else:
            path = source = self.without_links_up(path)
        return path, source, self.highest(base, text)

    def keep(self, reference: Reference) -> Reference:
        key = (reference.path, reference.use)
        known = self.found.get(key)
        if known and known.need >= reference.need and len(known.via) <= len(reference.via):
            return reference
        known = known or reference
        strongest = max(known, reference, key=lambda item: item.need)
        self.found[key] = strongest._replace(via=min(known.via, reference.via, key=len))
        if reference.use is Use.SEARCHED and self.may_read(reference.source):
            self.search_dirs[reference.path] = None
        return reference

    def highest(self, base: str, text: str) -> str:
        """The project's folder, or the one above it that a spelling needs: ../python/a.c needs the name python."""
        passed = [str(self.root)]
        if not os.path.isabs(text):
            passed.append(self.without_links_up(os.path.normpath(base)))
        joined = os.path.join(base, text)
        passed += [
            os.path.normpath(joined[: step.end()]) for step in re.finditer(r"[/\\]\.\.(?![^/\\])", joined)
        ]
        return min(filter(self.holds_project, passed), key=len)

    def holds_project(self, folder: str) -> bool:
        return self._prefix.startswith(os.path.join(folder, ""))

    def is_in_empty_submodule(self, path: str) -> bool:
        if not self._empty:
            return False
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name, "").startswith(self._empty)

    def label(self, path: str) -> str:
        return Path(relative_path(path, self.root)).as_posix()

    def _resolve_links_up(self, path: str) -> str:
        parent, name = os.path.split(path)
        if not name:
            return path
        path = os.path.join(self.without_links_up(parent), name)
        if is_link_up(path):
            return os.path.realpath(path)
        return path


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def is_link_up(path: str) -> bool:
    """Whether a link leads to a folder that holds it. No copy can stand in for such a link."""
    return os.path.islink(path) and Path(path).parent.resolve().is_relative_to(os.path.realpath(path))


def read_source(path: str) -> str:
    """Empty for what is no readable file."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    return Path(path).read_bytes().decode("utf-8-sig", "surrogateescape").replace("\0", "")
