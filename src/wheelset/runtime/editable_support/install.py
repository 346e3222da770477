"""One editable install, joined to the import system."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

from . import stored
from .finder import FolderFinder
from .mirror import Mirror
from .real_paths import RealPaths
from .staleness import current_state
from .view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

USERS = "users"
"""The folder in which each environment leaves the path of its finder module, so that its files are kept."""


class Install:
    def __init__(self, plan: dict[str, Any], state: dict[str, Any]) -> None:
        self.home = os.path.dirname(plan["tree"])
        self.view = View(plan["tree"], state)
        self.mirror = Mirror(self.home, self.view)
        self._roots = {*plan["names"], *state["packages"]}
        self._unshipped = set(state["unshipped"])
        self._library_loaders: dict[str, str] = dict(state["loaders"])
        self._real_paths = RealPaths(plan["tree"], plan["names"])

    @classmethod
    def open(cls, plan: dict[str, Any], finder_file: str) -> Install:
        plan = stored.in_this_locale(plan)
        install = cls(plan, current_state(plan))
        install._note_user(finder_file)
        install.mirror.refresh()
        sys.path_hooks.insert(0, install._finder_for)
        for path in list(sys.path_importer_cache):
            if install.view.folder_at(os.path.abspath(path)) is not None:
                del sys.path_importer_cache[path]
        return install

    def find_root(self, name: str, path: Sequence[str] | None, target: object) -> ModuleSpec | None:
        """A package at which a mapping starts. Python would find its source, if it runs in the project's folder."""
        parent, _, stem = name.rpartition(".")
        folder = parent.replace(".", "/")
        first = next(iter(path or ()), "")
        if self._is_folder_of(name, first, stem):
            # In its importlib mode, pytest asks for a package in the package's own folder.
            return FolderFinder(self, folder, os.path.dirname(first)).find_spec(name, target)
        if name not in self._roots:
            return None
        usual = PathFinder.find_spec(name, path)
        # A tool that searches a folder of its own for a top-level name is answered as from that folder.
        asked_in = first if first and not folder else self.view.in_tree(folder)
        ours = FolderFinder(self, folder, asked_in).find_spec(name, target)
        if ours is None or ours.origin is None:
            return None
        if usual and usual.origin:
            return ours if self._is_own(usual.origin, ours.origin) else None
        return ours if path is None else None

    def location(self, folder: str) -> str:
        location = self.view.location(folder)
        if not os.path.isdir(location):
            self.mirror.refresh()
        return location

    def needs_tree(self, in_wheel: str, uses_file: bool) -> bool:
        """Whether a module's `__file__` must have the built files around it."""
        folder, _, name = in_wheel.rpartition("/")
        if not self.view.is_mixed or in_wheel in self._unshipped or folder in self._unshipped:
            return False
        # Other code looks beside a package's `__file__` too.
        return uses_file or (name == "__init__.py" and self.view.plain_source(folder) is None)

    def link_to(self, in_wheel: str, source: str) -> str:
        link = self.view.in_tree(in_wheel)
        if link == source:
            return source
        if not os.path.exists(link):
            self.mirror.refresh()
        if not os.path.exists(link):
            # The tree is read-only.
            return source
        self._real_paths.add(link, source)
        return link

    def run_library_loader(self, folder: str) -> None:
        """A wheel's __init__.py has a line for this, which the source does not."""
        path = self._library_loaders.get(folder)
        if path:
            name = f"{folder.replace('/', '.')}._wheelset_loader"
            code = SourceFileLoader(name, path).get_code(name)
            assert code
            exec(code, {"__name__": name, "__file__": path})
            del self._library_loaders[folder]

    def _finder_for(self, path: str) -> FolderFinder:
        """The path hook. What is on sys.path holds top-level modules, whatever else it is."""
        folder = None if path in sys.path else self.view.folder_at(os.path.abspath(path))
        if not folder:
            raise ImportError("not a folder of this editable install")
        return FolderFinder(self, folder, path)

    def _is_folder_of(self, name: str, path: str, stem: str) -> bool:
        return os.path.basename(path) == stem and self.view.folder_at(path) == name.replace(".", "/")

    def _is_own(self, usual: str, ours: str) -> bool:
        """False if another copy of the package comes first on the path."""
        if os.path.exists(usual) and os.path.samefile(usual, ours):
            return True
        return self.view.folder_at(os.path.dirname(os.path.realpath(usual))) is not None

    def _note_user(self, finder_file: str) -> None:
        note = os.path.join(self.home, USERS, finder_file.replace(os.sep, "%").replace(":", "")[-120:])
        if os.path.exists(note):
            return
        try:
            with open(note, "wb") as file:
                file.write(os.fsencode(finder_file))
        except OSError:
            pass
