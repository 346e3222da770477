"""Lets checkouts in different folders share a compiler cache's entries, and keeps its hits true.

Caches hash the command line, and that names the checkout: CMake's paths are absolute, and so is our prefix map.
SCCACHE_BASEDIRS is no remedy: older versions lack it, and newer ones have served another checkout's object with it.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from wheelset.host.launchers import CACHES, launcher_name
from wheelset.produce.build_dir import BuildDir

# Debug information records the working directory, and CMake's unity sources and precompiled headers include by
# absolute paths. Only the absolute prefix maps keep those out, so there they stay beside the relative ones.
# Files in the working directory are spelled ././NAME, which a map can tell from all others. So __FILE__ and debug
# information come out as they do without a cache.
_SCRIPT = """#!/bin/sh
root={root} here={here} up={up} absolute=
for word; do
    case $word in
    -gencode*) ;;
    -g | -g[1-9a-z]* | */Unity/unity_* | */cmake_pch.* | */pch/*{more_absolute}) absolute=yes ;;
    esac
done
[ . -ef "$here" ] && for word; do
    shift
    case $absolute$word in yes*-ffile-prefix-map="$root"*) set -- "$@" "$word" ;; esac
    case $word in
    "$here"/*) word=./.${{word#"$here"}} ;;
    "$root" | "$root"/*) word=$up${{word#"$root"}} ;;
    -I"$here" | -I"$here"/*) word=-I./.${{word#-I"$here"}} ;;
    -I"$root" | -I"$root"/*) word=-I$up${{word#-I"$root"}} ;;
    *-ffile-prefix-map="$root"=.)
        set -- "$@" "${{word%"$root"=.}}$up=."
        word=${{word%"$root"=.}}././=.${{here#"$root"}}/
        ;;
    esac
    set -- "$@" "$word"
done
exec {launcher} "$@"
"""

# ccache hashes what `nvcc -E` prints, which is one GPU's pass. It would miss an edit of code that only the host
# or another architecture sees. `nvcc -M` lists the files of every pass, so their contents are hashed too.
_NVCC_SCRIPT = r"""#!/bin/sh
list_files() {{
    skip=
    for word; do
        shift
        case $skip:$word in
        :-o | :-MF | :-MT) skip=yes ;;
        yes:* | :-c | :-dc | :-MD | :-MMD) skip= ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    "$@" -M -MT object
}}
contents=$(mktemp {scratch}/nvcc.XXXXXX 2>/dev/null) || exec "$@"
trap 'rm -f "$contents"' EXIT
if files=$(list_files "$@" 2>/dev/null) &&
    printf '%s\n' "$files" | sed -e '1s/^object *://' -e 's/\\$//' | xargs cat >"$contents" 2>/dev/null; then
    CCACHE_EXTRAFILES=$contents${{CCACHE_EXTRAFILES:+:$CCACHE_EXTRAFILES}} {launcher} "$@"
else
    "$@"
fi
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


def is_behind_sccache(launcher: list[str], nvcc: str) -> bool:
    """sccache names nvcc's temporary files itself, and fails if it is told how. hook.cmake has the same test."""
    real = os.path.realpath(nvcc)
    with open(real, "rb") as file:
        start_of_script = file.read(4096)
    return b"sccache" in start_of_script or any("sccache" in word for word in [*launcher, real])


def wrapped(launcher: list[str], cwd: Path, build_dir: BuildDir, *, for_nvcc: bool) -> list[str]:
    """The words that run a launcher, for compilers that run in `cwd`."""
    name = launcher_name(launcher)
    if name not in CACHES:
        return launcher
    if name == "ccache" and for_nvcc:
        if os.name == "nt":
            return []
        name = "ccache-nvcc"
        script = build_dir.root / "launchers" / name
        text = _NVCC_SCRIPT.format(launcher=shlex.join(launcher), scratch=shlex.quote(str(build_dir.scratch)))
        build_dir.write_program(script, text)
        launcher = [str(script)]
    if os.name == "nt":
        return launcher
    return _with_relative_paths(launcher, name, cwd, build_dir)


def _with_relative_paths(launcher: list[str], name: str, cwd: Path, build_dir: BuildDir) -> list[str]:
    root = build_dir.project
    if not cwd.is_relative_to(root) or cwd.resolve() != cwd:
        return launcher

    text = _SCRIPT.format(
        launcher=shlex.join(launcher),
        # sccache gives nvcc the source's absolute path, however it was spelled.
        more_absolute=" | *.cu" if name == "sccache" else "",
        root=shlex.quote(str(root)),
        here=shlex.quote(str(cwd)),
        up=shlex.quote(os.path.relpath(root, cwd)),
    )
    producer = "extensions" if cwd == root else "cmake"
    script = build_dir.root / "launchers" / f"{name}-{producer}"
    build_dir.write_program(script, text)
    return [str(script)]
