"""C++ symbols as their authors wrote them."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

# The C++ runtime, which users have even where they have no binutils, does the work. It runs in another process
# because names come from any wheel, and demanglers have crashed and hung on crafted ones.
_ITANIUM = """
import ctypes, sys
runtime = ctypes.CDLL("/usr/lib/libc++abi.dylib" if sys.platform == "darwin" else "libstdc++.so.6")
demangle = runtime["__cxa_demangle"]
demangle.restype = ctypes.c_char_p
for name in sys.stdin.buffer.read().split():
    sys.stdout.buffer.write((demangle(name, None, None, None) or name)[:1000] + b"\\n")
"""
_TIMEOUT = 20
# What stands between _Z and the first name: a vtable or type information, a guard, a thunk, then the qualifiers.
_QUALIFIERS = r"_?_Z(?:T[VTIS]|GV|T[hv][n\d_]+)?N?[rVKRO]*"


def demangle(names: Iterable[str]) -> dict[str, str]:
    """Each name, readable if it is a mangled one and a demangler is at hand."""
    readable = {name: name for name in names}
    itanium = [name for name in readable if re.fullmatch(r"_?_Z[\w.$]+", name, re.ASCII)]
    if itanium:
        # Mach-O puts an underscore before every name.
        lines = _run([sys.executable, "-I", "-c", _ITANIUM], [name[name.index("_Z") :] for name in itanium])
        readable.update(zip(itanium, lines, strict=False))
    microsoft = [name for name in readable if re.fullmatch(r"\?[!-~]+", name)]
    if microsoft and (undname := shutil.which("llvm-undname")):
        # It repeats each name, and follows it with the answer.
        lines = _run([undname], microsoft)
        answers = dict(pairwise(lines))
        readable.update({name: answers[name] for name in microsoft if answers.get(name)})
    return readable


def _run(command: list[str], names: list[str]) -> list[str]:
    with suppress(OSError, subprocess.TimeoutExpired):
        text = "\n".join(names) + "\n"
        done = subprocess.run(
            command, input=text, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT
        )
        return done.stdout.splitlines()
    return []


def family_of(name: str) -> str | None:
    """What related symbols share: the outermost C++ namespace or class, or the prefix of a C name."""
    if not name.startswith("_Z"):
        prefix = re.match(r"_*[^_]{1,3}_|_*[^_]{4}", name)
        return prefix[0] if prefix else None
    components = name_components(name)
    return f"{components[0]}::" if len(components) > 1 or (components and name.startswith("_ZT")) else None


def name_components(name: str) -> list[str]:
    """The namespaces, classes and function name with which a mangled name starts."""
    start = re.match(_QUALIFIERS, name)
    if start is None:
        return []
    is_nested = "N" in start[0]
    components = []
    position = start.end()
    while length := re.match(r"\d{1,4}", name[position : position + 4]):
        position += length.end()
        components.append(name[position : position + int(length[0])])
        position += int(length[0])
        if not is_nested:
            break
    # A constructor or destructor has no name of its own.
    if is_nested and re.match(r"[CD]\d", name[position : position + 2]):
        components.append(name[position : position + 2])
    return components
