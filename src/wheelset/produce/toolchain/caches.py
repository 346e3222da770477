"""Lets checkouts in different folders share a compiler cache's entries.

Caches hash the command line, and that names the checkout: CMake's paths are absolute, and so is our prefix map.
SCCACHE_BASEDIRS is no remedy: older versions lack it, and newer ones have served another checkout's object with it.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from wheelset.produce.build_dir import BuildDir

# Debug information records the working directory, which only the absolute prefix map keeps out.
_SCRIPT = """#!/bin/sh
root={root} here={here} up={up}
for word; do case $word in -g | -g[1-9a-z]*) [ "${{word#-gencode}}" != "$word" ] || here= ;; esac; done
[ . -ef "$here" ] && for word; do
    shift
    case $word in
    "$here"/*) word=${{word#"$here"/}} ;;
    "$root" | "$root"/*) word=$up${{word#"$root"}} ;;
    -I"$here" | -I"$here"/*) word=-I.${{word#-I"$here"}} ;;
    -I"$root" | -I"$root"/*) word=-I$up${{word#-I"$root"}} ;;
    *-ffile-prefix-map="$root"=.) word=${{word%"$root"=.}}$up=. ;;
    esac
    set -- "$@" "$word"
done
exec {launcher} "$@"
"""


def cache_variables(root: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Defaults for ccache and sccache."""
    # In direct mode, a cache compares only the headers that were read last time, and misses a new one.
    variables = {"SCCACHE_DIRECT": "false"}
    if "CCACHE_DIRECT" not in env:
        variables["CCACHE_NODIRECT"] = "1"
    # With this, ccache shares entries between checkouts even where there is debug information.
    # It takes a dollar for the start of a variable, and not every version has an escape.
    # With a space in it, a hit brings a dependency file that names the other checkout's sources.
    if not re.search(r"[$\s]", str(root)):
        variables["CCACHE_BASEDIR"] = str(root)
    return variables


def with_relative_paths(launcher: list[str], cwd: Path, build_dir: BuildDir) -> list[str]:
    """Wrap a cache in a script that makes the project's paths relative to `cwd`, where the compilers run."""
    if not launcher or os.name == "nt":
        return launcher
    name = Path(launcher[0]).stem
    if name not in ("ccache", "sccache"):
        return launcher
    root = build_dir.project
    if not cwd.is_relative_to(root) or cwd.resolve() != cwd:
        return launcher

    text = _SCRIPT.format(
        launcher=shlex.join(launcher),
        root=shlex.quote(str(root)),
        here=shlex.quote(str(cwd)),
        up=shlex.quote(os.path.relpath(root, cwd)),
    )
    producer = "extensions" if cwd == root else "cmake"
    script = build_dir.root / "launchers" / f"{name}-{producer}"
    build_dir.write_program(script, text)
    return [str(script)]
