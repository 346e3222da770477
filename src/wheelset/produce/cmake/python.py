"""The cache entries that lead CMake and pybind11 to the target's Python."""

from __future__ import annotations

from pathlib import Path

from packaging.version import Version

from wheelset.produce.build import Build
from wheelset.produce.cmake.state import Defines
from wheelset.target import Python
from wheelset.target.abi import ABI3, ABI3T, StableAbi
from wheelset.target.installed import numpy_include

# An older FindPython finds a free-threaded Python unasked, and finds no Development.Module if it is asked.
_CMAKE_FOR_FIND_ABI = Version("4.1.2")
# It knows Python_CROSSCOMPILING_EMULATOR, without which the policy CMP0190 forbids finding the interpreter.
_CMAKE_FOR_OWN_EMULATOR = Version("4.5")


def soabi(python: Python) -> str:
    """The extension suffix without its first dot and its file type, such as cpython-312-darwin."""
    return python.ext_suffix[1:].rpartition(".")[0]


def python_defines(build: Build, cmake_version: str) -> Defines:
    found = _python(build)
    found |= _find_python_hints(build, "Python", cmake_version)
    found |= _find_python_hints(build, "Python3", cmake_version)
    return found


def _python(build: Build) -> Defines:
    python = build.target.python
    is_windows = build.target.platform.os == "windows"
    stable = build.plan.stable_abi
    found: Defines = {
        "PYTHON_EXECUTABLE": Path(python.executable).as_posix(),
        "PYTHON_INCLUDE_DIR": Path(python.include_dirs[0]).as_posix(),
        "SKBUILD_SOABI": soabi(python),
        "SKBUILD_SABI_COMPONENT": "",
        "SKBUILD_SABI_VERSION": "",
        "WHEELSET_SOSABI": "" if is_windows else (stable or _own_stable_abi(python)).name,
    }
    if stable:
        found["SKBUILD_SOABI"] = "" if is_windows else stable.name
        found["SKBUILD_SABI_COMPONENT"] = "Development.SABIModule"
        found["SKBUILD_SABI_VERSION"] = f"3.{stable.oldest[1]}"
    found |= _free_threading(build)

    library = Path(python.library)
    if is_windows:
        library = python.import_library(None)
        found["WHEELSET_PYTHON_LIBRARY"] = library.as_posix()
    if library.is_file():
        found["PYTHON_LIBRARY"] = library.as_posix()
    return found


def _free_threading(build: Build) -> Defines:
    """What python.cmake adds to the targets that use Python."""
    python = build.target.python
    is_windows = build.target.platform.os == "windows"
    stable = build.plan.stable_abi
    found: Defines = {}
    if stable and stable.name == ABI3T:
        found["Py_TARGET_ABI3T"] = "1"
        # FindPython defines it only on a free-threaded Python, and only since CMake 4.4.
        found["WHEELSET_PYTHON_MACRO"] = f"Py_TARGET_ABI3T={stable.hex_version}"
        if is_windows and not python.free_threaded:
            # FindPython refuses this library for a Python that has a GIL.
            found["WHEELSET_ABI3T_LIBRARY"] = python.import_library(stable).as_posix()
    elif is_windows and python.free_threaded:
        # Both kinds of Python share their headers there, and FindPython cannot always tell which it has found.
        found["WHEELSET_PYTHON_MACRO"] = "Py_GIL_DISABLED=1"
    return found


def _find_python_hints(build: Build, package: str, cmake_version: str) -> Defines:
    """What makes find_package(Python) or find_package(Python3) choose the target's Python."""
    python = build.target.python
    found: Defines = {
        f"{package}_INCLUDE_DIR": Path(python.include_dirs[0]).as_posix(),
        f"{package}_ROOT_DIR": Path(python.base_prefix).as_posix(),
        f"{package}_FIND_REGISTRY": "NEVER",
        f"{package}_EXECUTABLE": Path(python.executable).as_posix(),
    }
    if python.free_threaded and Version(cmake_version) >= _CMAKE_FOR_FIND_ABI:
        found[f"{package}_FIND_ABI"] = "ANY;ANY;ANY;ON"
    if python.free_threaded and build.target.cross and Version(cmake_version) >= _CMAKE_FOR_OWN_EMULATOR:
        # Otherwise FindPython does not ask the interpreter, and takes it for one with a GIL.
        found["CMAKE_POLICY_DEFAULT_CMP0190"] = "NEW"
    if build.target.platform.os == "windows":
        found[f"{package}_LIBRARY"] = python.import_library(None).as_posix()
        found[f"{package}_SABI_LIBRARY"] = python.import_library(_own_stable_abi(python)).as_posix()
    if numpy := build.target.installed.get("numpy"):
        found[f"{package}_NumPy_INCLUDE_DIR"] = numpy_include(numpy).as_posix()
    return found


def _own_stable_abi(python: Python) -> StableAbi:
    """The one that FindPython expects of an interpreter. Targets may say USE_SABI without a `python-tag`."""
    return StableAbi(python.version[:2], (ABI3T if python.free_threaded else ABI3,))
