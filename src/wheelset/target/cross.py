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

# Where a compiler's or Python's name for an architecture differs from the platform tag's.
_GNU_ARCHS = {"armv7l": "arm", "ppc64le": "powerpc64le"}
_ZIG_ARCHS = {**_GNU_ARCHS, "i686": "x86"}


class Cross(NamedTuple):
    """How to compile for a target other than this machine."""

    host: Platform
    zig: str | None
    """zig's name for the target, if zig compiles."""
    prefix: str | None
    """The prefix of the GNU cross tools, if those compile."""
    how_to_install: str | None
    """None where the machine's own compiler can compile for the target."""
    has_python: bool
    """Whether the Python headers at hand are right for the target."""


def cross_target(host: Target, name: str, python_home: str | None) -> Target:
    """The target that the settings `target` and `target-python` name."""
    platform = _parse_target(name, host)
    # One macOS Python has the headers for both architectures.
    mac_to_mac = platform.os == host.platform.os == "macos"
    if python_home:
        python = _read_python(Path(python_home).absolute(), host.python, platform)
    elif libraries := _import_libraries(host, platform):
        # On Windows the headers are the same for every architecture.
        python = host.python._replace(base_prefix=os.fspath(libraries.parent), library="")
        python_home = python.base_prefix
    elif mac_to_mac and set(platform.archs) >= set(host.platform.archs):
        return Target(host.python, platform, host.env)
    elif platform.os != "macos" and platform.tag == name == host.platform.tag:
        return host
    else:
        python = host.python
    python = python._replace(ext_suffix=ext_suffix_for(python, platform))
    has_python = bool(python_home) or mac_to_mac or _same_os_and_arch(platform, host.platform)
    return Target(python, platform, host.env, _choose_compilers(platform, host, has_python))


def implied_target(host: Target) -> str | None:
    """The target that variables name, as cibuildwheel and conda set them for setuptools. None is this machine."""
    platform = host.platform
    if platform.os == "windows":
        match = re.search(r"-(win_amd64|win_arm64|win32)\.pyd$", host.env.get("SETUPTOOLS_EXT_SUFFIX", ""))
        if match and match[1] != platform.tag:
            return match[1]
    # ARCHFLAGS is part of the platform already.
    if platform.os == "macos" and "-arch" not in host.env.get("ARCHFLAGS", ""):
        match = re.fullmatch(
            r"macosx-[\d.]+-(x86_64|arm64|universal2)", host.env.get("_PYTHON_HOST_PLATFORM", "")
        )
        if match and arch_name(match[1]) != platform.arch:
            version = _dotted_version(macos_platform(arch_name(match[1]), match[0].split("-")[1], host.env))
            return f"macosx_{version.replace('.', '_')}_{match[1]}"
    return None


def _import_libraries(host: Target, platform: Platform) -> Path | None:
    """The `libs` folder of the target's Python, which cibuildwheel names in a configuration file for setuptools."""
    file = host.env.get("DIST_EXTRA_CONFIG")
    if not file or platform.os != "windows" or implied_target(host) != platform.tag:
        return None
    # Imported here, since it would add to the time of every `get_requires` hook.
    import configparser

    config = configparser.ConfigParser(interpolation=None)
    try:
        # Like setuptools, it reads the locale's encoding.
        config.read(file)
    except (configparser.Error, UnicodeError) as error:
        raise WheelsetError(
            f"cannot read {file}, which DIST_EXTRA_CONFIG names: {error}", "correct it, or set target-python"
        ) from None
    for folder in map(Path, config.get("build_ext", "library_dirs", fallback="").split(os.pathsep)):
        if folder.name == "libs" and any(folder.glob("python3*.lib")):
            return folder.absolute()
    return None


def python_objection(target: Target) -> tuple[str, str] | None:
    """Why code that includes Python.h cannot be compiled for the target, and the remedy."""
    if not target.cross or target.cross.has_python:
        return None
    return (
        f"this Python's headers are for {target.host.tag}, and the target is {target.platform.tag}",
        "set target-python to the folder of a Python installation for the target",
    )


def _same_os_and_arch(platform: Platform, other: Platform) -> bool:
    return platform.os == other.os and platform.arch == other.arch


def _parse_target(name: str, host: Target) -> Platform:
    """A target is a platform tag, or `windows_ARCH` or `macos_ARCH`."""
    tag = name.replace("-", "_")
    system, _, arch = tag.partition("_")
    platform = Platform.from_tag(tag)
    if system in ("windows", "macos"):
        platform = Platform(system, arch_name(arch))
    if platform is None or platform.arch not in _ARCHS[platform.os]:
        raise UsageError(f'"{name}" is not a target', f"use a platform tag, such as {_EXAMPLES}")
    if platform.os != "macos":
        return platform
    # The target overrides ARCHFLAGS, and a full tag overrides MACOSX_DEPLOYMENT_TARGET too.
    if system == "macos":
        env = {"MACOSX_DEPLOYMENT_TARGET": host.env.get("MACOSX_DEPLOYMENT_TARGET", "")}
        return macos_platform(platform.arch, "11.0", env)
    return macos_platform(platform.arch, _dotted_version(platform), {})


