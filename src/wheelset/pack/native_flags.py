"""Flags with which a compiler targets the processor that it runs on, and so no wheel for others should be built."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.produce.build import Build

_VARIABLES = ("CC", "CXX", "CPPFLAGS", "CFLAGS", "CXXFLAGS", "FFLAGS", "FCFLAGS", "CUDAFLAGS", "RUSTFLAGS")
# These also match after nvcc's -Xcompiler, where flags are joined by commas or follow an equals sign.
# -mtune only orders instructions, and -mcpu chooses them only where -march does not.
_ARCH = re.compile(
    r"(?<![\w-])(?:-march=[\w.+-]+|(?:-Q?|/Q)x[Hh]ost\b|-tp[= ]\w+|(?:-C ?)?target-cpu=[\w.-]+)"
)
_CPU = re.compile(r"(?<![\w-])-mcpu=[\w.+-]+")
_NATIVE = re.compile(r"(?:[= ]native|(?:x|-tp[= ])[Hh]ost)\b")
# Projects put their flags in a macro, to print them.
_DEFINE = re.compile(r'(?<!\S)-D(?:\\.|"(?:\\.|[^"\\])*"|\S)*')


class _Compilation(TypedDict, total=False):
    """An entry of compile_commands.json. CMake writes `command`, and the extensions `arguments`."""

    directory: str
    file: str
    output: str
    command: str
    arguments: list[str]


def warn_of_native_flags(build: Build) -> None:
    subjects: dict[str, list[str]] = {}
    for flag, subject in _native_uses(build):
        subjects.setdefault(flag, []).append(subject)
    for flag, names in subjects.items():
        report.warn(
            f"this release is compiled with {flag}, so it may crash on any processor but this machine's:"
            + listing(dict.fromkeys(names), 3),
            "name the oldest processor to run on, as -march=x86-64-v2 does, or turn off the project's option "
            "that adds the flag",
        )


def native_flag(line: str) -> str | None:
    """The flag that makes a command line target this machine. Of several that name a target, the last counts."""
    flags: list[str] = _ARCH.findall(line) or _CPU.findall(line)
    if flags and _NATIVE.search(flags[-1]):
        return flags[-1]
    return None


def _native_uses(build: Build) -> Iterator[tuple[str, str]]:
    """Each flag, with the source or the command that was given it."""
    if build.plan.cmake:
        yield from _in_database(build.build_dir.cmake, build.plan.root)
    if build.plan.config.extensions:
        yield from _in_database(build.build_dir.extensions, build.plan.root)
    for command in build.plan.config.commands:
        env = dict(build.toolchain.env)
        env.update((name, build.expand(text)) for name, text in command.env.items())
        for name in _VARIABLES:
            if flag := native_flag(env.get(name, "")):
                yield flag, f"the commands, through {name}"
        line = " ".join(build.expand(word) for word in command.run)
        if flag := native_flag(line):
            yield flag, f"`{line}`"


def _in_database(folder: Path, root: Path) -> Iterator[tuple[str, str]]:
    path = folder / "compile_commands.json"
    # Visual Studio's and Xcode's generators write none.
    if not path.exists():
        return
    text = path.read_text(encoding="utf-8", errors="surrogateescape")
    # A large project's file has tens of megabytes, and seldom one of the flags.
    if not any(word in text for word in ("=native", " native", '"native', "xHost", "xhost", "-tp")):
        return
    compilations: list[_Compilation] = json.loads(text)
    for compilation in compilations:
        flag = native_flag(_flags_of(compilation))
        if flag and _was_compiled(compilation):
            yield flag, compilation["file"].removeprefix(f"{root}{os.sep}")


def _flags_of(compilation: _Compilation) -> str:
    if "arguments" in compilation:
        return " ".join(word for word in compilation["arguments"] if not word.startswith("-D"))
    return _DEFINE.sub("", compilation["command"])


def _was_compiled(compilation: _Compilation) -> bool:
    """CMake also lists the targets that were not asked for, such as benchmarks."""
    return Path(compilation["directory"], compilation.get("output", "")).exists()
