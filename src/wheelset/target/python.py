"""The interpreter and the platform that a build is for."""

from __future__ import annotations

import filecmp
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from wheelset.host.errors import WheelsetError
from wheelset.host.utf8 import python_options
from wheelset.target import probe
from wheelset.target.abi import ABI3, ABI3T, Interpreter, StableAbi, Suffix, linux_suffix, posix_suffix

_ARCH_NAMES = {"amd64": "x86_64", "arm64": "aarch64", "win32": "i686", "i386": "i686", "armv8l": "armv7l"}
_32_BIT = {"x86_64": "i686", "aarch64": "armv7l"}


def arch_name(spelling: str) -> str:
    return _ARCH_NAMES.get(spelling.lower(), spelling.lower())


class Platform(NamedTuple):
    """An operating system and an architecture."""

    os: str
    arch: str
    libc: str = ""
    version: tuple[int, int] = (0, 0)
    """Of the C library on Linux, and the deployment target on macOS."""

    @property
    def archs(self) -> tuple[str, ...]:
        if self.arch == "universal2":
            return ("x86_64", "aarch64")
        return (self.arch,)

    @property
    def tag(self) -> str:
        """The tag of a wheel that promises nothing about other machines."""
        if self.os == "windows":
            return {"x86_64": "win_amd64", "aarch64": "win_arm64"}.get(self.arch, "win32")
        if self.os == "macos":
            return self._macos_tag()
        return f"{self.os}_{self.arch}"

    def _macos_tag(self) -> str:
        major, minor = max(self.version, (10, 9))
        if self.arch == "aarch64":
            # No older macOS runs on Arm.
            major = max(major, 11)
        if major >= 11:
            # Since macOS 11, installers know only major versions.
            minor = 0
        arch = self.arch.replace("aarch64", "arm64")
        return f"macosx_{major}_{minor}_{arch}"

    def suffix_for(self, abi: str) -> str:
        """The suffix of a module that states an ABI of CPython, and this platform."""
        if self.os == "windows":
            return f".{abi}-{self.tag}.pyd"
        if self.os == "macos":
            return posix_suffix(abi, "darwin")
        return linux_suffix(abi, self.arch, self.libc)

    @classmethod
    def from_tag(cls, tag: str) -> Platform | None:
        # Imported here, since it would add a third to the time of every `get_requires` hook.
        from wheelset.binary.policy import Policy

        if policy := Policy.parse(tag):
            return cls("linux", policy.arch, policy.libc, policy.version)
        if match := re.fullmatch(r"macosx_(\d+)_(\d+)_(\w+)", tag):
            return cls("macos", arch_name(match[3]), "", (int(match[1]), int(match[2])))
        if tag in ("win32", "win_amd64", "win_arm64"):
            return cls("windows", arch_name(tag.removeprefix("win_")))
        if tag.startswith("linux_"):
            return cls("linux", tag.removeprefix("linux_"), "glibc")
        return None


class Python(NamedTuple):
    """An interpreter, and where its files are."""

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

    @property
    def interpreter(self) -> Interpreter:
        version = self.version[:2] if self.implementation == "cpython" else None
        return Interpreter(self.abi, version, self.free_threaded)

    def installs(self, python_tag: str, abi_tag: str) -> bool:
        """Whether installers give it a wheel with these tags, each of which may be several joined by dots."""
        abis = abi_tag.split(".")
        stable_abi = ABI3T if self.free_threaded else ABI3
        for tag in python_tag.split("."):
            if tag == self.tag and (self.abi in abis or "none" in abis):
                return True
            match = re.fullmatch(r"(py|cp)3(\d{0,4})", tag)
            if match is None or int(match[2] or 0) > self.version[1]:
                continue
            if match[1] == "py" and "none" in abis:
                return True
            if match[1] == "cp" and stable_abi in abis and self.implementation == "cpython":
                return True
        return False

    def stable_abi(self, python_tag: str | None) -> StableAbi | None:
        """What `python-tag` asks for. None too where this interpreter could not install the wheel."""
        stable = StableAbi.parse(python_tag or "")
        if stable and self.installs(stable.python_tag, stable.abi_tag):
            return stable
        return None

    def module_suffix(self, stable: StableAbi | None, platform: Platform) -> str:
        """The suffix that a module must have under the wheel's tag."""
        if stable:
            return stable.suffix(platform.os)
        return self.ext_suffix

    def import_library(self, stable: StableAbi | None) -> Path:
        """What extensions link to on Windows."""
        if stable:
            name = "python3t" if stable.name == ABI3T else "python3"
        else:
            name = f"python3{self.version[1]}" + ("t" if self.free_threaded else "")
        return Path(self.base_prefix, "libs", f"{name}.lib")


