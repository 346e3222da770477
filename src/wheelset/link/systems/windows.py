"""PE under Windows. There are no run paths, so nothing is edited: the loader opens each DLL by its full path."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from wheelset.binary import Binary
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.base import Chain, Change, System, TagFinding, Use
from wheelset.target import Target
from wheelset.target.llvm import find_llvm
from wheelset.wheel.content import Content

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
# Visual C++'s runtime counts too. A process has one DLL of each name, and a bundled old one would break all later users.
_PLATFORM = re.compile(
    rf"((api|ext)-ms-.*|(vcruntime|msvcp|vcomp|concrt|vccorlib)140(_[a-z0-9_]*[a-ce-z0-9])?|{'|'.join(_IN_WINDOWS.split())})\.(dll|drv)",
    re.IGNORECASE,
)


class Windows(System):
    format = "pe"
    search_variable = "PATH"

    def fold(self, path: str) -> str:
        return path.lower()

    def candidates(self, need: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        # The linker was shown an import library in lib, and its DLL is then usually in bin.
        beside = [os.path.join(os.path.dirname(path), "bin") for path in between if Path(path).name == "lib"]
        folders = [*(folder for _, folder in reversed(chain)), *between, *beside]
        return [posixpath.join(folder, _spelling(folder, need)) for folder in folders]

    def default_dirs(self, target: Target) -> list[str]:
        """Where MinGW keeps its runtime. On Windows itself that is beside the compiler, and so on PATH."""
        stated = target.env.get("CXX") or target.env.get("CC")
        prefix = f"{self.platform.arch}-w64-mingw32"
        compiler = process.split(stated, "CC") if stated else [f"{prefix}-gcc"]
        files = (
            (process.try_capture([*compiler, f"-print-file-name={name}"], env=target.env) or "").strip()
            for name in ("libstdc++-6.dll", "libwinpthread-1.dll")
        )
        return [os.path.dirname(os.path.normpath(file)) for file in files if os.path.isabs(file)]

    def provides(self, need: str, tag: str | None) -> bool:
        return _PLATFORM.fullmatch(need) is not None

    def is_interpreter(self, need: str) -> bool:
        return re.fullmatch(r"(python3\d*t?(_d)?|libpypy3[.\d]*-c)\.dll", need, re.IGNORECASE) is not None

    def rewrite(
        self, content: Content, binary: Binary, change: Change, copy: Path, target: Target
    ) -> Content:
        old, new = next(iter(change.renamed.items()))
        raise WheelsetError(f"{copy.name} asks for {old}, and the library is called {new}", f"name it {old}")

    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        if not _has_symbols(source):
            copy.write_bytes(source.read_bytes())
            return
        prefix = f"{self.platform.arch}-w64-mingw32-" * (target.host.os != "windows")
        objcopy = (
            target.env.get("OBJCOPY")
            or process.which(f"{prefix}objcopy", target.env)
            or find_llvm("llvm-objcopy", target.env)
        )
        if objcopy is None:
            raise WheelsetError(
                f"stripping needs {prefix}objcopy or llvm-objcopy", "install MinGW or LLVM, or set OBJCOPY"
            )
        if symbols:
            process.capture([objcopy, "--only-keep-debug", source, symbols], env=target.env)
        # Without this, binutils writes the time of day into the header.
        process.capture([objcopy, "--strip-all", source, copy], env={"SOURCE_DATE_EPOCH": "0", **target.env})

    def best_tag(self, uses: Sequence[Use]) -> TagFinding:
        return TagFinding(self.platform.tag)

    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        return None


def _spelling(folder: str, name: str) -> str:
    """Import tables spell names in any case, and this machine's file system may care."""
    if os.path.isabs(folder):
        with suppress(OSError):
            return next((file for file in sorted(os.listdir(folder)) if file.lower() == name.lower()), name)
    return name


def _has_symbols(file: Path) -> bool:
    """MSVC keeps them in a .pdb, and rewriting its DLLs would only void their signatures."""
    with file.open("rb") as stream:
        stream.seek(int.from_bytes(stream.read(64)[60:], "little") + 16)
        return any(stream.read(4))
