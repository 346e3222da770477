"""Loads a module from its source file, and gives it the `__file__` at which it finds built files."""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import Any

    from .install import Install


def asks_for_its_path(code: bytes) -> bool:
    """Takes source or bytecode, which holds names as they are spelled in the source."""
    return b"__file__" in code or b"getfile" in code


class SourceLoader(SourceFileLoader):
    """The code always has the source's real path, which is what tracebacks and debuggers go by."""

    def __init__(self, install: Install, spec: ModuleSpec, source: str, in_wheel: str) -> None:
        super().__init__(spec.name, source)
        self._install = install
        self._spec = spec
        self._in_wheel = in_wheel
        self._folder, _, self._file_name = in_wheel.rpartition("/")
        self._code: CodeType | None = None
        self._asks_for_path = False

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        """Tools that pickle modules or their globals must not drag the whole install along."""
        return SourceFileLoader, (self.name, self.path)

    def create_module(self, spec: ModuleSpec) -> None:
        """Python takes `__file__` from the spec after this call, and the code decides what that should be."""
        self._code = self.get_code(self.name)
        if self._file_name == "__init__.py":
            self._install.run_library_loader(self._folder)

    def get_code(self, fullname: str) -> CodeType | None:
        if self._code:
            # It was read for `create_module`, and a reload must read it again.
            read, self._code = self._code, None
            return read
        code = super().get_code(fullname)
        file = self._install.file_of_module(self._in_wheel, self.path, asks_for_path=self._asks_for_path)
        if file:
            self._spec.origin = file
        return code

    def get_resource_reader(self, module: Any = None) -> Any:
        if self._install.view.plain_source(self._folder) is None:
            self._install.refresh()
        path = os.path.join(self._install.view.location(self._folder), self._file_name)
        return SourceFileLoader(self.name, path).get_resource_reader(self.name)

    def get_data(self, path: str) -> bytes:
        """Python reads the module's code through this, and `pkgutil.get_data` reads any file."""
        path = os.fspath(path)
        if path == self.path or self._is_bytecode(path):
            code = super().get_data(self._cache_for(path))
            self._asks_for_path = asks_for_its_path(code)
            return code
        if not os.path.islink(path):
            self._install.refresh()
        return super().get_data(path)

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        super().set_data(self._cache_for(path), data, _mode=_mode)

    def path_stats(self, path: str) -> dict[str, int]:
        """Python would compare whole seconds, and so miss a quick edit or a swap of two files."""
        status = os.stat(path)
        return {"mtime": hash((status.st_mtime_ns, status.st_ctime_ns)) & 0xFFFFFFFF, "size": status.st_size}

    def _cache_for(self, path: str) -> str:
        """Bytecode is kept out of the checkout."""
        if not self._is_bytecode(path):
            return path
        # This runs for every module, and os.path.join is slow.
        return f"{self._install.home}/bytecode/{self._folder}/{path.rpartition(os.sep)[2]}"

    def _is_bytecode(self, path: str) -> bool:
        stem = self._file_name.rpartition(".")[0]
        return path.endswith(".pyc") and path.rpartition(os.sep)[2].startswith(f"{stem}.")


class TraceRulesLoader(SourceLoader):
    """PyTorch's compiler knows torch's own frames by comparing their paths with `torch.__file__`, and skips them."""

    MODULE = "torch._dynamo.trace_rules"

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        # Every `__file__` that it compares passes through this function.
        folder_of = vars(module).get("_strip_init_py")
        if folder_of:
            source_of = self._install.real_paths.source_of
            vars(module)["_strip_init_py"] = lambda path: folder_of(source_of(path))
