"""Which DLLs a Windows machine has, whatever is installed with pip."""

from __future__ import annotations

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from wheelset.target import Platform

# delvewheel keeps the list of what every Windows since 7 has, and is installed only on demand. These are the ones
# that came later, and those that are linked so often that a wheel must be understood without it.
_IN_WINDOWS = """
    activeds advapi32 authz avicap32 avifil32 avrt bcp47langs bcrypt bcryptprimitives bluetoothapis cabinet cfgmgr32
    chakra cldapi combase comctl32 comdlg32 computecore computenetwork coremessaging credui crypt32 cryptbase cryptui
    d2d1 d3d9 d3d10 d3d10_1 d3d11 d3d12 d3dcompiler_47 dbgcore dbgeng dbghelp dbgmodel dcomp ddraw dhcpcsvc dinput8
    directml dnsapi dsound dwmapi dwrite dxcore dxgi dxva2 evr fwpuclnt gdi32 gdiplus glu32 hid httpapi icu icuin
    icuuc imagehlp imm32 iphlpapi kernel32 kernelbase ksuser ktmw32 mf mfcore mfplat mfreadwrite mfsensorgroup
    mmdevapi mpr msacm32 mscms mscoree msi msimg32 msvcp_win msvcrt msvfw32 mswsock ncrypt netapi32 netutils ninput
    normaliz ntdll ntdsapi odbc32 ole32 oleacc oleaut32 oledlg opengl32 pdh powrprof projectedfslib propsys psapi
    rometadata rpcrt4 rstrtmgr rtworkq sechost secur32 setupapi shcore shell32 shlwapi sspicli tdh twain_32 ucrtbase
    uiautomationcore urlmon user32 userenv usp10 uxtheme version webauthn websocket wer wevtapi win32u windowscodecs
    winhttp winhvplatform wininet winmm winscard winsqlite3 wintrust winusb wlanapi wldap32 wldp ws2_32 wsock32
    wtsapi32 xaudio2_8 xaudio2_9 xinput1_4 xinput9_1_0 xmllite
"""
_WINDOWS_LIBRARIES = frozenset(["winspool.drv", *(f"{stem}.dll" for stem in _IN_WINDOWS.split())])
_API_SET = re.compile(r"(api|ext-ms)-.*\.dll")
_WITH_PYTHON = ("vcruntime140.dll", "vcruntime140_1.dll")
# The debug builds, whose names end in "d", may not be redistributed.
_VISUAL_CXX = re.compile(
    r"((vcruntime|msvcp|vcomp|vcamp|concrt|vccorlib)140(_[a-z0-9_]*[a-ce-z0-9])?|mfcm?140u?)\.dll"
)
# GPU drivers install these, which only pass calls on to them.
_DRIVER_LOADERS = ("opencl.dll", "vulkan-1.dll")
_SYSTEM_FOLDERS = ("system32", "syswow64", "sysnative", "sysarm32")
_SYSTEM_TREES = ("winsxs", "driverstore")

WITHOUT_FULL_LIST = "if it is part of Windows, run `pip install delvewheel`, which has the full list"


def has_delvewheel() -> bool:
    return find_spec("delvewheel") is not None


def is_on_every_machine(name: str, platform: Platform) -> bool:
    """Whether Windows or Python brings it. Names are in lower case, here and below."""
    if name in _WINDOWS_LIBRARIES or name in _WITH_PYTHON or _API_SET.fullmatch(name):
        return True
    return name in _listed_by_delvewheel(platform.tag)


def is_visual_cxx_runtime(name: str) -> bool:
    return _VISUAL_CXX.fullmatch(name) is not None


def is_redistributable(name: str) -> bool:
    """Whether it is on most machines, from an installer other than Windows' own."""
    return is_visual_cxx_runtime(name) or name in _DRIVER_LOADERS


def is_in_system_folder(file: Path) -> bool:
    """Going by the folder's name also covers wine, and a Windows drive that is mounted on another system."""
    folders = [part.lower() for part in file.parent.parts]
    return file.parent.name.lower() in _SYSTEM_FOLDERS or any(tree in folders for tree in _SYSTEM_TREES)


@cache
def _listed_by_delvewheel(tag: str) -> frozenset[str]:
    if not has_delvewheel():
        return frozenset()
    from delvewheel._dll_list import MachineType, ignore_names

    return frozenset(ignore_names[MachineType.platform_tag_to_type(tag)])