def _dotted_version(platform: Platform) -> str:
    major, minor = platform.version
    return f"{major}.{minor}"


def _choose_compilers(platform: Platform, host: Target, has_python: bool) -> Cross:
    if platform.os == host.platform.os and platform.os != "linux":
        return Cross(host.platform, zig=None, prefix=None, how_to_install=None, has_python=has_python)
    user_chose = any(host.env.get(name, "").strip() for name in ("CC", "CXX", "CMAKE_TOOLCHAIN_FILE"))
    zig = None
    prefix = None
    if not user_chose:
        zig = _zig_name(platform)
    if not zig:
        prefix = _gnu_prefix(platform, host.platform)
    return Cross(host.platform, zig, prefix, _install_hint(platform, prefix), has_python)


def _install_hint(platform: Platform, prefix: str | None) -> str:
    hint = "install a compiler for the target"
    if platform.os == "windows" and platform.arch == "aarch64":
        return f"{hint}, such as llvm-mingw"
    if not prefix:
        return hint
    package = f"g++-{prefix}"
    if platform.os == "windows":
        package = f"g++-mingw-w64-{platform.arch}-posix"
    return f"{hint} (Debian: `apt install {package.replace('_', '-')}`)"


def _zig_name(platform: Platform) -> str | None:
    """zig compiles where it brings what a plain cross compiler lacks: an old C library, or Apple's."""
    if platform.os == "macos":
        return f"{platform.arch}-macos.{_dotted_version(platform)}"
    if platform.os != "linux" or platform.version == (0, 0):
        return None
    triple = _linux_triple(platform.arch, platform.libc, _ZIG_ARCHS)
    if platform.libc == "musl":
        return triple
    return f"{triple}.{_dotted_version(platform)}"


def _gnu_prefix(platform: Platform, host: Platform) -> str | None:
    if platform.os == "windows":
        return f"{platform.arch}-w64-mingw32"
    if platform.os != "linux":
        return None
    if _same_os_and_arch(platform, host) and platform.libc == host.libc:
        return None
    return _linux_triple(platform.arch, platform.libc, _GNU_ARCHS)


def _linux_triple(arch: str, libc: str, arch_names: dict[str, str]) -> str:
    """Such as `aarch64-linux-gnu` or `arm-linux-musleabihf`."""
    abi = "musl" if libc == "musl" else "gnu"
    if arch == "armv7l":
        abi += "eabihf"
    return f"{arch_names.get(arch, arch)}-linux-{abi}"


def _read_python(prefix: Path, host: Python, platform: Platform) -> Python:
    """The target's Python cannot be run, so its files are read. Ours still runs the build's scripts."""
    headers = [*sorted(prefix.glob("include/python3*/patchlevel.h")), *prefix.glob("[Ii]nclude/patchlevel.h")]
    match = None
    if headers:
        match = re.search(r'define PY_VERSION\s+"(\d+)\.(\d+)\.(\d+)', headers[0].read_text(errors="replace"))
    if match is None:
        raise WheelsetError(
            f"target-python is {prefix}, which has no Python headers",
            "name the installation's prefix, the folder that holds include",
        )
    _check_system(prefix, platform)
    major, minor, micro = map(int, match.groups())
    include_dir = headers[0].parent
    return host._replace(
        implementation="cpython",
        version=(major, minor, micro),
        free_threaded=_is_free_threaded(prefix, include_dir, minor),
        include_dirs=[os.fspath(include_dir)],
        base_prefix=os.fspath(prefix),
        library="",
    )


def _check_system(prefix: Path, platform: Platform) -> None:
    is_for_windows = (prefix / "libs").is_dir()
    hint = f"name a Python installation for {platform.tag}"
    if is_for_windows and platform.os != "windows":
        raise WheelsetError(f"target-python is {prefix}, which is for Windows", hint)
    if not is_for_windows and platform.os == "windows":
        raise WheelsetError(
            f"target-python is {prefix}, which has no libs folder, as one for Windows would", hint
        )


def _is_free_threaded(prefix: Path, include_dir: Path, minor: int) -> bool:
    if include_dir.name.endswith("t"):
        return True
    # Windows' installer puts the free-threaded libraries beside the usual ones.
    has_usual_library = (prefix / f"libs/python3{minor}.lib").exists()
    return not has_usual_library and any(prefix.glob("libs/python3*t.lib"))


def ext_suffix_for(python: Python, platform: Platform) -> str:
    abi = f"cp3{python.version[1]}"
    if python.free_threaded:
        abi += "t"
    if python.version < (3, 11):
        # These versions take musl for glibc.
        platform = platform._replace(libc="glibc")
    return platform.suffix_for(abi)
