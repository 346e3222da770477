"""Keeps a link in the tree for each source file, so that sources and built files lie side by side there."""

from __future__ import annotations

import os

from . import stored
from .stored import stamp
from .view import BUILT, FOLDER, View, join

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Mirror:
    def __init__(self, home: str, view: View) -> None:
        """`home` is the install's own folder, which holds the tree."""
        self._home = home
        self._path = os.path.join(home, "mirror")
        self._view = view
        self._stamps: dict[str, list[int] | None] = {}
        """Of the folders on both sides, and of copies and their sources. While they hold, so does the tree."""
        self._copies: dict[str, Any] = {}
        """Where links cannot be made: each copy's stamp, its source, and the stamp of that."""
        self._takes_all = False
        self._read()

    def refresh(self) -> None:
        """Bring the tree up to date, if it can be written to. Imports do not depend on it."""
        if self._is_current():
            return
        try:
            with self.lock():
                self._read()
                if not self._is_current():
                    self.update()
        except OSError:
            pass

    def lock(self) -> Any:
        return stored.locked(f"{self._path}.lock")

    def update(self, *, take_all: bool = False) -> None:
        """The caller holds the lock. With `take_all`, every file that somebody put in the tree moves to the sources."""
        self._takes_all = take_all
        self._stamps = {}
        self._update("")
        stored.write(
            self._path, {"layout_id": self._view.layout_id, "stamps": self._stamps, "copies": self._copies}
        )

    def _read(self) -> None:
        data = stored.read(self._path) or {}
        # A process that started before the last build has its own idea of the tree.
        self._stamps = data["stamps"] if data.get("layout_id") == self._view.layout_id else {}
        self._copies = data.get("copies", {})

    def _is_current(self) -> bool:
        return bool(self._stamps) and all(stamp(path) == before for path, before in self._stamps.items())

    def _update(self, folder: str) -> None:
        view = self._view
        place = view.in_tree(folder)
        wanted = dict(view.listing(folder))
        self._stamps.update(view.stamps(folder))
        for name, kind in wanted.items():
            # With nothing to lay over it, a folder is one link, and type checkers see its new files at once.
            if kind == FOLDER and not view.is_mixed and os.name != "nt":
                wanted[name] = view.plain_source(join(folder, name)) or FOLDER

        os.makedirs(place, exist_ok=True)
        for name in os.listdir(place):
            self._clear(folder, name, wanted)
        for name, kind in wanted.items():
            path = os.path.join(place, name)
            if kind == FOLDER:
                self._update_below(join(folder, name))
            elif kind != BUILT and not os.path.lexists(path):
                self._link(folder, name, kind)
        for name in wanted:
            self._watch_copy(os.path.join(place, name))
        self._stamps[place] = stamp(place)

    def _update_below(self, folder: str) -> None:
        self._update(folder)
        place = self._view.in_tree(folder)
        if not os.listdir(place):
            os.rmdir(place)
            self._stamps[place] = []

    def _clear(self, folder: str, name: str, wanted: dict[str, str]) -> None:
        """Take away what is not as it should be. `wanted` gains a file that is moved to the sources."""
        path = self._view.in_tree(join(folder, name))
        kind = wanted.get(name)
        if name == "__pycache__" or (kind == BUILT and not os.path.isdir(path)):
            return
        if os.path.islink(path):
            if os.readlink(path).replace("\\\\?\\", "") != kind:
                os.unlink(path)
        elif os.path.isdir(path):
            if kind != FOLDER:
                self._clear_folder(join(folder, name))
        elif path in self._copies and self._copies[path][0] == stamp(path):
            if self._copies[path][1:] != [kind, stamp(kind or "")]:
                os.unlink(path)
                del self._copies[path]
        else:
            from .edits import rescue

            self._copies.pop(path, None)
            if source := rescue(self._view, folder, name, self._home, self._takes_all):
                wanted[name] = source

    def _clear_folder(self, folder: str) -> None:
        place = self._view.in_tree(folder)
        for name in os.listdir(place):
            self._clear(folder, name, {})
        if os.listdir(place) == ["__pycache__"]:
            import shutil

            shutil.rmtree(os.path.join(place, "__pycache__"))
        if not os.listdir(place):
            os.rmdir(place)

    def _link(self, folder: str, name: str, source: str) -> None:
        path = self._view.in_tree(join(folder, name))
        try:
            os.symlink(source, path)
        except OSError:
            # Windows allows links only in developer mode.
            if os.path.isdir(source):
                self._update_below(join(folder, name))
                return
            import shutil

            before = stamp(source)
            shutil.copy2(source, path)
            self._copies[path] = [stamp(path), source, before]

    def _watch_copy(self, path: str) -> None:
        if path in self._copies:
            own_stamp, source, source_stamp = self._copies[path]
            self._stamps.update({path: own_stamp, source: source_stamp})
