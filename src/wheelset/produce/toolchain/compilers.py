"""The compilers of a build, their launcher, and the environment in which they run."""

from __future__ import annotations

import os
import re
from functools import cached_property
from pathlib import Path

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.build_dir import BuildDir
from wheelset.produce.toolchain.caches import with_relative_paths
from wheelset.resolve.plan import Plan
from wheelset.target import Target
from wheelset.target.toolkits import split_launcher

_DEFAULTS = {"CC": "cc", "CXX": "c++"}
_HOW_TO_INSTALL = {
    "linux": "install gcc and g++ (Debian: `apt install build-essential`)",
    "macos": "run `xcode-select --install`",
    "windows": "install Visual Studio's C++ build tools, or MinGW",
}


class Toolchain:
    def __init__(self, plan: Plan, target: Target, build_dir: BuildDir) -> None:
        self._plan, self._target, self._build_dir = plan, target, build_dir
        self._wrapped: dict[Path, list[str]] = {}
        self._stated = {
            name: self._words(name)
            for name in ("CC", "CXX", "CUDACXX", "CUDAHOSTCXX")
            if target.env.get(name, "").strip()
        }

    def _words(self, variable: str) -> tuple[list[str], list[str]]:
        value = self._target.env[variable]
        return split_launcher([value] if os.path.isfile(value) else process.split(value, variable))

    def stated(self, variable: str) -> list[str] | None:
        """The compiler that a variable names, without its launcher."""
        return self._stated[variable][1] if variable in self._stated else None

    def flags(self, variable: str) -> list[str]:
        return process.split(self._target.env.get(variable, ""), variable)

    @cached_property
    def launcher(self) -> list[str]:
        env, chosen = self._target.env, self._plan.settings.launcher
        if chosen is None:
            found = ([path] for name in ("ccache", "sccache") if (path := process.which(name, env)))
            return next((launcher for launcher, _ in self._stated.values() if launcher), None) or next(
                found, []
            )
        if chosen.lower() == "none":
            return []
        words = [chosen] if os.path.isfile(chosen) else process.split(chosen, "launcher")
        if not (path := process.which(words[0], env)):
            raise WheelsetError(
                f"the launcher {words[0]} is not installed", "install it, or pass launcher=none"
            )
        return [os.path.abspath(path), *words[1:]]

    def launcher_for(self, language: str, cwd: Path) -> list[str]:
        """`cwd` is where the compiler runs."""
        is_remote = self.launcher and Path(self.launcher[0]).stem in ("distcc", "icecc")
        if is_remote and language in ("cuda", "hip"):
            return []
        if cwd not in self._wrapped:
            self._wrapped[cwd] = with_relative_paths(
                self.launcher, self._plan.root, cwd, self._build_dir.root / "launchers"
            )
        return self._wrapped[cwd]

    @cached_property
    def msvc(self) -> bool:
        if self._target.platform.os != "windows":
            return False
        if stated := self.stated("CC") or self.stated("CXX"):
            return re.fullmatch(r"cl|clang-cl(-\d+)?", Path(stated[0]).stem.lower()) is not None
        return bool(self._visual_studio)

    @cached_property
    def _visual_studio(self) -> dict[str, str]:
        from wheelset.target.msvc import developer_environment

        return developer_environment(self._target) if self._target.host.os == "windows" else {}

    def compiler(self, variable: str) -> list[str]:
        """`variable` is CC or CXX."""
        words = self.stated(variable) or self.default(variable)
        if not process.which(words[0], self.env):
            cross = self._target.cross
            usual = _HOW_TO_INSTALL.get(self._target.host.os, "install one")
            remedy = (cross and cross.how_to_install) or usual
            raise WheelsetError(f"the compiler {words[0]} is not installed", f"{remedy}, or set {variable}")
        return words

    def default(self, variable: str) -> list[str]:
        cross = self._target.cross
        if cross and cross.zig:
            return [self.zig_program(_DEFAULTS[variable])]
        if self.msvc:
            return self.stated("CC") or self.stated("CXX") or ["cl"]
        gnu = {"CC": "gcc", "CXX": "g++"}[variable]
        if cross and cross.prefix:
            return [f"{cross.prefix}-{gnu}"]
        return [gnu if self._target.platform.os == "windows" else _DEFAULTS[variable]]

    def zig_program(self, name: str) -> str:
        from wheelset.produce.toolchain.zig import write_script

        return write_script(self._target, name, self._build_dir.root / "zig").as_posix()

    @property
    def platform_flags(self) -> list[str]:
        """For GCC and Clang. Older Pythons define MS_WIN64 only under MSVC, and without it Py_ssize_t has 32 bits."""
        platform = self._target.platform
        return ["-DMS_WIN64="] if platform.os == "windows" and platform.arch != "i686" else []

    @property
    def torch_objection(self) -> tuple[str, str] | None:
        """Why this compiler's C++ objects cannot be handed to torch, and the remedy."""
        cross, stable = (
            self._target.cross,
            "or use torch's stable ABI (torch-stable), which passes only C types",
        )
        if cross and cross.zig:
            return (
                f"target={self._plan.settings.target} compiles with zig, whose C++ library is a private libc++ and not the one that torch uses",
                f"build on the oldest system that you support, such as in a manylinux container, {stable}",
            )
        if self._target.platform.os == "windows" and not self.msvc:
            return (
                "MinGW's C++ ABI is not that of MSVC, with which torch is built",
                f"build with MSVC, {stable}",
            )
        return None

    @cached_property
    def env(self) -> dict[str, str]:
        env = {**self._target.env, **(self._visual_studio if self.msvc else {})}
        env |= {
            name: words[0] if len(words) == 1 else process.join(words)
            for name, (_, words) in self._stated.items()
        }
        if self.msvc:
            # CMake would prefer a gcc that happens to be on PATH.
            env |= {name: process.join(self.default(name)) for name in _DEFAULTS if name not in self._stated}
        env.pop("DESTDIR", None)
        # With this, ccache shares entries between checkouts even where there is debug information.
        env.setdefault("CCACHE_BASEDIR", str(self._plan.root))
        platform = self._target.platform
        if platform.os == "macos":
            env["MACOSX_DEPLOYMENT_TARGET"] = ".".join(map(str, platform.version))
        return env

    def _is_before_gcc_8(self) -> bool:
        if self.msvc or (self._target.cross and self._target.cross.zig):
            return False
        compiler = self.stated("CC") or self.stated("CXX") or self.default("CC")
        version = process.try_capture([*compiler, "-dumpversion"], env=self.env) or ""
        return re.match(r"[1-7](\.|$)", version.strip()) is not None

    @cached_property
    def prefix_maps(self) -> list[tuple[Path, str]]:
        """Folders to keep out of binaries, and their stand-ins. The last match wins. A debugger needs the real ones."""
        if self._plan.settings.build_type == "Debug" or self._plan.settings.debug_files:
            return []
        if self._is_before_gcc_8():
            # It does not know -ffile-prefix-map.
            return []
        inside = self._build_dir.root.is_relative_to(self._plan.root)
        return [
            (self._plan.root, "."),
            *([] if inside else [(self._build_dir.root, f"./build/wheelset/{self._build_dir.root.name}")]),
        ]
