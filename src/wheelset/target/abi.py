"""Python's ABIs: what tags and the names of modules say about them, and which interpreters load which."""

from __future__ import annotations

import re
from typing import NamedTuple

ABI3 = "abi3"
ABI3T = "abi3t"
"""The stable ABI of free-threaded Pythons (PEP 803). Those with a GIL load its modules too."""
STABLE_ABIS = (ABI3, ABI3T)
FIRST_ABI3T = (3, 15)
"""The release that also brought `PyModExport_` (PEP 793), and platforms in the suffixes of stable ABIs."""

_FILE_TYPE = r"\.(?:so|pyd)$"
_PLATFORM = r"(?:-(?P<platform>[^./]+))?"
# Each kind of suffix, and how a tag spells its ABI.
_SUFFIXES = {
    rf"\.(?:cpython-|cp)(?P<abi>\d+[a-z]*){_PLATFORM}{_FILE_TYPE}": "cp{}",
    rf"\.(?P<abi>abi3t?){_PLATFORM}{_FILE_TYPE}": "{}",
    rf"\.(?P<abi>pypy\d+-pp\d+|graalpy\d+-\d+-native)-(?P<platform>[^./]+){_FILE_TYPE}": "{}",
}
# The processors that Linux's suffixes spell in another way than its tags.
_LINUX_ARCHS = {"armv7l": "arm", "ppc64le": "powerpc64le", "i686": "i386"}


class StableAbi(NamedTuple):
    """What a tag such as cp310-abi3 or cp315-abi3.abi3t promises."""

    oldest: tuple[int, int]
    tags: tuple[str, ...]

    @classmethod
    def parse(cls, python_tag: str) -> StableAbi | None:
        match = re.fullmatch(r"cp3(\d+)-(abi3|abi3t|abi3\.abi3t)", python_tag)
        if match is None:
            return None
        return cls((3, int(match[1])), tuple(match[2].split(".")))

    @property
    def python_tag(self) -> str:
        return f"cp3{self.oldest[1]}"

    @property
    def abi_tag(self) -> str:
        return ".".join(self.tags)

    @property
    def name(self) -> str:
        """The ABI to compile for. A module for abi3t serves abi3 too."""
        return ABI3T if ABI3T in self.tags else ABI3

    @property
    def hex_version(self) -> str:
        """The value of Py_LIMITED_API and Py_TARGET_ABI3T."""
        return f"0x03{self.oldest[1]:02X}0000"

    def suffix(self, system: str) -> str:
        """Without a platform in it, since Pythons before 3.15 would not import that."""
        if system == "windows":
            return ".pyd"
        return f".{self.name}.so"


class Interpreter(NamedTuple):
    """As much of a Python as decides which modules it loads."""

    abi: str
    """Its own, such as cp313t. Where a tag names a stable ABI, that: no module for one version serves all."""
    version: tuple[int, int] | None
    """None if it is not CPython, or if the tag does not say."""
    free_threaded: bool


class BuiltFor(NamedTuple):
    """The ABI that a binary's name states, or the DLL of Python that it links to."""

    abi: str
    since: tuple[int, int] = (3, 0)
    """The first release that knows this name."""
    since_with_gil: tuple[int, int] = (3, 0)

    def is_too_new_for(self, interpreter: Interpreter) -> bool:
        first = self.since
        if not interpreter.free_threaded:
            first = max(first, self.since_with_gil)
        return interpreter.version is not None and interpreter.version < first

    def loads_in(self, interpreter: Interpreter) -> bool:
        if self.abi not in STABLE_ABIS:
            return _without_pymalloc(self.abi) == _without_pymalloc(interpreter.abi)
        # 3.13t and 3.14t find a module for abi3 by its name, and then crash.
        if self.abi == ABI3 and interpreter.free_threaded:
            return False
        return not self.is_too_new_for(interpreter)


class Suffix(NamedTuple):
    """The end of a module's file name, if that states an ABI."""

    text: str
    abi: str
    platform: str | None

    @classmethod
    def of(cls, filename: str) -> Suffix | None:
        for pattern, spelling in _SUFFIXES.items():
            if match := re.search(pattern, filename):
                abi = spelling.format(match["abi"].replace("-", "_"))
                return cls(match[0], abi, match["platform"])
        return None

    @property
    def built_for(self) -> BuiltFor:
        if self.abi == ABI3T or (self.abi == ABI3 and self.platform):
            return BuiltFor(self.abi, FIRST_ABI3T)
        return BuiltFor(self.abi)


def built_for_dll(name: str) -> BuiltFor | None:
    """What a link to one of CPython's DLLs binds a binary to. None for any other library."""
    match = re.fullmatch(r"python3(\d*)(t?)(_d)?\.dll", name.lower())
    if match is None:
        return None
    minor, threading, debug = match.groups()
    if minor:
        return BuiltFor(f"cp3{minor}{threading}" + ("d" if debug else ""))
    if threading:
        # Every free-threaded Python has this DLL.
        return BuiltFor(ABI3T, since_with_gil=FIRST_ABI3T)
    return BuiltFor(ABI3)


def interpreters_of(python_tag: str, abi_tag: str) -> list[Interpreter]:
    """The Pythons that a wheel's tag lets in. The oldest stands for all those of a stable ABI."""
    pythons = python_tag.split(".")
    # A tag that names no ABI claims the usual one of each of its Pythons.
    abis = pythons if abi_tag == "none" else abi_tag.split(".")
    oldest = min(filter(None, map(cpython_version, pythons)), default=None)
    found = []
    for abi in abis:
        if abi in STABLE_ABIS:
            found.append(Interpreter(abi, oldest, free_threaded=abi == ABI3T))
        else:
            is_free_threaded = re.fullmatch(r"cp\d+d?td?", abi) is not None
            found.append(Interpreter(abi, cpython_version(abi), is_free_threaded))
    return found


def cpython_version(tag: str) -> tuple[int, int] | None:
    """That of a tag such as cp312, cp313t or cp37m."""
    match = re.fullmatch(r"cp(\d)(\d{1,4})[a-z]*", tag)
    if match is None:
        return None
    return int(match[1]), int(match[2])


def linux_suffix(abi: str, arch: str, libc: str) -> str:
    library = "musl" if libc == "musl" else "gnu"
    if arch == "armv7l":
        library += "eabihf"
    return posix_suffix(abi, f"{_LINUX_ARCHS.get(arch, arch)}-linux-{library}")


def posix_suffix(abi: str, platform: str) -> str:
    if abi in STABLE_ABIS:
        return f".{abi}-{platform}.so"
    return f".cpython-{abi.removeprefix('cp')}-{platform}.so"


def _without_pymalloc(abi: str) -> str:
    """Until 3.7 a tag had an m for it, which the names of files on Windows lack."""
    return abi.removesuffix("m")
