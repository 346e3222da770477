"""Loads a module from its source file, and gives it the `__file__` at which it finds built files."""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader

from .stored import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType
    from typing import Any

    from .install import Install


class SourceLoader(SourceFileLoader):
    """The code always has the source's real path, which is what tracebacks and debuggers go by."""

    def __init__(self, install: Install, spec: ModuleSpec, source: str, in_wheel: str) -> None:
        super().__init__(spec.name, source)
        self._install = install
        self._spec = spec
        self._in_wheel = in_wheel
        self._folder, _, self._file_name = in_wheel.rpartition("/")
        self._code: CodeType | None = None
        self._uses_file = False

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        """Tools that pickle modules or their globals must not drag the whole install along."""
        return SourceFileLoader, (self.name, self.path)

    def create_module(self, spec: ModuleSpec) -> None:
        """Python takes `__file__` from the spec after this call, and the code decides what that should be."""
        self._code = self.get_code(self.name)
        if self._file_name == "__init__.py":
            self._install.run_library_loader(self._folder)

    def get_code(self, fullname: str) -> CodeType | None:
        code = self._code or super().get_code(fullname)
        self._code = None
        if self._install.needs_tree(self._in_wheel, self._uses_file):
            self._spec.origin = self._install.link_to(self._in_wheel, self.path)
        return code

    def get_resource_reader(self, module: Any = None) -> Any:
        self._install.mirror.refresh()
        path = os.path.join(self._install.view.location(self._folder), self._file_name)
        return SourceFileLoader(self.name, path).get_resource_reader(self.name)

    def get_data(self, path: str) -> bytes:
        data = super().get_data(self._cache_for(path))
        # Bytecode holds the name as it is spelled in the source.
        self._uses_file = b"__file__" in data
        return data

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        super().set_data(self._cache_for(path), data, _mode=_mode)

    def path_stats(self, path: str) -> dict[str, int]:
        """Python would compare whole seconds, and so miss a quick edit or a swap of two files."""
        status = os.stat(path)
        return {"mtime": hash(tuple(stamp(path))) & 0xFFFFFFFF, "size": status.st_size}

    def _cache_for(self, path: str) -> str:
        """Bytecode is kept out of the checkout."""
        if not path.endswith(".pyc") or not os.path.basename(path).startswith(self._file_name[:-2]):
            return path
        return os.path.join(self._install.home, "bytecode", self._folder, os.path.basename(path))
