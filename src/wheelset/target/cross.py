"""Targets other than this machine."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from wheelset.host.errors import UsageError, WheelsetError
from wheelset.target import Platform, Python, Target
from wheelset.target.python import arch_name, macos_platform

_EXAMPLES = "linux_aarch64, manylinux_2_17_x86_64, musllinux_1_2_x86_64, win_amd64 or macosx_11_0_arm64"
_ARCHS = {
    "linux": ("x86_64", "aarch64", "i686", "armv7l", "ppc64le", "s390x", "riscv64", "loongarch64"),
    "macos": ("x86_64", "aarch64", "universal2"),
    "windows": ("x86_64", "aarch64", "i686"),
}


class Cross(NamedTuple):
    host: Platform
    zig: str | None
    """zig's name for the target, if zig compiles."""
    prefix: str | None
    """Of the GNU cross tools, if those compile."""
    how_to_install: str | None
    """None where the machine's own compiler serves."""
    has_python: bool
    """Whether the Python headers at hand are right for the target."""


def cross_target(host: Target, name: str, python_home: str | None) -> Target:
    platform = _parse(name, host)
    if platform.tag == name == host.platform.tag and platform.os != "macos" and not python_home:
        return host
    # One macOS Python has the headers for both architectures.
    same_abi = platform[:2] == host.platform[:2] or (platform.os == host.platform.os == "macos")
    if (
        same_abi
        and platform.os == "macos"
        and set(platform.archs) >= set(host.platform.archs)
        and not python_home
    ):
        return Target(host.python, platform, host.env)
    python = (
        _installed_at(Path(python_home).absolute(), host.python, platform) if python_home else host.python
    )
    python = python._replace(ext_suffix=_ext_suffix(python, platform))
    return Target(python, platform, host.env, _compilers(platform, host, bool(python_home) or same_abi))


def python_objection(target: Target) -> tuple[str, str] | None:
    """Why code that includes Python.h cannot be compiled for the target, and the remedy."""
    if not target.cross or target.cross.has_python:
        return None
    return (
        f"this Python's headers are for {target.host.tag}, and the target is {target.platform.tag}",
        "set target-python to the folder of a Python installation for the target",
    )


def _parse(name: str, host: Target) -> Platform:
    tag = name.replace("-", "_")
    system, _, arch = tag.partition("_")
    platform = {
        "windows": Platform("windows", arch_name(arch)),
        "macos": Platform("macos", arch_name(arch)),
    }.get(system) or Platform.from_tag(tag)
    if platform is None or platform.arch not in _ARCHS[platform.os]:
        raise UsageError(f'"{name}" is not a target', f"use a platform tag, such as {_EXAMPLES}")
    if platform.os != "macos":
        return platform
    # The target has named the architectures, and a tag has named the version too.
    variables = ["MACOSX_DEPLOYMENT_TARGET"] * (system == "macos")
    version = "11.0" if system == "macos" else "{}.{}".format(*platform.version)
    return macos_platform(platform.arch, version, {key: host.env.get(key, "") for key in variables})


def _compilers(platform: Platform, host: Target, has_python: bool) -> Cross:
    if platform.os == host.platform.os != "linux":
        return Cross(host.platform, None, None, None, has_python)
    named = any(host.env.get(name, "").strip() for name in ("CC", "CXX", "CMAKE_TOOLCHAIN_FILE"))
    zig = None if named else _zig_name(platform)
    prefix = None if zig else _gnu_prefix(platform, host.platform)
    package = f"mingw-w64-{platform.arch}-posix" if platform.os == "windows" else str(prefix)
    on_debian = f" (Debian: `apt install g++-{package.replace('_', '-')}`)" * bool(prefix)
    if platform[:2] == ("windows", "aarch64"):
        on_debian = ", such as llvm-mingw"
    return Cross(host.platform, zig, prefix, f"install a compiler for the target{on_debian}", has_python)


def _zig_name(platform: Platform) -> str | None:
    """zig compiles where it brings what a plain cross compiler lacks: an old C library, or Apple's."""
    version = "{}.{}".format(*platform.version)
    if platform.os == "macos":
        return f"{platform.arch}-macos.{version}"
    if platform.os != "linux" or platform.version == (0, 0):
        return None
    arch = {"i686": "x86", "armv7l": "arm", "ppc64le": "powerpc64le"}.get(platform.arch, platform.arch)
    float_abi = "eabihf" * (arch == "arm")
    return f"{arch}-linux-" + (f"musl{float_abi}" if platform.libc == "musl" else f"gnu{float_abi}.{version}")


def _gnu_prefix(platform: Platform, host: Platform) -> str | None:
    if platform.os == "windows":
        return f"{platform.arch}-w64-mingw32"
    if platform.os != "linux" or platform[:3] == host[:3]:
        return None
    arch = {"armv7l": "arm", "ppc64le": "powerpc64le"}.get(platform.arch, platform.arch)
    return f"{arch}-linux-{'musl' if platform.libc == 'musl' else 'gnu'}{'eabihf' * (arch == 'arm')}"


def _installed_at(home: Path, host: Python, platform: Platform) -> Python:
    """The target's Python cannot be run, so it is read. Ours still runs the build's scripts."""
    levels = [*sorted(home.glob("include/python3*/patchlevel.h")), *home.glob("[Ii]nclude/patchlevel.h")]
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
    if (home / "libs").is_dir() != (platform.os == "windows"):
        state = (
            "has no libs folder, as one for Windows would" if platform.os == "windows" else "is for Windows"
        )
        raise WheelsetError(
            f"target-python is {home}, which {state}", f"name a Python installation for {platform.tag}"
        )
    # Windows' installer puts the free-threaded libraries beside the usual ones.
    free_threaded = levels[0].parent.name.endswith("t") or (
        any(home.glob("libs/python3*t.lib")) and not (home / f"libs/python3{version[2]}.lib").exists()
    )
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
