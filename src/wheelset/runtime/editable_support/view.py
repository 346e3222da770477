"""What the wheel would hold if it were built now, apart from compiling: the source folders, with built files laid over."""

from __future__ import annotations

import os
import time

from .stored import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Optional

    # A folder of the wheel, the source folder that feeds it, a regular expression for the files that count or None
    # for all, and whether those may lie in folders that it does not match.
    Mapped = tuple[str, str, Optional[str], bool]  # noqa: UP045

# What a name in a folder stands for, if not for a source file, which is given by its path.
BUILT = "built"
FOLDER = "folder"
HIDDEN = "hidden"

_JUNK = ("__pycache__", ".git", ".DS_Store", ".mypy_cache", ".pytest_cache", ".ruff_cache")
# A folder that holds one of these is a build dir or a virtual environment.
MARKERS = frozenset({".wheelset-build-dir", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"})
# A file system's clock ticks coarsely, so a folder that changed this recently could change again unseen.
_SETTLED_NS = 50_000_000


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


class Source:
    """A source folder that feeds a folder of the wheel."""

    def __init__(self, path: str, below: str, pattern: str | None, is_deep: bool) -> None:
        self.path = path
        self.pattern = pattern
        """A regular expression for the files that count, by their paths from where the mapping starts."""
        self._below = below
        self._is_deep = is_deep

    def names(self) -> dict[str, str]:
        try:
            with os.scandir(self.path) as scan:
                items = list(scan)
        except OSError:
            return {}
        if self._below and any(item.name in MARKERS for item in items):
            return {}
        names = {}
        for item in items:
            if item.name in _JUNK or item.name.endswith(".pyc"):
                continue
            if item.is_dir():
                if (self._is_deep or self._takes(item.name)) and not self._leads_back(item):
                    names[item.name] = FOLDER
            elif item.is_file() and self._takes(item.name):
                names[item.name] = item.path
        return names

    def _takes(self, name: str) -> bool:
        if self.pattern is None:
            return True
        import re

        return re.match(self.pattern, join(self._below, name), re.DOTALL) is not None

    def _leads_back(self, item: os.DirEntry[str]) -> bool:
        if not item.is_symlink():
            return False
        folder = self.path
        while folder != os.path.dirname(folder):
            if os.path.samefile(folder, item.path):
                return True
            folder = os.path.dirname(folder)
        return False


class View:
    def __init__(self, tree: str, state: dict[str, Any]) -> None:
        self.tree = tree
        self.layout_id: str = state["layout_id"]
        """Differs whenever the mappings or the built files' names do."""
        self.is_mixed: bool = state["is_mixed"]
        """Whether the source folders alone differ from the wheel."""
        self._mappings: list[Mapped] = state["mappings"]
        self._fixed: dict[str, dict[str, str]] = state["fixed"]
        self._sources: dict[str, list[Source]] = {}
        self._listings: dict[str, tuple[dict[str, list[int] | None], dict[str, str]]] = {}

    def in_tree(self, path: str) -> str:
        if not path:
            return self.tree
        return self.tree + os.sep + path.replace("/", os.sep)

    def fixed(self, folder: str) -> dict[str, str]:
        """The names that the last build settled."""
        return self._fixed.get(folder, {})

    def sources(self, folder: str) -> list[Source]:
        """The one whose mapping starts nearest comes last."""
        if folder not in self._sources:
            sources = []
            for start, source, pattern, is_deep in self._mappings:
                if not start or f"{folder}/".startswith(f"{start}/"):
                    below = folder[len(start) :].lstrip("/")
                    path = os.path.normpath(os.path.join(source, below))
                    sources.append(Source(path, below, pattern, is_deep))
            self._sources[folder] = sources
        return self._sources[folder]

    def plain_source(self, folder: str) -> str | None:
        """The source folder that has all that this one has, if there is such a one."""
        if folder in self._fixed:
            return None
        sources = [source for source in self.sources(folder) if os.path.isdir(source.path)]
        if len(sources) != 1 or sources[0].pattern is not None:
            return None
        return sources[0].path

    def location(self, folder: str) -> str:
        """Where all of a folder's files can be opened."""
        return self.plain_source(folder) or self.in_tree(folder)

    def listing(self, folder: str) -> dict[str, str]:
        """Each name in a folder, with the path of its source, or BUILT or FOLDER."""
        if folder in self._listings:
            stamps, names = self._listings[folder]
            if all(stamp(path) == before for path, before in stamps.items()):
                return names
        fixed = self.fixed(folder)
        named_files = {name: kind for name, kind in fixed.items() if kind not in (BUILT, FOLDER, HIDDEN)}
        folders = [source.path for source in self.sources(folder)]
        folders += [os.path.dirname(path) for path in named_files.values()]
        stamps = {path: _settled_stamp(path) for path in folders}

        names = {}
        for source in self.sources(folder):
            names.update(source.names())
        for name, kind in fixed.items():
            if kind == HIDDEN:
                names.pop(name, None)
            elif name not in named_files or os.path.isfile(kind):
                names[name] = kind
        self._listings[folder] = (stamps, names)
        return names

    def stamps(self, folder: str) -> dict[str, list[int] | None]:
        """Of the source folders behind the last listing. While they hold, so does it."""
        return self._listings[folder][0]

    def holds_files(self, folder: str) -> bool:
        """A wheel has no empty folders, such as the one that a deleted package's caches leave."""
        names = self.listing(folder)
        return any(kind != FOLDER or self.holds_files(join(folder, name)) for name, kind in names.items())

    def folder_at(self, path: str) -> str | None:
        """The folder that a path in the tree or in the sources stands for."""
        for start, source, pattern, _ in [("", self.tree, None, True), *reversed(self._mappings)]:
            if pattern is None and os.path.join(path, "").startswith(os.path.join(source, "")):
                names = [name for name in path[len(source) :].split(os.sep) if name]
                return self._walk(start, names)
        return None

    def _walk(self, folder: str, names: list[str]) -> str | None:
        for name in names:
            if self.listing(folder).get(name) != FOLDER:
                return None
            folder = join(folder, name)
        return folder


def _settled_stamp(path: str) -> list[int] | None:
    found = stamp(path)
    if found and 0 <= time.time_ns() - found[2] < _SETTLED_NS:
        return None
    return found
