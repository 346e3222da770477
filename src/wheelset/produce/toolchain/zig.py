"""PyPI's ziglang as a C and C++ compiler for old glibc, musl and macOS."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.build_dir import BuildDir
from wheelset.target import Target
from wheelset.target.python import executable_name

# Unless it is told otherwise, zig writes debug info, and at -O0 traps on undefined behaviour. Later flags win.
_AS_GCC = ("-g0", "-fno-sanitize=undefined")


def write_script(target: Target, name: str, build_dir: BuildDir) -> Path:
    """Write a script that runs one of zig's tools, since CMake and launchers want a compiler of one word."""
    assert target.cross and target.cross.zig
    if target.platform.arch == "universal2":
        raise WheelsetError(
            "zig compiles for one architecture at a time, and universal2 has two",
            "build on macOS, set CC and CXX to a Clang with Apple's SDK, or build a wheel for each architecture",
        )
    zig = target.installed.get("ziglang")
    if zig is None:
        raise WheelsetError(
            f"the target {target.cross.zig} is compiled with zig, which is not installed",
            "run `pip install ziglang`",
        )

    words = [str(zig.site / "ziglang" / executable_name("zig")), name]
    if name in ("cc", "c++"):
        words += ["-target", target.cross.zig, *_AS_GCC]
        words += _multiarch_header_flags(target, build_dir)

    # Build tools and compiler caches know a compiler by its file, so that must change when zig does.
    folder = build_dir.root / "zig"
    if os.name == "nt":
        script = folder / f"zig-{name}.cmd"
        text = f"@rem zig {zig.version}\n@{process.join(words)} %*\n"
    else:
        script = folder / f"zig-{name}"
        text = f'#!/bin/sh\n# zig {zig.version}\nexec {shlex.join(words)} "$@"\n'
    build_dir.write_program(script, text)
    return script


def _multiarch_header_flags(target: Target, build_dir: BuildDir) -> list[str]:
    """Copy the headers that Debian's pyconfig.h includes from /usr/include, and point zig at the copies.

    zig must not look in /usr/include itself, because this machine's glibc headers are there.
    """
    include = Path(target.python.include_dirs[0])
    headers = sorted(include.parent.glob(f"*-linux-*/{include.name}/pyconfig.h"))
    if not headers:
        return []
    folder = build_dir.root / "zig" / "include"
    for header in headers:
        build_dir.write(folder / header.relative_to(include.parent), header.read_text("utf-8"))
    return ["-isystem", str(folder)]
