"""Describes the interpreter that runs it. Run as a script by other Pythons, so it uses the stdlib alone."""

from __future__ import annotations

import os
import sys
import sysconfig
from typing import Any


def describe() -> dict[str, Any]:
    paths = sysconfig.get_paths()
    variable = sysconfig.get_config_var
    return {
        "executable": sys.executable,
        "implementation": sys.implementation.name,
        "version": list(sys.version_info[:3]),
        "ext_suffix": variable("EXT_SUFFIX"),
        "free_threaded": bool(variable("Py_GIL_DISABLED")),
        "include_dirs": list(dict.fromkeys([paths["include"], paths["platinclude"]])),
        "site_dirs": [
            path for path in dict.fromkeys(sys.path) if os.path.isabs(path) and os.path.isdir(path)
        ],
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
    import json

    print(json.dumps(describe()))
