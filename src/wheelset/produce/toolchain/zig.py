"""PyPI's ziglang as a C and C++ compiler for old glibc, musl and macOS."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from wheelset.host import process, storage
from wheelset.host.errors import WheelsetError
from wheelset.target import Target
from wheelset.target.python import executable_name

# Unless it is told otherwise, zig writes debug info, and at -O0 traps on undefined behaviour. Later flags win.
_AS_GCC = ("-g0", "-fno-sanitize=undefined")


def write_script(target: Target, name: str, folder: Path) -> Path:
    """A script that is one of zig's tools, since CMake and launchers want a compiler of one word."""
    zig = target.installed.get("ziglang")
    assert target.cross and target.cross.zig
    if target.platform.arch == "universal2":
        raise WheelsetError(
            "zig compiles for one architecture at a time, and universal2 has two",
            "build on macOS, set CC and CXX to a Clang with Apple's SDK, or build a wheel for each architecture",
        )
    if zig is None:
        raise WheelsetError(f"{target.cross.zig} is compiled with zig", "run `pip install ziglang`")
    words = [str(zig.site / "ziglang" / executable_name("zig")), name]
    if name in ("cc", "c++"):
        words += ["-target", target.cross.zig, *_AS_GCC, *_multiarch_headers(target, folder / "include")]
    # Build tools and compiler caches know a compiler by its file, so that must change when zig does.
    if os.name == "nt":
        script, text = f"zig-{name}.cmd", f"@rem zig {zig.version}\n@{process.join(words)} %*\n"
    else:
        script, text = f"zig-{name}", f'#!/bin/sh\n# zig {zig.version}\nexec {shlex.join(words)} "$@"\n'
    storage.write_program(folder / script, text)
    return folder / script


def _multiarch_headers(target: Target, folder: Path) -> list[str]:
    """Debian's pyconfig.h includes another from /usr/include, where zig must not look: glibc's headers are there."""
    include = Path(target.python.include_dirs[0])
    headers = sorted(include.parent.glob(f"*-linux-*/{include.name}/pyconfig.h"))
    for header in headers:
        storage.write_if_changed(folder / header.relative_to(include.parent), header.read_text("utf-8"))
    return ["-isystem", str(folder)] if headers else []
