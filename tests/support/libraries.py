"""Projects with one library, whose `v()` shows what went into it."""

import os
import sys
import tempfile
import zipfile

from support.commands import run

LONG_AGO = (1e9, 1e9)
V = "int v(void) { return N; }\n"
INCLUDES_N = f'#include "n.h"\n{V}'
EXTENSION = 'extensions = [{ name = "demo.libx", sources = ["c/*.c"], KEYS }]'
CMAKE = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\n"
LIBRARY = "add_library(x SHARED c/a.c)\ninstall(TARGETS x DESTINATION demo)\n"


def with_extension(project, files, keys="defines = {}"):
    return project.write(files).configure(EXTENSION.replace("KEYS", keys))


def with_cmake(project, files, before="", after="", tool=""):
    """`before` and `after` stand around the library's add_library."""
    return project.write({"CMakeLists.txt": f"{CMAKE}{before}\n{LIBRARY}{after}\n", **files}).configure(tool)


def backdated(project, files):
    """Write files with an old date, as unpacking an archive does."""
    for path in files:
        project.write({path: files[path]})
        os.utime(project / path, LONG_AGO)
    return project


def v_of(wheel):
    """What the library returns, or "hidden" if it does not export v."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        (name,) = [name for name in archive.namelist() if "/libx." in name]
        code = "import ctypes, sys; print(getattr(ctypes.CDLL(sys.argv[1]), 'v', lambda: 'hidden')())"
        return run(sys.executable, "-c", code, archive.extract(name, folder)).stdout.strip()


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def first_on_path(folder):
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
