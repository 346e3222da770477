"""One editable install, joined to the import system."""

from __future__ import annotations

import os
import sys
from importlib.machinery import FileFinder, PathFinder, SourceFileLoader
from types import ModuleType

from . import stored
from .finder import FolderFinder
from .loader import asks_for_its_path
from .mirror import Mirror
from .real_paths import RealPaths
from .staleness import current_state, read_state
from .view import BUILT, FOLDER, View, join

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

USERS = "users"
"""The folder in which each environment leaves the path of its finder module, so that its files are kept."""


class Install:
    def __init__(self, plan: dict[str, Any], state: dict[str, Any]) -> None:
        self._plan = plan
        self.home = os.path.dirname(plan["tree"])
        self.real_paths = RealPaths(plan["tree"], plan["names"])
        self._loaded_folders: set[str] = set()
        """Those whose library loader has run."""
        self._adopt(state)

    @classmethod
    def open(cls, plan: dict[str, Any], finder_file: str) -> Install:
        plan = stored.in_this_locale(plan)
        install = cls(plan, current_state(plan))
        install._note_user(finder_file)
        install.refresh()
        sys.path_hooks.insert(0, install._finder_for)
        for path in list(sys.path_importer_cache):
            if install._folder_at(path) is not None:
                del sys.path_importer_cache[path]
        return install

    def _adopt(self, state: dict[str, Any]) -> None:
        self.view = View(self._plan["tree"], state)
        self._mirror = Mirror(self.home, self.view)
        self._roots = {*self._plan["names"], *state["packages"]}
        self._unshipped = set(state["unshipped"])
        self._library_loaders: dict[str, str] = state["loaders"]
        self._state_stamp = state["stamp"]

    def _follow_builds(self) -> None:
        """A build may add or remove modules while this process runs."""
        if stored.stamp(self._plan["state"]) != self._state_stamp:
            state = read_state(self._plan)
            if state is not None:
                self._adopt(state)

    def refresh(self) -> None:
        """Bring the tree up to date."""
        self._follow_builds()
        self._mirror.refresh()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object) -> ModuleSpec | None:
        """Answer where Python would go wrong. Otherwise it reaches a FolderFinder through the path hook."""
        self._follow_builds()
        if target is not None:
            # What is reloaded may have been edited in the tree.
            self.refresh()
        parent, _, stem = name.rpartition(".")
        folder = parent.replace(".", "/")
        first = str(next(iter(path or ()), ""))
        if first.endswith(os.sep + stem) and self._folder_at(first) == join(folder, stem):
            return self._find_in_own_folder(name, folder, first)
        if name in self._roots:
            return self._find_root(name, folder, path, target)
        # A package's folder may be on sys.path too, as when a script in it is run, and then has Python's finder.
        is_bypassed = first in sys.path or isinstance(sys.path_importer_cache.get(first), FileFinder)
        if first and is_bypassed and self._folder_at(first) == folder:
            return FolderFinder(self, folder, first).find_spec(name, target)
        return None

    def _find_in_own_folder(self, name: str, folder: str, path: str) -> ModuleSpec | None:
        """In its importlib mode, pytest asks for a package so, and takes only the path that it has in mind."""
        spec = FolderFinder(self, folder, os.path.dirname(path)).find_spec(name)
        as_asked = os.path.join(path, "__init__.py")
        if spec and spec.origin and os.path.exists(as_asked) and os.path.samefile(as_asked, spec.origin):
            spec.origin = as_asked
        return spec

    def _find_root(
        self, name: str, folder: str, path: Sequence[str] | None, target: object
    ) -> ModuleSpec | None:
        """A package at which a mapping starts. Python would find its source, if it runs in the project's folder."""
        asked_in = self.view.in_tree(folder)
        if path and not folder:
            # A tool that searches a folder of its own for a top-level name is answered as from that folder.
            asked_in = next(iter(path))
        ours = FolderFinder(self, folder, asked_in).find_spec(name, target)
        if ours is None or ours.origin is None:
            return None
        usual = PathFinder.find_spec(name, path)
        if usual and usual.origin:
            is_ours = self._is_own(usual.origin, ours.origin)
        else:
            is_ours = path is None
        return ours if is_ours else None

    def module_for_pytest(self, spec: ModuleSpec) -> ModuleType | None:
        """An empty module with the `__file__` that it needs. None if it needs no other than the spec's."""
        directory, name = os.path.split(spec.origin or "")
        folder = self._folder_at(directory)
        # pytest goes by a conftest's `__file__` to tell what it applies to.
        if folder is None or name == "conftest.py":
            return None
        source = self.view.listing(folder).get(name, BUILT)
        if source in (BUILT, FOLDER):
            return None
        if name == "__init__.py":
            self.run_library_loader(folder)
            spec.submodule_search_locations = [self.location(folder)]
        in_wheel = join(folder, name)
        if not self.lies_by_built_files(in_wheel):
            return None
        with open(source, "rb") as file:
            if name != "__init__.py" and not asks_for_its_path(file.read()):
                return None
        link = self.link_to(in_wheel, source)
        # pytest would take a copy for another test of the same name.
        if not os.path.samefile(link, source):
            return None
        # It compiles the code under this name.
        spec.origin = source
        module = ModuleType(spec.name)
        module.__file__ = link
        return module

    def location(self, folder: str) -> str:
        location = self.view.location(folder)
        if not os.path.isdir(location):
            self.refresh()
        return location

    def lies_by_built_files(self, in_wheel: str) -> bool:
        """Any code may look beside the `__file__` of such a module, as `pkgutil.get_data` does."""
        folder = in_wheel.rpartition("/")[0]
        return self._ships_with_built_files(in_wheel) and self.view.plain_source(folder) is None

    def _ships_with_built_files(self, in_wheel: str) -> bool:
        folder = in_wheel.rpartition("/")[0]
        return self.view.is_mixed and self._unshipped.isdisjoint((in_wheel, folder))

    def file_of_module(self, in_wheel: str, source: str, *, asks_for_path: bool) -> str | None:
        """The `__file__` of a module that is being loaded. None if its source will do."""
        if not self._ships_with_built_files(in_wheel):
            return None
        self.real_paths.add_module(self.view.in_tree(in_wheel), source)
        if asks_for_path or self.lies_by_built_files(in_wheel):
            return self.link_to(in_wheel, source)
        return None

    def link_to(self, in_wheel: str, source: str) -> str:
        link = self.view.in_tree(in_wheel)
        if link == source:
            return source
        if not os.path.exists(link):
            self.refresh()
            if not os.path.exists(link):
                # The tree is read-only.
                return source
        self.real_paths.add_file(link, source)
        return link

    def run_library_loader(self, folder: str) -> None:
        """A wheel's __init__.py has a line for this, which the source does not."""
        path = self._library_loaders.get(folder)
        if path and folder not in self._loaded_folders:
            name = f"{folder.replace('/', '.')}._wheelset_loader"
            code = SourceFileLoader(name, path).get_code(name)
            assert code
            exec(code, {"__name__": name, "__file__": path})
            self._loaded_folders.add(folder)

    def _finder_for(self, path: str) -> FolderFinder:
        """The path hook. What is on sys.path holds top-level modules, whatever else it is."""
        folder = self._folder_at(path)
        if not folder or path in sys.path:
            raise ImportError("not a folder of this editable install")
        return FolderFinder(self, folder, path)

    def _folder_at(self, path: str) -> str | None:
        """Any import may lead here, so no entry of sys.path must raise an error."""
        try:
            absolute = os.path.abspath(os.fsdecode(path))
            folder = self.view.folder_at(absolute)
            if folder is None:
                # The checkout may be reached through a link.
                folder = self.view.folder_at(os.path.realpath(absolute))
        except (OSError, ValueError):
            # The path is relative and the working directory is gone, or it is no path at all.
            return None
        return folder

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
