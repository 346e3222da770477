"""A stand-in for MSVC: clang-cl and lld-link, without Microsoft's headers and C runtime."""

import os
import shlex

from support.platforms import llvm_folder

MODULE = """
#include "n.h"
__declspec(dllimport) void *PyLong_FromLong(long);
__declspec(dllexport) void *PyInit__m(void) { return PyLong_FromLong((long)sizeof WORD + WORD[0]); }
__declspec(dllexport) const char *word(void) { return WORD; }
"""
EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["m.c"]\n'
BARE = 'link-flags = ["/NOENTRY"]\n'


def cmake_lists(before="", after="", version="3.21"):
    """A project that makes demo/core.dll of core.c."""
    return f"""
        cmake_minimum_required(VERSION {version})
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        project(demo C)
        set(CMAKE_C_STANDARD_LIBRARIES "")
        string(REPLACE /RTC1 "" CMAKE_C_FLAGS_DEBUG "${{CMAKE_C_FLAGS_DEBUG}}")
        {before}
        add_library(core SHARED core.c)
        target_link_options(core PRIVATE /NOENTRY /NODEFAULTLIB /MANIFEST:NO)
        install(TARGETS core RUNTIME DESTINATION demo)
        {after}
    """


def stand_in_cl(folder, prefix=None):
    """The variables that choose it. It announces headers with the bytes of `prefix`, whatever VSLANG says."""
    tools = llvm_folder("clang-cl")
    folder.mkdir(exist_ok=True)
    script = f'#!/bin/bash\nset -o pipefail\n{shlex.quote(str(tools / "clang-cl"))} /Zl /GS- "$@"'.encode()
    if prefix is not None:
        (folder / "words.sed").write_bytes(_translation(prefix))
        script += f" | LC_ALL=C sed -f {shlex.quote(str(folder / 'words.sed'))}".encode()
    (folder / "cl").write_bytes(script + b"\n")
    (folder / "cl").chmod(0o755)
    if not (folder / "link").exists():
        (folder / "link").write_text(f'#!/bin/sh\nexec {shlex.quote(str(tools / "lld-link"))} "$@"\n')
        (folder / "link").chmod(0o755)
    path = os.pathsep.join([str(tools), os.environ["PATH"]])
    return {"CC": folder / "cl", "PATH": path, "WHEELSET_LAUNCHER": "none"}


def _translation(prefix):
    if not prefix:
        return b"/^Note: including file:/d"
    return b"s/^Note: including file:/" + prefix.replace(b"\\", b"\\\\") + b"/"
