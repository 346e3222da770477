"""Reading the command lines by which a script drives CMake."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from wheelset.commands.init.setuppy.command_lines import program_name

_BUILD_TOOLS = ("make", "gmake", "ninja", "nmake", "mingw32-make")
_OTHER_MODES = ("-E", "-P", "--version", "--help", "--build", "--install", "--system-information")
_JOINED = re.compile(r"(-[DSBGATCUj])(.+)|(--[\w-]+)=(.*)", re.DOTALL)
_TAKES_VALUE = (
    "-D", "-S", "-B", "-G", "-A", "-T", "-C", "-U", "--preset", "--toolchain", "--install-prefix",
    "--build", "--install", "--config", "--prefix", "--component",
)  # fmt: skip


@dataclass
class Configure:
    source_dir: str
    build_dir: str
    defines: dict[str, str] = field(default_factory=dict)
    preset: str = ""
    args: list[str] = field(default_factory=list)
    """The rest, apart from the choice of a generator."""


@dataclass
class BuildStep:
    build_dir: str
    targets: list[str] = field(default_factory=list)
    installs: bool = False
    builds: bool = True
    prefix: str = ""
    component: str = ""


def parse_configure(argv: list[str], cwd: str) -> Configure | None:
    if not _is_cmake(argv) or len(argv) == 1 or any(word in _OTHER_MODES for word in argv):
        return None
    found = Configure(cwd, cwd)
    for option, value in _options(argv[1:]):
        if option in ("-S", ""):
            found.source_dir = _absolute(cwd, value)
        elif option == "-B":
            found.build_dir = _absolute(cwd, value)
        elif option == "-D":
            name, _, text = value.partition("=")
            found.defines[name.partition(":")[0].strip()] = text
        elif option == "--install-prefix":
            found.defines["CMAKE_INSTALL_PREFIX"] = value
        elif option == "--preset":
            found.preset = value
        elif option not in ("-G", "-A", "-T"):
            found.args += [word for word in (option, value) if word]
    return found


def parse_build(argv: list[str], cwd: str, build_dirs: Collection[str]) -> BuildStep | None:
    """A build or an install in one of these build dirs, through CMake or through the generator's own tool."""
    if _is_cmake(argv) and ("--build" in argv or "--install" in argv):
        step = _through_cmake(argv, cwd)
    elif program_name(argv[0]) in _BUILD_TOOLS:
        step = _through_tool(argv, cwd)
    else:
        return None
    if step.build_dir not in build_dirs:
        return None
    if any(target.lower() in ("install", "install/strip") for target in step.targets):
        step.installs = True
        step.targets = []
    step.targets = [target for target in step.targets if target not in ("all", "ALL_BUILD")]
    return step


def _through_cmake(argv: list[str], cwd: str) -> BuildStep:
    step = BuildStep(cwd)
    lists_targets = False
    for option, value in _options(argv[1:]):
        if option == "--":
            lists_targets = True
        elif option in ("--target", "-t"):
            lists_targets = True
            step.targets += value.split()
        elif not option and lists_targets and _is_target(value):
            step.targets.append(value)
        elif option == "--build":
            step.build_dir = _absolute(cwd, value)
        elif option == "--install":
            step = BuildStep(_absolute(cwd, value), installs=True, builds=False)
        elif option == "--prefix":
            step.prefix = _absolute(cwd, value)
        elif option == "--component":
            step.component = value
    return step


def _through_tool(argv: list[str], cwd: str) -> BuildStep:
    step = BuildStep(cwd)
    for option, value in _options(argv[1:]):
        if option == "-C":
            step.build_dir = _absolute(cwd, value)
        elif not option and _is_target(value):
            step.targets.append(value)
    return step


def _is_target(word: str) -> bool:
    """As opposed to the number after -j, a variable of make, or a switch of MSBuild."""
    return not word.isdigit() and "=" not in word and not word.startswith("/")


def _is_cmake(argv: list[str]) -> bool:
    return program_name(argv[0]) in ("cmake", "cmake3")


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value. A word that stands alone has no option."""
    remaining = iter(words)
    for word in remaining:
        if word in _TAKES_VALUE:
            yield word, next(remaining, "")
        elif match := _JOINED.fullmatch(word):
            yield match[1] or match[3], (match[2] or match[4]).strip()
        elif word.startswith("-"):
            yield word, ""
        elif word:
            yield "", word


def _absolute(cwd: str, path: str) -> str:
    return os.path.normpath(os.path.join(cwd, path))
