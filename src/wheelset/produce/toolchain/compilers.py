"""The compilers of a build, their launcher, and the environment in which they run."""

from __future__ import annotations

import os
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wheelset.host import process, terminal
from wheelset.host.errors import WheelsetError
from wheelset.host.languages import CUDA, Language
from wheelset.host.launchers import CACHES, DISTRIBUTORS, launcher_name
from wheelset.produce.build_dir import BuildDir
from wheelset.produce.toolchain import zig
from wheelset.produce.toolchain.caches import cache_variables, wrapped
from wheelset.produce.toolchain.identity import (
    LIBRARY_VARIABLES,
    SEARCH_VARIABLES,
    STEERING_VARIABLES,
    describe_compiler,
    toolchain_identity,
)
from wheelset.produce.toolchain.show_includes import learn_prefix
from wheelset.resolve.plan import Plan
from wheelset.target import Target
from wheelset.target.msvc import developer_environment, takes_msvc_flags
from wheelset.target.toolkits import split_launcher
from wheelset.wheel.build_record import short_hash

if TYPE_CHECKING:
    from wheelset.produce.toolchain.objects import ObjectStore

_COMPILER_VARIABLES = ("CC", "CXX", "CUDACXX", "CUDAHOSTCXX")
_POSIX_NAMES = {"CC": "cc", "CXX": "c++"}
_GNU_NAMES = {"CC": "gcc", "CXX": "g++"}
_HOW_TO_INSTALL = {
    "linux": "install gcc and g++ (Debian: `apt install build-essential`)",
    "macos": "run `xcode-select --install`",
    "windows": "install Visual Studio's C++ build tools, or MinGW",
}


class Incompatibility(NamedTuple):
    reason: str
    remedy: str


class PrefixMap(NamedTuple):
    """A folder to keep out of binaries, and what stands there instead."""

    folder: Path
    replacement: str


class _StatedCompiler(NamedTuple):
    """The value of a variable such as CC, taken apart."""

    launcher: list[str]
    command: list[str]


