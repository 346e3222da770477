"""Builds that compile: what is done again, and what is not."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from measure import (
    PYTHON,
    WHEELSET,
    Row,
    Sample,
    bytes_in,
    compare,
    emptied,
    environment,
    hook,
    install,
    median,
    timed,
    write_project,
)

from wheelset.target.environments import find_python

VERSIONS = ("3.10", "3.11", "3.12", "3.13")
CORE_SOURCES = 8
CMAKE = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C CXX)
    file(GLOB sources core/*.cpp)
    add_library(core SHARED ${sources})
    install(TARGETS core DESTINATION demo)
    add_subdirectory(python)
"""
BINDING = """
    find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
    Python_add_library(_m MODULE WITH_SOABI module.c)
    target_link_libraries(_m PRIVATE core)
    set_target_properties(_m PROPERTIES INSTALL_RPATH $ORIGIN)
    install(TARGETS _m DESTINATION demo)
"""
MODULE = """
    #include <Python.h>
    int matches0(const char *);
    static PyObject *matches(PyObject *self, PyObject *text) { return PyLong_FromLong(matches0(PyUnicode_AsUTF8(text))); }
    static PyMethodDef methods[] = {{"matches", matches, METH_O, NULL}, {NULL}};
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_m", NULL, 0, methods};
    PyMODINIT_FUNC PyInit__m(void) { return PyModuleDef_Init(&module); }
"""
SMALL = 'extern "C" int matches0(const char *text) { return *text; }'
# std::regex is costly to compile, and each traits class of its own makes a new copy of all of it.
HEAVY = """
    #include <regex>
    namespace { struct Traits : std::regex_traits<char> { char translate(char c) const { return c + INDEX; } }; }
    extern "C" int matchesINDEX(const char *text) { return std::regex_search(text, std::basic_regex<char, Traits>("a+b{INDEX}")); }
"""
PERSISTENT = '[tool.scikit-build]\nbuild-dir = "build/{wheel_tag}"\n'
SPLIT = 'dynamic = ["dependencies"]\n[tool.wheelset]\nsettings.strip = true\nparts.libdemo.files = ["demo/libcore.so"]'


def cmake_project(work: Path, backend: str, more: str = "", heavy_sources: int = 0) -> Path:
    core = {f"core/{i}.cpp": HEAVY.replace("INDEX", str(i)) for i in range(heavy_sources)} or {
        "core/0.cpp": SMALL
    }
    files = {"CMakeLists.txt": CMAKE, "python/CMakeLists.txt": BINDING, "python/module.c": MODULE}
    files["src/demo/__init__.py"] = "from ._m import matches\n"
    return write_project(emptied(work / f"demo-{backend}"), backend, "demo", more, files | core)


def unchanged(work: Path) -> Iterator[Row]:
    ours, peer = cmake_project(work, "wheelset"), cmake_project(work, "scikit-build-core", PERSISTENT)
    hook("wheelset", ours)
    hook("scikit-build-core", peer)
    yield compare(
        "a small CMake project, nothing changed",
        lambda: hook("wheelset", ours),
        "scikit-build-core",
        lambda: hook("scikit-build-core", peer),
        "both keep their build dirs",
    )


def start(work: Path) -> Iterator[Row]:
    project, peer = cmake_project(work, "wheelset"), cmake_project(work, "scikit-build-core")
    calls = {"`wheelset --help`": [WHEELSET, "--help"]}
    for kind in ("sdist", "wheel"):
        code = f"import wheelset.backend as b; b.get_requires_for_build_{kind}()"
        calls[f"`get_requires_for_build_{kind}`"] = [PYTHON, "-c", code]
    for name, command in calls.items():
        call = partial(timed, *command, cwd=project)
        row = compare(name, call, "a bare interpreter", partial(timed, PYTHON, "-c", ""))
        yield replace(row, note=f"{row.ours.seconds / row.theirs.seconds:.1f} times its start")
    code = "import scikit_build_core.build as b; b.get_requires_for_build_wheel()"
    yield compare(name, call, "scikit-build-core", partial(timed, PYTHON, "-c", code, cwd=peer))


def pythons(work: Path) -> Iterator[Row]:
    ours = cmake_project(work, "wheelset", SPLIT, CORE_SOURCES)
    peer = cmake_project(work, "scikit-build-core", PERSISTENT, CORE_SOURCES)
    flags = [f"--python={version}" for version in VERSIONS]
    # Both sides have their environments made before the clock starts.
    timed(WHEELSET, "build", "--configure-only", *flags, cwd=ours)
    interpreters = [
        environment(work / f"env-{version}", find_python(version, os.environ), "scikit-build-core")
        for version in VERSIONS
    ]
    their_bytes = {}

    def our_set() -> Sample:
        emptied(ours / "build")
        return timed(WHEELSET, "build", *flags, cwd=ours)

    def their_builds() -> Sample:
        emptied(peer / "build")
        total = Sample(0, 0, 0)
        for python in interpreters:
            total += hook("scikit-build-core", peer, python=python)
            their_bytes[python] = bytes_in(peer / "dist")
        return total

    work_name = f"a split set for four Pythons, {CORE_SOURCES} C++ sources in the core"
    row = compare(work_name, our_set, "four scikit-build-core builds", their_builds)
    size = bytes_in(ours / "dist")
    theirs = sum(their_bytes.values())
    yield replace(row, note=f"{size / 1e3:.0f} kB against {theirs / 1e3:.0f} kB, {theirs / size:.1f}x")


def import_time(python: Path, module: str = "demo") -> Sample:
    code = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    return median(lambda: Sample(float(timed(python, "-c", code).output.split()[-1]), 0, 0))


def imports(work: Path) -> Iterator[Row]:
    ours, python = cmake_project(work, "wheelset"), environment(work / "env-ours", PYTHON)
    timed(WHEELSET, "develop", "--rebuild", "--python", python, cwd=ours)
    peer = cmake_project(
        work, "scikit-build-core", PERSISTENT + "editable.rebuild = true\neditable.verbose = false"
    )
    theirs = environment(work / "env-theirs", PYTHON, "scikit-build-core")
    install(theirs, "--no-build-isolation", "--editable", peer)
    yield Row(
        "importing an editable install with `rebuild`, nothing changed",
        import_time(python),
        "scikit-build-core",
        import_time(theirs),
    )

    samples = []
    for table in (SPLIT, ""):
        project, python = cmake_project(work, "wheelset", table), environment(work / "env-ours", PYTHON)
        timed(WHEELSET, "build", cwd=project)
        install(python, "--no-index", *project.glob("dist/*.whl"))
        samples.append(import_time(python))
    split, whole = samples
    note = f"the loader costs {(split.seconds - whole.seconds) * 1000:.1f} ms"
    yield Row("importing a split package", split, "the same, whole and with no loader", whole, note)
