"""Gives each caller the path that it needs of a module whose `__file__` is a link in the tree.

The project's own code resolves `__file__` in order to find built files, and would follow the link away from them.
Tools want the source. No one path serves both, so `os.path.realpath` and `inspect.getfile` are wrapped.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

# These resolve a module's `__file__` to compare it with a source's path.
_TOOLS = ("coverage", "inspect", "unittest", "_pytest")


class RealPaths:
    def __init__(self, tree: str, own_names: Sequence[str]) -> None:
        self._prefix = os.path.join(tree, "")
        self._own_names = own_names
        self._sources: dict[str, str] = {}

    def add(self, link: str, source: str) -> None:
        """Note a module's `__file__`. Until there is one in the tree, nothing is wrapped."""
        if not self._sources:
            self._wrap_realpath()
            if "inspect" in sys.modules:
                self._wrap_getfile(sys.modules["inspect"])
            else:
                sys.meta_path.insert(0, self)
        self._sources[link] = source

    def _wrap_realpath(self) -> None:
        realpath = os.path.realpath

        def realpath_in_tree(filename: Any, **options: Any) -> Any:
            real = realpath(filename, **options)
            path = os.path.abspath(filename)
            if isinstance(path, str) and path.startswith(self._prefix) and self._stays(path):
                folder = realpath(self._prefix)
                return os.path.join(folder, path[len(self._prefix) :])
            return real

        os.path.realpath = realpath_in_tree
        # In Python 3.10, pathlib keeps a reference of its own.
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
        if accessor is not None and hasattr(accessor, "realpath"):
            accessor.realpath = staticmethod(realpath_in_tree)

    def _stays(self, path: str) -> bool:
        caller = _caller()
        if caller in self._own_names:
            return True
        # A module that resolves its own path has built files beside it, for its users too.
        return caller not in _TOOLS and path in self._sources and _resolves_paths(self._sources[path])

    def _wrap_getfile(self, inspect: Any) -> None:
        getfile = inspect.getfile

        def get_source_file(object: Any) -> Any:
            path = getfile(object)
            if sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] in self._own_names:
                return path
            return self._sources.get(path, path)

        inspect.getfile = get_source_file

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Wait for inspect on sys.meta_path, since importing it would take longer than all else here."""
        if name != "inspect" or self not in sys.meta_path:
            return None
        import importlib.util

        # The import system may be walking the list, so it is replaced and not changed.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                if hasattr(module, "getfile"):
                    self._wrap_getfile(module)

            spec.loader.exec_module = execute_and_wrap  # type: ignore[method-assign]
        return spec


def _caller() -> str:
    """The top-level package that asks for a path to be resolved."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        spec = frame.f_globals.get("__spec__")
        # A module that `python -m` runs has its real name only in its spec.
        name = str(spec.name if spec else frame.f_globals.get("__name__", ""))
        if name.partition(".")[0] != "pathlib" and not name.endswith("_support.real_paths"):
            return name.partition(".")[0]
        frame = frame.f_back
    return ""


def _resolves_paths(source: str) -> bool:
    try:
        with open(source, "rb") as file:
            text = file.read()
    except OSError:
        return False
    return b"__file__" in text and (b"resolve(" in text or b"realpath(" in text)
