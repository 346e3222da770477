"""Describes the interpreter that runs it. Run as a script by other Pythons, so it uses the stdlib alone."""

from __future__ import annotations

import json
import os
import sys
import sysconfig

try:
    from typing import TypedDict
except ImportError:
    sys.exit(f"it is Python {sys.version.split()[0]}, which is too old")


class InterpreterFacts(TypedDict):
    """What this script prints, as one line of JSON."""

    executable: str
    implementation: str
    version: list[int]
    ext_suffix: str
    free_threaded: bool
    include_dirs: list[str]
    site_dirs: list[str]
    scripts_dir: str
    prefix: str
    base_prefix: str
    library: str
    platform: str
    is_64bit: bool
    libc: str
    machine: str


def describe() -> InterpreterFacts:
    paths = sysconfig.get_paths()
    variable = sysconfig.get_config_var
    site_dirs = [path for path in dict.fromkeys(sys.path) if os.path.isabs(path) and os.path.isdir(path)]
    return {
        "executable": sys.executable,
        "implementation": sys.implementation.name,
        "version": list(sys.version_info[:3]),
        "ext_suffix": variable("EXT_SUFFIX"),
        "free_threaded": bool(variable("Py_GIL_DISABLED")),
        "include_dirs": list(dict.fromkeys([paths["include"], paths["platinclude"]])),
        "site_dirs": site_dirs,
        "scripts_dir": paths["scripts"],
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "library": os.path.join(variable("LIBDIR") or "", variable("LDLIBRARY") or ""),
        "platform": sysconfig.get_platform(),
        "is_64bit": sys.maxsize > 2**32,
        "libc": _libc(),
        "machine": os.uname().machine if hasattr(os, "uname") else "",
    }


def _libc() -> str:
    """Such as "glibc 2.36" or "musl 1.2"; empty on other systems than Linux."""
    if not sysconfig.get_platform().startswith("linux"):
        return ""
    try:
        return os.confstr("CS_GNU_LIBC_VERSION") or "musl 1.2"
    except (OSError, ValueError):
        return "musl 1.2"


if __name__ == "__main__":
    print(json.dumps(describe()))
