"""Targets other than this machine."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from wheelset.errors import UsageError, WheelsetError
from wheelset.target import Platform, Python, Target
from wheelset.target.python import arch_name, macos_platform

_EXAMPLES = "linux_aarch64, manylinux_2_17_x86_64, musllinux_1_2_x86_64, win_amd64 or macosx_11_0_arm64"


class Cross(NamedTuple):
    host: Platform
    zig: str | None
    """zig's name for the target, if zig compiles."""
    prefix: str | None
    """Of the GNU cross tools, if those compile."""
    how_to_install: str
    has_python: bool
    """Whether the Python headers at hand are right for the target."""


def cross_target(host: Target, name: str, python_home: str | None) -> Target:
    platform = _parse(name, host)
    if name == host.platform.tag and not python_home:
        return host
    same_abi = platform[:2] == host.platform[:2] or (platform.os == host.platform.os == "macos")
    python = _installed_at(Path(python_home).absolute(), host.python) if python_home else host.python
    python = python._replace(ext_suffix=_ext_suffix(python, platform))
    return Target(python, platform, host.env, _compilers(platform, host, bool(python_home) or same_abi))


def _parse(name: str, host: Target) -> Platform:
    system, _, arch = name.replace("-", "_").partition("_")
    if system in ("windows", "macos") and arch:
        default = {"windows": Platform("windows", arch_name(arch)), "macos": None}[system]
        return default or macos_platform(
            arch_name(arch), "11.0", {key: value for key, value in host.env.items() if key != "ARCHFLAGS"}
        )
    platform = Platform.from_tag(name.replace("-", "_"))
    if platform is None or not re.fullmatch(
        r"x86_64|aarch64|i686|armv7l|ppc64le|s390x|riscv64|loongarch64|universal2", platform.arch
    ):
        raise UsageError(f'"{name}" is not a target', f"use a platform tag, such as {_EXAMPLES}")
    return platform


def _compilers(platform: Platform, host: Target, has_python: bool) -> Cross:
    named = host.env.get("CC") or host.env.get("CXX") or host.env.get("CMAKE_TOOLCHAIN_FILE")
    native = platform.os == host.platform.os != "linux"
    arch, zig, prefix = platform.arch, None, None
    if platform.os == "linux" and platform.version != (0, 0):
        abi = "musl" if platform.libc == "musl" else f"gnu.{platform.version[0]}.{platform.version[1]}"
        zig = f"{arch.replace('i686', 'x86').replace('ppc', 'powerpc')}-linux-{abi}"
    elif platform.os == "macos":
        zig = f"{arch}-macos.{platform.version[0]}.{platform.version[1]}"
    elif platform.os == "windows":
        prefix = f"{arch}-w64-mingw32"
    else:
        prefix = {"armv7l": "arm-linux-gnueabihf", "ppc64le": "powerpc64le-linux-gnu"}.get(
            arch, f"{arch}-linux-gnu"
        )
    package = "g++-mingw-w64-x86-64-posix" if platform.os == "windows" else f"g++-{prefix}"
    remedy = (
        f"install a cross compiler (Debian: `apt install {package}`)"
        if prefix
        else "install a compiler for the target"
    )
    return Cross(
        host.platform, None if named or native else zig, None if native else prefix, remedy, has_python
    )


def _installed_at(home: Path, host: Python) -> Python:
    """The target's Python cannot be run, so it is read. Ours still runs the build's scripts."""
    levels = [*home.glob("include/python3*/patchlevel.h"), *home.glob("[Ii]nclude/patchlevel.h")]
    version = (
        re.search(r'define PY_VERSION\s+"(\d+)\.(\d+)\.(\d+)', levels[0].read_text(errors="replace"))
        if levels
        else None
    )
    if version is None:
        raise WheelsetError(
            f"target-python is {home}, which has no Python headers",
            "name the installation's prefix, the folder that holds include",
        )
    free_threaded = levels[0].parent.name.endswith("t") or any(home.glob("libs/python3*t.lib"))
    return host._replace(
        implementation="cpython",
        version=(int(version[1]), int(version[2]), int(version[3])),
        free_threaded=free_threaded,
        include_dirs=[os.fspath(levels[0].parent)],
        base_prefix=os.fspath(home),
        library="",
    )


def _ext_suffix(python: Python, platform: Platform) -> str:
    number = f"{python.version[0]}{python.version[1]}{'t' * python.free_threaded}"
    if platform.os == "windows":
        return f".cp{number}-{platform.tag}.pyd"
    if platform.os == "macos":
        return f".cpython-{number}-darwin.so"
    # Before 3.11, Python took musl for glibc.
    libc = "musl" if platform.libc == "musl" and python.version >= (3, 11) else "gnu"
    arch, float_abi = {"i686": ("i386", ""), "armv7l": ("arm", "eabihf"), "ppc64le": ("powerpc64le", "")}.get(
        platform.arch, (platform.arch, "")
    )
    return f".cpython-{number}-{arch}-linux-{libc}{float_abi}.so"
