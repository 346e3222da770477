"""The interpreter and the platform that a build is for."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.host.errors import WheelsetError
from wheelset.target import probe

_ARCH_NAMES = {"amd64": "x86_64", "arm64": "aarch64", "win32": "i686", "i386": "i686", "armv8l": "armv7l"}
_32_BIT = {"x86_64": "i686", "aarch64": "armv7l"}


def arch_name(spelling: str) -> str:
    return _ARCH_NAMES.get(spelling.lower(), spelling.lower())


class Platform(NamedTuple):
    os: str
    arch: str
    libc: str = ""
    version: tuple[int, int] = (0, 0)
    """Of the C library on Linux, and the deployment target on macOS."""

    @property
    def archs(self) -> tuple[str, ...]:
        return ("x86_64", "aarch64") if self.arch == "universal2" else (self.arch,)

    @property
    def tag(self) -> str:
        """The tag of a wheel that promises nothing about other machines."""
        if self.os == "windows":
            return {"x86_64": "win_amd64", "aarch64": "win_arm64"}.get(self.arch, "win32")
        if self.os == "macos":
            # No older system runs on Arm, and since macOS 11 installers know only major versions.
            major, minor = max(self.version, (11, 0) if self.arch == "aarch64" else (10, 9))
            return f"macosx_{major}_{minor if major == 10 else 0}_{self.arch.replace('aarch64', 'arm64')}"
        return f"{self.os}_{self.arch}"

    @classmethod
    def from_tag(cls, tag: str) -> Platform | None:
        from wheelset.binary.policy import Policy

        if policy := Policy.parse(tag):
            return cls("linux", policy.arch, policy.libc, policy.version)
        if match := re.fullmatch(r"macosx_(\d+)_(\d+)_(\w+)", tag):
            return cls("macos", arch_name(match[3]), "", (int(match[1]), int(match[2])))
        if match := re.fullmatch(r"win(32)|win_(amd64|arm64)", tag):
            return cls("windows", "i686" if match[1] else arch_name(match[2]))
        return cls("linux", tag[6:], "glibc") if tag.startswith("linux_") else None


class Python(NamedTuple):
    executable: str
    implementation: str
    version: tuple[int, int, int]
    ext_suffix: str
    free_threaded: bool
    include_dirs: list[str]
    site_dirs: list[str]
    scripts_dir: str
    prefix: str
    base_prefix: str
    library: str

    @property
    def tag(self) -> str:
        short = {"cpython": "cp", "pypy": "pp"}.get(self.implementation, self.implementation)
        return f"{short}{self.version[0]}{self.version[1]}"

    @property
    def abi(self) -> str:
        return abi_of_suffix(self.ext_suffix) or "none"

    @property
    def dotted(self) -> str:
        return ".".join(map(str, self.version))

    def stable_abi(self, python_tag: str | None) -> tuple[int, int] | None:
        """The oldest Python of an abi3 build. None too where this interpreter cannot use that ABI."""
        if (
            not python_tag
            or not python_tag.endswith("-abi3")
            or self.implementation != "cpython"
            or self.free_threaded
        ):
            return None
        oldest = (3, int(python_tag[3:-5]))
        return oldest if oldest <= self.version[:2] else None

    def import_library(self, *, stable: bool) -> Path:
        """What extensions link to on Windows."""
        return Path(
            self.base_prefix,
            "libs",
            f"python3{'' if stable else self.version[1]}{'t' * self.free_threaded}.lib",
        )


def abi_of_suffix(filename: str) -> str | None:
    """The ABI tag that an extension module's file name states, if it states one."""
    if match := re.search(r"\.(?:cpython-|cp)(\d+[a-z]*)(?:-[^./]+)?\.(?:so|pyd)$", filename):
        return f"cp{match[1]}"
    if match := re.search(r"\.(pypy\d+-pp\d+|graalpy\d+-\d+-native)-[^./]+\.(?:so|pyd)$", filename):
        return match[1].replace("-", "_")
    return "abi3" if filename.endswith(".abi3.so") else None


def probe_python(executable: str | None, env: Mapping[str, str]) -> tuple[Python, Platform]:
    """Ask an interpreter about itself. None is the one that is running."""
    facts = probe.describe() if executable is None else _ask(executable, env)
    facts["version"] = tuple(facts["version"])
    python = Python(*(facts[name] for name in Python._fields))
    return python, _platform(facts, env)


def _ask(executable: str, env: Mapping[str, str]) -> dict[str, Any]:
    import json

    from wheelset.host import process

    # With -c, the script's folder stays off the module path.
    with open(probe.__file__, encoding="utf-8") as script:
        output = process.capture(
            [executable, "-c", script.read()], env=env, hint="name a working Python 3.8 or newer"
        )
    try:
        return dict(json.loads(output.strip().rpartition("\n")[2]))
    except (ValueError, TypeError):
        raise WheelsetError(
            f"{executable} is not a Python interpreter", "name a Python version or executable"
        ) from None


def _platform(facts: dict[str, Any], env: Mapping[str, str]) -> Platform:
    system, *rest = facts["platform"].split("-")
    if system.startswith("win"):
        return Platform("windows", arch_name(rest[0] if rest else system))
    if system == "macosx":
        return macos_platform(arch_name(facts["machine"]), rest[0], env)
    arch = arch_name(rest[-1])
    arch = arch if facts["is_64bit"] else _32_BIT.get(arch, arch)
    libc, _, version = facts["libc"].partition(" ")
    return Platform(system, arch, libc, _pair(version or "0", "the C library's version"))


def macos_platform(arch: str, default_version: str, env: Mapping[str, str]) -> Platform:
    archs = {arch_name(name) for name in re.findall(r"-arch\s+(\S+)", env.get("ARCHFLAGS", ""))} or {arch}
    if not archs <= {"x86_64", "aarch64", "universal2"}:
        raise WheelsetError(
            f"ARCHFLAGS names {' and '.join(sorted(archs))}", 'use "-arch arm64", "-arch x86_64" or both'
        )
    version = _pair(env.get("MACOSX_DEPLOYMENT_TARGET") or default_version, "MACOSX_DEPLOYMENT_TARGET")
    arch = archs.pop() if len(archs) == 1 else "universal2"
    return Platform("macos", arch, "", max(version, (11, 0)) if arch == "aarch64" else version)


def _pair(version: str, label: str) -> tuple[int, int]:
    match = re.match(r"(\d+)(?:\.(\d+))?", version.strip())
    if not match:
        raise WheelsetError(f'{label} is "{version}", which is not a version', 'use a version such as "12.0"')
    return int(match[1]), int(match[2] or 0)


def executable_name(name: str) -> str:
    return f"{name}.exe" if os.name == "nt" else name


def is_temporary(path: str) -> bool:
    """Whether a path is in an isolated build environment, by the names that pip, build, PDM and uv give them."""
    return re.search(r"build-env-|[/\\]builds-v\d+[/\\]", path) is not None
