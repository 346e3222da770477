"""Which compiler a build would use, for conditions to test."""

from __future__ import annotations

import os
import re

from wheelset.host import process
from wheelset.target import Target
from wheelset.target.msvc import developer_environment, takes_msvc_flags
from wheelset.target.toolkits import split_launcher

# Clang defines GCC's macros too, so it comes first.
_VERSION_MACROS = {
    "clang": ("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
    "gcc": ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
}


def identify_compiler(target: Target, stated: str | None) -> str | None:
    """Such as "gcc 12.2.0", or only "msvc" where the version is not known. None if there is no compiler.

    `stated` is the command that the user has chosen.
    """
    if stated:
        words = [stated] if os.path.isfile(stated) else process.split(stated, "the compiler")
        _, command = split_launcher(words)
        if takes_msvc_flags(command):
            return _msvc(target) or "msvc"
        return _from_macros(command, target)
    if target.cross and target.cross.zig:
        return "clang"
    if target.cross and target.cross.prefix:
        return _from_macros([f"{target.cross.prefix}-gcc"], target)
    if target.platform.os == "windows":
        return _msvc(target) or _from_macros(["gcc"], target)
    return _from_macros(["cc"], target)


def _msvc(target: Target) -> str | None:
    if target.host.os != "windows":
        return None
    variables = developer_environment(target)
    if not variables:
        return None
    # The toolset 14.N has the compiler 19.N.
    if toolset := re.match(r"14\.(\d+)", variables.get("VCTOOLSVERSION", "")):
        return f"msvc 19.{toolset[1]}"
    return "msvc"


def _from_macros(command: list[str], target: Target) -> str | None:
    if not process.which(command[0], target.env):
        return None
    output = process.try_capture([*command, "-dM", "-E", "-x", "c", os.devnull], env=target.env) or ""
    macros = dict(re.findall(r"(?m)^#define (\w+) (\d+)\s*$", output))
    for family, names in _VERSION_MACROS.items():
        if names[0] in macros:
            return f"{family} " + ".".join(macros.get(name, "0") for name in names)
    return None
