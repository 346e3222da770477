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
        """By each link that is a module's `__file__`."""
        self._links: dict[str, str] = {}
        """By the source of each loaded module, whatever its `__file__` is."""
        self._texts: dict[str, bytes] = {}

    def source_of(self, path: str) -> str:
        return self._sources.get(path, path)

    def add_module(self, link: str, source: str) -> None:
        self._links[source] = link

    def add_file(self, link: str, source: str) -> None:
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

        def realpath_in_tree(*arguments: Any, **options: Any) -> Any:
            path = os.fspath(arguments[0]) if arguments else None
            if not isinstance(path, str) or not path.startswith(self._prefix):
                return realpath(*arguments, **options)
            if not self._stays_in_tree(path):
                # inspect resolves every module's path, and the way through the tree is three times as long.
                return realpath(self.source_of(path), **options)
            # With `strict`, this raises if there is no such file.
            realpath(path, **options)
            path = os.path.normpath(path)
            return os.path.join(realpath(self._prefix), path.removeprefix(self._prefix))

        os.path.realpath = _named_as(realpath, realpath_in_tree)
        # In Python 3.10, pathlib keeps a reference of its own.
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
        if accessor is not None and hasattr(accessor, "realpath"):
            accessor.realpath = staticmethod(realpath_in_tree)

    def _stays_in_tree(self, path: str) -> bool:
        caller = _package_of(_calling_frame())
        if caller in self._own_names:
            return os.path.normpath(path).startswith(self._prefix)
        # A module that resolves its own path has built files beside it, for its users too.
        return (
            caller not in _TOOLS
            and self._mentions(path, b"__file__")
            and self._mentions(path, b"resolve(", b"realpath(")
        )

    def _mentions(self, link: str, *words: bytes) -> bool:
        """Whether the module with this `__file__` has one of the words in its source."""
        if link not in self._sources:
            return False
        if link not in self._texts:
            try:
                with open(self._sources[link], "rb") as file:
                    self._texts[link] = file.read()
            except OSError:
                return False
        return any(word in self._texts[link] for word in words)

    def _wrap_getfile(self, inspect: Any) -> None:
        getfile = inspect.getfile

        def getfile_for_caller(object: Any) -> Any:
            path = getfile(object)
            if path not in self._sources and path not in self._links:
                return path
            if self._wants_links(_calling_frame()):
                return self._links.get(path, path)
            return self.source_of(path)

        inspect.getfile = _named_as(getfile, getfile_for_caller)

    def _wants_links(self, caller: FrameType) -> bool:
        """The project's own code looks beside a file or compares it with a `__file__`, unless it deals in frames."""
        file = str(caller.f_globals.get("__file__"))
        if file not in self._sources:
            return False
        if "__file__" in caller.f_code.co_names:
            return True
        return not self._mentions(file, b"co_filename", b".filename")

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


def _named_as(original: Any, wrapper: Any) -> Any:
    """pickle finds a function by its name. `functools.wraps` does the same, and is slow to import."""
    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(wrapper, name, getattr(original, name, ""))
    wrapper.__wrapped__ = original
    return wrapper


def _calling_frame() -> FrameType:
    """The nearest frame outside pathlib and the wrappers, of which each editable install has its own."""
    frame = sys._getframe(1)
    while frame.f_back:
        name = str(frame.f_globals.get("__name__"))
        if name.partition(".")[0] != "pathlib" and not name.endswith("_support.real_paths"):
            break
        frame = frame.f_back
    return frame


def _package_of(frame: FrameType) -> str:
    # A module that `python -m` runs has its real name only in its spec.
    name = getattr(frame.f_globals.get("__spec__"), "name", frame.f_globals.get("__name__"))
    return str(name).partition(".")[0]
