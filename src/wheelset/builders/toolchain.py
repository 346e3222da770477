"""The compilers of a build, their launcher, and the environment in which they run."""

from __future__ import annotations

import os
import shlex
from functools import cached_property
from pathlib import Path

from wheelset import process, storage
from wheelset.errors import WheelsetError
from wheelset.plan import Plan
from wheelset.target import Target
from wheelset.target.toolkits import split_launcher
from wheelset.workspace import Workspace

_DEFAULTS = {"CC": "cc", "CXX": "c++"}
_HOW_TO_INSTALL = {
    "linux": "install gcc and g++ (Debian: `apt install build-essential`)",
    "macos": "run `xcode-select --install`",
    "windows": "install Visual Studio's C++ build tools, or MinGW",
}


class Toolchain:
    def __init__(self, plan: Plan, target: Target, workspace: Workspace) -> None:
        self._plan, self._target, self._workspace = plan, target, workspace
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

    def launcher_for(self, language: str) -> list[str]:
        is_remote = self.launcher and Path(self.launcher[0]).stem in ("distcc", "icecc")
        return [] if is_remote and language in ("cuda", "hip") else self.launcher

    @cached_property
    def msvc(self) -> bool:
        if self._target.platform.os != "windows":
            return False
        if stated := self.stated("CC") or self.stated("CXX"):
            return Path(stated[0]).stem.lower() in ("cl", "clang-cl")
        return bool(self._visual_studio)

    @cached_property
    def _visual_studio(self) -> dict[str, str]:
        from wheelset.target.msvc import developer_environment

        return developer_environment(self._target) if self._target.host.os == "windows" else {}

    def compiler(self, variable: str) -> list[str]:
        """`variable` is CC or CXX."""
        words = self.stated(variable) or self._default(variable)
        if not process.which(words[0], self.env):
            cross = self._target.cross
            remedy = (
                cross.how_to_install if cross else _HOW_TO_INSTALL.get(self._target.host.os, "install one")
            )
            raise WheelsetError(f"the compiler {words[0]} is not installed", f"{remedy}, or set {variable}")
        return words

    def _default(self, variable: str) -> list[str]:
        cross = self._target.cross
        if cross and cross.zig:
            return [self.zig_program(_DEFAULTS[variable])]
        if self.msvc:
            return ["cl"]
        gnu = {"CC": "gcc", "CXX": "g++"}[variable]
        if cross and cross.prefix:
            return [f"{cross.prefix}-{gnu}"]
        return [gnu if self._target.platform.os == "windows" else _DEFAULTS[variable]]

    def zig_program(self, name: str) -> str:
        """A script that is one of zig's tools, since CMake and launchers want a compiler of one word."""
        cross, zig = self._target.cross, self._target.installed.get("ziglang")
        if zig is None:
            raise WheelsetError(
                f"target={self._plan.settings.target} compiles with zig", "run `pip install ziglang`"
            )
        assert cross and cross.zig
        words = [
            str(zig.site / "ziglang" / "zig"),
            name,
            *(("-target", cross.zig) if name in _DEFAULTS.values() else ()),
        ]
        script = self._workspace.root / "zig" / f"zig-{name}{'.cmd' * (os.name == 'nt')}"
        storage.write_if_changed(
            script,
            f"@{process.join(words)} %*\n"
            if os.name == "nt"
            else f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n',
        )
        script.chmod(0o755)
        return str(script)

    @cached_property
    def env(self) -> dict[str, str]:
        env = {**self._target.env, **(self._visual_studio if self.msvc else {})}
        env |= {
            name: words[0] if len(words) == 1 else process.join(words)
            for name, (_, words) in self._stated.items()
        }
        env.pop("DESTDIR", None)
        # Paths below the project are hashed as relative, so that two checkouts share cache entries.
        env.setdefault("CCACHE_BASEDIR", str(self._plan.root))
        env.setdefault("SCCACHE_BASEDIRS", str(self._plan.root))
        platform = self._target.platform
        if platform.os == "macos":
            env["MACOSX_DEPLOYMENT_TARGET"] = ".".join(map(str, platform.version))
        return env

    @property
    def prefix_maps(self) -> list[tuple[Path, str]]:
        """Folders to keep out of binaries, and their stand-ins. The last match wins. A debugger needs the real ones."""
        if self._plan.settings.build_type == "Debug" or self._plan.settings.debug_files:
            return []
        inside = self._workspace.root.is_relative_to(self._plan.root)
        return [
            (self._plan.root, "."),
            *([] if inside else [(self._workspace.root, f"./build/wheelset/{self._workspace.root.name}")]),
        ]
