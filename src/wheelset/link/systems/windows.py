"""PE under Windows. There are no run paths, so nothing is edited: the loader opens each DLL by its full path."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from wheelset.binary import Binary, pe
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.base import Chain, Change, Patcher, System, TagFinding, Use
from wheelset.target import Target
from wheelset.target.llvm import find_llvm
from wheelset.wheel.content import Content, OnDisk

_IN_WINDOWS = """
    activeds advapi32 authz avicap32 avifil32 avrt bcrypt bcryptprimitives bluetoothapis cabinet cfgmgr32 combase
    comctl32 comdlg32 coremessaging credui crypt32 cryptbase cryptui d2d1 d3d9 d3d10 d3d10_1 d3d11 d3d12
    d3dcompiler_47 dbgcore dbgeng dbghelp dcomp ddraw dhcpcsvc dinput8 directml dnsapi dsound dwmapi dwrite dxcore
    dxgi dxva2 evr fwpuclnt gdi32 gdiplus glu32 hid httpapi icu icuin icuuc imagehlp imm32 iphlpapi kernel32
    kernelbase ksuser ktmw32 mf mfplat mfreadwrite mmdevapi mpr mscms mscoree msi msimg32 msvcrt msvfw32 mswsock
    msacm32 ncrypt netapi32 netutils normaliz ntdll ntdsapi odbc32 ole32 oleacc oleaut32 oledlg opengl32 pdh
    powrprof propsys psapi rpcrt4 rstrtmgr sechost secur32 setupapi shcore shell32 shlwapi sspicli tdh ucrtbase
    uiautomationcore urlmon user32 userenv usp10 uxtheme version wer wevtapi windowscodecs winhttp wininet winmm
    winscard winspool wintrust winusb wlanapi wldap32 ws2_32 wsock32 wtsapi32 xinput1_4 xinput9_1_0 xmllite
"""
_WINDOWS_LIBRARIES = frozenset(_IN_WINDOWS.split())
_API_SET = re.compile(r"(api|ext)-ms-.*")
# Visual C++'s runtime counts as part of the platform. A process has one DLL of each name, and a bundled old
# one would break all later users. The debug builds, whose names end in "d", do not count.
_MSVC_RUNTIME = re.compile(r"(vcruntime|msvcp|vcomp|concrt|vccorlib)140(_[a-z0-9_]*[a-ce-z0-9])?")
_C_LIBRARY = re.compile(r"(ucrtbase|msvcrt|api-ms-win-crt-.*)\.dll", re.IGNORECASE)
_INTERPRETER = re.compile(r"(python3\d*t?(_d)?|libpypy3[.\d]*-c)\.dll", re.IGNORECASE)
_MINGW_RUNTIME = ("libstdc++-6.dll", "libwinpthread-1.dll")


class Windows(System):
    format = "pe"
    search_variable = "PATH"

    def fold(self, path: str) -> str:
        return path.lower()

    def candidates(self, dependency: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        folders = [folder for _, folder in reversed(chain)]
        folders += between
        for folder in between:
            # The linker was shown an import library in lib, and its DLL is then usually in bin.
            if Path(folder).name == "lib":
                folders.append(os.path.join(os.path.dirname(folder), "bin"))
        return [posixpath.join(folder, _name_on_disk(folder, dependency)) for folder in folders]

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
        stem, _, suffix = dependency.lower().rpartition(".")
        if suffix not in ("dll", "drv"):
            return False
        if stem in _WINDOWS_LIBRARIES:
            return True
        return bool(_API_SET.fullmatch(stem) or _MSVC_RUNTIME.fullmatch(stem))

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
        old, new = next(iter(change.renamed.items()))
        raise WheelsetError(f"{copy.name} asks for {old}, and the library is called {new}", f"name it {old}")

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


def _name_on_disk(folder: str, name: str) -> str:
    """The name as the folder spells it. Import tables use any case, and this machine's file system may care."""
    if not os.path.isabs(folder):
        return name
    try:
        files = sorted(os.listdir(folder))
    except OSError:
        return name
    for file in files:
        if file.lower() == name.lower():
            return file
    return name