def abi_of_suffix(filename: str) -> str | None:
    """The ABI tag that an extension module's file name states, if it states one."""
    suffix = Suffix.of(filename)
    return suffix.abi if suffix else None


def probe_python(executable: str | None, env: Mapping[str, str]) -> tuple[Python, Platform]:
    """Ask an interpreter about itself. None is the one that is running."""
    facts = probe.describe() if executable is None else _run_probe(executable, env)
    major, minor, micro = facts["version"]
    python = Python(
        executable=_usual_name(facts["executable"]),
        implementation=facts["implementation"],
        version=(major, minor, micro),
        ext_suffix=facts["ext_suffix"],
        free_threaded=facts["free_threaded"],
        include_dirs=facts["include_dirs"],
        site_dirs=facts["site_dirs"],
        scripts_dir=facts["scripts_dir"],
        prefix=facts["prefix"],
        base_prefix=facts["base_prefix"],
        library=facts["library"],
    )
    return python, _platform_of(facts, env)


def _usual_name(executable: str) -> str:
    """One interpreter has several names in its folder, and a build must not depend on which one started it."""
    for name in ("python", "python3"):
        sibling = os.path.join(os.path.dirname(executable), name)
        # The names are links, or in a virtual environment perhaps copies.
        with suppress(OSError):
            if filecmp.cmp(sibling, executable):
                return sibling
    return executable


def run_script(executable: str, script: str, env: Mapping[str, str], hint: str) -> str:
    """The last line that a script prints. Start-up hooks and imports may have printed others before it."""
    # Imported here to keep subprocess out of the `get_requires` hooks, which rarely get this far.
    from wheelset.host import process

    # With -c, the script's folder stays off the module path.
    output = process.capture([executable, *python_options(), "-c", script], env=env, hint=hint)
    return output.strip().rpartition("\n")[2]


def _run_probe(executable: str, env: Mapping[str, str]) -> probe.InterpreterFacts:
    script = Path(probe.__file__).read_text(encoding="utf-8")
    answer = run_script(executable, script, env, hint="name a working Python 3.8 or newer")
    with suppress(ValueError):
        facts = json.loads(answer)
        if isinstance(facts, dict):
            return cast(probe.InterpreterFacts, facts)
    raise WheelsetError(f"{executable} is not a Python interpreter", "name a Python version or executable")


def _platform_of(facts: probe.InterpreterFacts, env: Mapping[str, str]) -> Platform:
    # Such as "win32", "win-amd64", "macosx-11.0-arm64" or "linux-x86_64".
    words = facts["platform"].split("-")
    system = words[0]
    if system == "macosx":
        return macos_platform(arch_name(facts["machine"]), words[1], env)
    arch = arch_name(words[-1])
    if system.startswith("win"):
        return Platform("windows", arch)
    if not facts["is_64bit"]:
        # A 32-bit Python on a 64-bit kernel reports the kernel's architecture.
        arch = _32_BIT.get(arch, arch)
    libc, _, version = facts["libc"].partition(" ")
    return Platform(system, arch, libc, _major_minor(version or "0", "the C library's version"))


def macos_platform(arch: str, default_version: str, env: Mapping[str, str]) -> Platform:
    """A macOS platform, as ARCHFLAGS and MACOSX_DEPLOYMENT_TARGET change it."""
    named = re.findall(r"-arch\s+(\S+)", env.get("ARCHFLAGS", ""))
    archs = {arch_name(name) for name in named} or {arch}
    if not archs <= {"x86_64", "aarch64", "universal2"}:
        raise WheelsetError(
            f"ARCHFLAGS names {' and '.join(sorted(archs))}, "
            "and only arm64 and x86_64 can be built for macOS",
            'use "-arch arm64", "-arch x86_64" or both',
        )
    version = _major_minor(env.get("MACOSX_DEPLOYMENT_TARGET") or default_version, "MACOSX_DEPLOYMENT_TARGET")
    if len(archs) > 1:
        return Platform("macos", "universal2", "", version)
    arch = archs.pop()
    if arch == "aarch64":
        version = max(version, (11, 0))
    return Platform("macos", arch, "", version)


def _major_minor(version: str, label: str) -> tuple[int, int]:
    match = re.match(r"(\d+)(?:\.(\d+))?", version.strip())
    if not match:
        raise WheelsetError(f'{label} is "{version}", which is not a version', 'use a version such as "12.0"')
    return int(match[1]), int(match[2] or 0)


def executable_name(name: str) -> str:
    if os.name == "nt":
        return f"{name}.exe"
    return name


def is_temporary(path: str) -> bool:
    """Whether a path is in an isolated build environment, by the names that pip, build, PDM and uv give them."""
    return re.search(r"build-env-|[/\\]builds-v\d+[/\\]", path) is not None
