"""Lets checkouts in different folders share a compiler cache's entries.

Caches hash the command line, and that names the checkout: CMake's paths are absolute, and so is our prefix map.
SCCACHE_BASEDIRS is no remedy: older versions lack it, and newer ones have served another checkout's object with it.
"""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from wheelset.host import storage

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


def with_relative_paths(launcher: list[str], root: Path, cwd: Path, folder: Path) -> list[str]:
    """A launcher that makes the project's paths relative to `cwd`, where the compilers run. It is kept in `folder`."""
    is_cache = bool(launcher) and Path(launcher[0]).stem in ("ccache", "sccache")
    if not is_cache or os.name == "nt" or not cwd.is_relative_to(root) or cwd.resolve() != cwd:
        return launcher
    places = {"root": root, "here": cwd, "up": os.path.relpath(root, cwd)}
    text = _SCRIPT.format(
        launcher=shlex.join(launcher), **{name: shlex.quote(str(path)) for name, path in places.items()}
    )
    script = folder / f"{Path(launcher[0]).stem}-{'extensions' if cwd == root else 'cmake'}"
    storage.write_program(script, text)
    return [str(script)]