class Toolchain:
    """Each property is worked out on first use."""

    def __init__(self, plan: Plan, target: Target, build_dir: BuildDir) -> None:
        self._plan = plan
        self._target = target
        self._build_dir = build_dir
        self._launchers: dict[tuple[Language, Path], list[str]] = {}
        self._identities: dict[frozenset[str], dict[str, str]] = {}
        self._include_prefixes: dict[tuple[str, ...], str] = {}

    @cached_property
    def _stated(self) -> dict[str, _StatedCompiler]:
        stated = {}
        for variable in _COMPILER_VARIABLES:
            value = self._target.env.get(variable, "")
            if value.strip():
                launcher, command = split_launcher(_split_command(value, variable))
                stated[variable] = _StatedCompiler(launcher, command)
        return stated

    def stated(self, *variables: str) -> list[str] | None:
        """The compiler, without its launcher, from the first of these variables that is set."""
        for variable in variables:
            if variable in self._stated:
                return self._stated[variable].command
        return None

    def flags(self, variable: str) -> list[str]:
        """The words of a variable such as CFLAGS."""
        return process.split(self._target.env.get(variable, ""), variable)

    @cached_property
    def launcher(self) -> list[str]:
        """The command that runs the compilers, such as ccache. It is empty if there is none."""
        if self.objects:
            return [self.objects.program]
        return self._chosen_launcher()

    @cached_property
    def objects(self) -> ObjectStore | None:
        """The store in the folder that the setting `objects` names."""
        if not self._plan.settings.objects:
            return None
        from wheelset.produce.toolchain.objects import object_store

        folder = self._plan.root / os.path.expanduser(self._plan.settings.objects)
        return object_store(folder, self._chosen_launcher(), self._build_dir.scratch, self._target.env)

    def _chosen_launcher(self) -> list[str]:
        chosen = self._plan.settings.launcher
        if chosen is None:
            return self._default_launcher()
        if chosen.lower() == "none":
            return []
        program, *arguments = _split_command(chosen, "launcher")
        path = process.which(program, self._target.env)
        if not path:
            raise WheelsetError(
                f"the compiler launcher {program} is not installed", "install it, or pass -C launcher=none"
            )
        return [os.path.abspath(path), *arguments]

    def _default_launcher(self) -> list[str]:
        for compiler in self._stated.values():
            if compiler.launcher:
                return compiler.launcher
        for name in CACHES:
            if path := process.which(name, self._target.env):
                return [path]
        return []

    def launcher_for(self, language: Language, cwd: Path) -> list[str]:
        """The launcher for a compiler that runs in `cwd`."""
        if language.toolkit and launcher_name(self.launcher) in DISTRIBUTORS:
            return []
        if (language, cwd) not in self._launchers:
            self._launchers[language, cwd] = wrapped(
                self.launcher, cwd, self._build_dir, for_nvcc=language == CUDA
            )
        return self._launchers[language, cwd]

    @property
    def is_zig(self) -> bool:
        cross = self._target.cross
        return bool(cross and cross.zig)

    @cached_property
    def is_msvc(self) -> bool:
        if self._target.platform.os != "windows":
            return False
        if stated := self.stated("CC", "CXX"):
            return takes_msvc_flags(stated)
        return bool(self._visual_studio_env)

    @cached_property
    def _visual_studio_env(self) -> dict[str, str]:
        if self._target.host.os != "windows":
            return {}
        return developer_environment(self._target)

    def include_prefix(self, compiler: list[str], launcher: list[str]) -> str:
        """What starts the lines of this compiler's /showIncludes."""
        prefix = self._learnt_prefix(compiler)
        if launcher and not prefix.isascii():
            # sccache's server runs the compiler, and has a code page of its own.
            return self._learnt_prefix(launcher + compiler)
        return prefix

    def _learnt_prefix(self, command: list[str]) -> str:
        key = tuple(command)
        if key not in self._include_prefixes:
            folder = self._build_dir.scratch / "show-includes"
            self._include_prefixes[key] = learn_prefix(command, folder, self.env)
        return self._include_prefixes[key]

    def compiler(self, variable: str) -> list[str]:
        """The compiler for CC or CXX, which must be installed."""
        command = self.stated(variable) or self.default(variable)
        if not process.which(command[0], self.env):
            raise WheelsetError(
                f"the compiler {command[0]} is not installed",
                f"{self._how_to_install()}, or set {variable} to a compiler that is installed",
            )
        return command

    def identity(self, *compilers: str) -> dict[str, str]:
        """What these names and the programs that they call stand for now."""
        key = frozenset(compilers)
        if key not in self._identities:
            self._identities[key] = toolchain_identity(key, self.env)
        return self._identities[key]

    def _how_to_install(self) -> str:
        cross = self._target.cross
        if cross and cross.how_to_install:
            return cross.how_to_install
        return _HOW_TO_INSTALL.get(self._target.host.os, "install one")

    def default(self, variable: str) -> list[str]:
        """The compiler to use where CC or CXX is not set."""
        if self.is_zig:
            return [self.zig_program(_POSIX_NAMES[variable])]
        if self.is_msvc:
            return self.stated("CC", "CXX") or ["cl"]
        cross = self._target.cross
        if cross and cross.prefix:
            return [f"{cross.prefix}-{_GNU_NAMES[variable]}"]
        if self._target.platform.os == "windows":
            return [_GNU_NAMES[variable]]
        return [_POSIX_NAMES[variable]]

    def zig_program(self, name: str) -> str:
        return zig.write_script(self._target, name, self._build_dir).as_posix()

    @property
    def platform_flags(self) -> list[str]:
        """The flags that GCC and Clang need on the target."""
        platform = self._target.platform
        if platform.os == "windows" and platform.arch != "i686":
            # Older Pythons define this only under MSVC, and without it Py_ssize_t has 32 bits.
            return ["-DMS_WIN64="]
        return []

    @property
    def torch_incompatibility(self) -> Incompatibility | None:
        """Why this compiler's C++ objects cannot be handed to torch, if they cannot."""
        alternative = "or use torch's stable ABI (torch-stable), which passes only C types"
        if self.is_zig:
            return Incompatibility(
                f"target={self._plan.settings.target} compiles with zig, "
                "whose C++ library is a private libc++ and not the one that torch uses",
                f"build on the oldest system that you support, such as in a manylinux container, {alternative}",
            )
        if self._target.platform.os == "windows" and not self.is_msvc:
            return Incompatibility(
                "MinGW's C++ ABI is not that of MSVC, with which torch is built",
                f"build with MSVC, {alternative}",
            )
        return None

    @cached_property
    def env(self) -> dict[str, str]:
        """The environment of the build tools. Its compiler variables hold no launcher."""
        env = dict(self._target.env)
        if self.is_msvc:
            terminal.use_utf8_console()
            env |= self._visual_studio_env
            # English, where its language pack is installed: some of cl's messages are read, and caches replay them.
            env["VSLANG"] = "1033"
            # Within Visual Studio, this sends cl's output past Ninja.
            env.pop("VS_UNICODE_OUTPUT", None)
            # CMake would prefer a gcc that happens to be on PATH.
            for variable in ("CC", "CXX"):
                env[variable] = process.join(self.default(variable))
        for variable, compiler in self._stated.items():
            env[variable] = _join_command(compiler.command)
        env.pop("DESTDIR", None)
        if self._plan.gpu_archs and not env.get("TORCH_CUDA_ARCH_LIST", "").strip():
            # For torch's CMake files, and for commands.
            env["TORCH_CUDA_ARCH_LIST"] = ";".join(self._plan.gpu_archs)
        env = cache_variables(self._plan.root, env) | env
        platform = self._target.platform
        if platform.os == "macos":
            env["MACOSX_DEPLOYMENT_TARGET"] = ".".join(map(str, platform.version))
        if self.objects:
            return self.objects.environment(env, self._portable_identity(env))
        return env

    def _portable_identity(self, env: dict[str, str]) -> str:
        """The platforms, the compilers behind any wrappers, and the variables that steer them, but not their paths."""
        compilers = [self.stated(variable) or [name] for variable, name in _POSIX_NAMES.items()]
        facts = [self._target.host.tag, self._target.platform.tag]
        facts += [describe_compiler(name, env) or "" for name in ("as", *(words[0] for words in compilers))]
        # What the searches find is in the preprocessed source, and the linker is not cached.
        unseen = set(STEERING_VARIABLES).difference(SEARCH_VARIABLES, LIBRARY_VARIABLES)
        facts += [env.get(name, "") for name in sorted(unseen)]
        return short_hash(facts)

    @cached_property
    def prefix_maps(self) -> list[PrefixMap]:
        """The arguments of -ffile-prefix-map. The last one that matches wins."""
        settings = self._plan.settings
        if settings.build_type == "Debug" or settings.debug_files:
            # A debugger needs the real paths.
            return []
        if self._is_before_gcc_8():
            # It does not know the flag.
            return []
        maps = [PrefixMap(self._plan.root, ".")]
        build_root = self._build_dir.root
        if not build_root.is_relative_to(self._plan.root):
            maps.append(PrefixMap(build_root, f"./build/wheelset/{build_root.name}"))
        return maps

    def _is_before_gcc_8(self) -> bool:
        if self.is_msvc or self.is_zig:
            return False
        compiler = self.stated("CC", "CXX") or self.default("CC")
        # GCC says "(Debian 12.2.0-14) 12.2.0". Clang names itself first.
        description = describe_compiler(compiler[0], self.env) or ""
        return re.match(r"\(.*\) [1-7]\.", description) is not None


def _split_command(value: str, label: str) -> list[str]:
    """The words of a command. An existing file's path is one word, even if it has spaces."""
    if os.path.isfile(value):
        return [value]
    return process.split(value, label)


def _join_command(words: list[str]) -> str:
    """The reverse of `_split_command`."""
    if len(words) == 1:
        return words[0]
    return process.join(words)
