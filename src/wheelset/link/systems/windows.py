"""PE under Windows. There are no run paths, so the loader opens each DLL by its full path."""

from __future__ import annotations

import ntpath
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from wheelset.binary import Binary, pe
from wheelset.binary.pe_exports import with_suffix
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.link.systems import windows_dlls
from wheelset.link.systems.base import Chain, Change, Patcher, System, TagFinding, Use
from wheelset.link.systems.windows_edit import rename_imports
from wheelset.target import Platform, Target, msvc
from wheelset.target.llvm import find_llvm
from wheelset.wheel.content import Content, OnDisk

_C_LIBRARY = re.compile(r"(ucrtbase|msvcrt|api-ms-win-crt-.*)\.dll", re.IGNORECASE)
_INTERPRETER = re.compile(
    r"(python\d+t?(_d)?|libpython3[.\d]*|libpypy[.\d]*-c|python-native)\.dll", re.IGNORECASE
)
_MINGW_RUNTIME = ("libstdc++-6.dll", "libwinpthread-1.dll")


class Windows(System):
    format = "pe"
    search_variable = "PATH"
    # Older machines may lack a DLL that Python or a recent Windows brings.
    may_bundle_own_libraries = True

    def __init__(self, platform: Platform) -> None:
        super().__init__(platform)
        # Each dependency is looked for in every folder on PATH, and System32 alone has thousands of files.
        self._listing = cache(_files_by_folded_name)
        self._redistributables: list[str] | None = None

    def fold(self, path: str) -> str:
        return path.lower()

    def file_name(self, dependency: str) -> str:
        return with_suffix(ntpath.basename(dependency))

    def candidates(self, dependency: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        folders = [folder for _, folder in reversed(chain)]
        folders += between
        for folder in between:
            folders += _dll_folders_for(Path(folder))
        return [self.path_in(folder, self.file_name(dependency)) for folder in folders]

    def leads_to_platform(self, dependency: str, user: Binary | None) -> bool:
        # Every module links to Python's DLL, and every Python that the tag allows has it.
        return self.is_interpreter(dependency)

    def path_in(self, folder: str, name: str) -> str:
        """Import tables use any case, and this machine's file system may care."""
        if os.path.isabs(folder):
            name = self._listing(folder).get(name.lower(), name)
        return posixpath.join(folder, name)

    def toolchain_dirs(self, dependency: str, target: Target) -> list[str]:
        if not windows_dlls.is_visual_cxx_runtime(self._folded_name(dependency)):
            return []
        if self._redistributables is None:
            self._redistributables = self._find_redistributables(target)
        return self._redistributables

    def _find_redistributables(self, target: Target) -> list[str]:
        root = _redistributables_root(target.env)
        if root is None and target.host.os == "windows":
            root = _redistributables_root(msvc.developer_environment(target))
        if root is None:
            return []
        folders = Path(root, msvc.FOLDER_ARCHS.get(self.platform.arch, "")).glob("Microsoft.VC*")
        return sorted(map(str, folders))

    def default_dirs(self, target: Target) -> list[str]:
        """Where MinGW keeps its runtime. On Windows itself that is beside the compiler, and so on PATH."""
        if configured := target.env.get("CXX") or target.env.get("CC"):
            compiler = process.split(configured, "CC")
        else:
            compiler = [self._mingw_tool("gcc")]
        folders = []
        for name in _MINGW_RUNTIME:
            output = process.try_capture([*compiler, f"-print-file-name={name}"], env=target.env)
            file = (output or "").strip()
            # A compiler that does not have the file prints its bare name.
            if os.path.isabs(file):
                folders.append(os.path.dirname(os.path.normpath(file)))
        return folders

    def provides(self, dependency: str, tag: str | None) -> bool:
        return windows_dlls.is_on_every_machine(self._folded_name(dependency), self.platform)

    def is_redistributable(self, dependency: str) -> bool:
        return windows_dlls.is_redistributable(self._folded_name(dependency))

    def is_never_loaded(self, dependency: str, user_name: str) -> bool:
        # Some builds of the C++ library delay-load this, and use it only on Windows XP.
        return user_name.lower().startswith("msvcp140") and dependency.lower() == "concrt140.dll"

    def is_system_file(self, file: Path) -> bool:
        return windows_dlls.is_in_system_folder(file)

    def _folded_name(self, dependency: str) -> str:
        return self.fold(self.file_name(dependency))

    def is_c_library(self, dependency: str) -> bool:
        return _C_LIBRARY.fullmatch(dependency) is not None

    def is_interpreter(self, dependency: str) -> bool:
        return _INTERPRETER.fullmatch(dependency) is not None

    def rewrite(
        self,
        content: Content,
        binary: Binary,
        change: Change,
        copy: Path,
        target: Target,
        patcher: Patcher = Patcher.PATCHELF,
    ) -> Content:
        return rename_imports(content, change.renamed, copy, target)

    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        # MSVC keeps symbols in a .pdb, and rewriting its DLLs would only void their signatures.
        if not pe.has_symbol_table(OnDisk(source)):
            copy.write_bytes(source.read_bytes())
            return
        objcopy = self._find_objcopy(target)
        if symbols:
            process.capture([objcopy, "--only-keep-debug", source, symbols], env=target.env)
        # Without this, binutils writes the time of day into the header.
        process.capture([objcopy, "--strip-all", source, copy], env={"SOURCE_DATE_EPOCH": "0", **target.env})

    def _find_objcopy(self, target: Target) -> str:
        name = "objcopy"
        if target.host.os != "windows":
            name = self._mingw_tool("objcopy")
        objcopy = (
            target.env.get("OBJCOPY")
            or process.which(name, target.env)
            or find_llvm("llvm-objcopy", target.env)
        )
        if objcopy is None:
            raise WheelsetError(
                f"stripping needs {name} or llvm-objcopy", "install MinGW or LLVM, or set OBJCOPY"
            )
        return objcopy

    def _mingw_tool(self, name: str) -> str:
        return f"{self.platform.arch}-w64-mingw32-{name}"

    def best_tag(self, uses: Sequence[Use]) -> TagFinding:
        return TagFinding(self.platform.tag)

    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        return None


def _dll_folders_for(folder: Path) -> list[str]:
    """The linker is shown an import library in lib or lib/x64, and its DLL is then usually in bin or bin/x64."""
    if folder.name.lower() == "lib":
        return [str(folder.with_name("bin"))]
    if folder.parent.name.lower() == "lib":
        programs = folder.parent.with_name("bin")
        return [str(programs / folder.name), str(programs)]
    return []


def _redistributables_root(env: Mapping[str, str]) -> str | None:
    """A developer prompt sets the variable in mixed case, which only Python on Windows changes."""
    return env.get("VCTOOLSREDISTDIR") or env.get("VCToolsRedistDir")


def _files_by_folded_name(folder: str) -> dict[str, str]:
    try:
        return {file.lower(): file for file in sorted(os.listdir(folder), reverse=True)}
    except OSError:
        return {}
