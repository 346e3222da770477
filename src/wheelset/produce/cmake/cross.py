"""What CMake needs to know to build for another platform."""

from __future__ import annotations

from pathlib import Path

from wheelset.config.cmake_args import argument_value
from wheelset.config.model import CMake
from wheelset.produce.build import Build
from wheelset.produce.cmake.python import soabi
from wheelset.produce.cmake.state import Defines
from wheelset.target.cross import python_objection
from wheelset.target.llvm import find_llvm

_SYSTEMS = {"linux": "Linux", "macos": "Darwin", "windows": "Windows"}
_PROCESSORS = {("windows", "x86_64"): "AMD64", ("windows", "aarch64"): "ARM64", ("macos", "aarch64"): "arm64"}
_TOOLCHAIN_FILE = "CMAKE_TOOLCHAIN_FILE"


def cross_defines(build: Build, cmake: CMake) -> Defines:
    platform = build.target.platform
    host = build.target.host
    found = _corrections(build) | _python(build) | _torch(build)
    if _has_toolchain_file(build, cmake):
        return found
    if platform.os == host.os == "macos":
        # CMAKE_OSX_ARCHITECTURES says it all.
        return found

    # What is built for an older glibc runs here, so the project's own generators and try_run keep working.
    runs_here = platform.os == host.os and platform.arch == host.arch and platform.libc == host.libc
    if platform.os == host.os == "windows":
        # The same holds between 32 and 64 bits. With Arm, a project must not choose the wrong SIMD code.
        runs_here = "aarch64" not in (platform.arch, host.arch)
    if not runs_here:
        found["CMAKE_SYSTEM_NAME"] = _SYSTEMS[platform.os]
        found["CMAKE_SYSTEM_PROCESSOR"] = _PROCESSORS.get((platform.os, platform.arch), platform.arch)
    if build.toolchain.is_msvc or platform.os == host.os == "windows":
        # CC and CXX name the compiler, or else it is the one on PATH.
        return found
    return found | _tools(build)


def _corrections(build: Build) -> Defines:
    script = build.build_dir.root / "cross.cmake"
    text = Path(__file__).with_name("cross.cmake").read_text(encoding="utf-8")
    build.build_dir.write(script, text)
    return {"CMAKE_USER_MAKE_RULES_OVERRIDE": script.as_posix(), "WHEELSET_ZIG": build.toolchain.is_zig}


def _has_toolchain_file(build: Build, cmake: CMake) -> bool:
    tables = (cmake.defines, build.plan.user_defines, build.toolchain.env)
    if any(_TOOLCHAIN_FILE in table for table in tables):
        return True
    return argument_value(_TOOLCHAIN_FILE, cmake, build.toolchain.env) is not None


def _tools(build: Build) -> Defines:
    target = build.target
    toolchain = build.toolchain
    found: Defines = {}
    for language, variable in (("C", "CC"), ("CXX", "CXX")):
        # Left to itself, CMake would take this machine's compiler. So even a missing one is named, and
        # fails only if it is used.
        if not toolchain.stated(variable):
            found[f"CMAKE_{language}_COMPILER"] = Path(toolchain.default(variable)[0]).as_posix()
    if toolchain.is_zig:
        found["CMAKE_AR"] = toolchain.zig_program("ar")
        found["CMAKE_RANLIB"] = toolchain.zig_program("ranlib")
        # zig's linker cannot write dependency files, and it has no tool to edit a run path at install time.
        found["CMAKE_LINK_DEPENDS_USE_LINKER"] = False
        found["CMAKE_BUILD_WITH_INSTALL_RPATH"] = True
    if target.platform.os == "macos":
        tool = find_llvm("llvm-install-name-tool", target.env)
        if tool:
            found["CMAKE_INSTALL_NAME_TOOL"] = Path(tool).as_posix()
    return found


def _python(build: Build) -> Defines:
    """The target's values of what CMake and pybind11 would otherwise ask this machine's interpreter."""
    python = build.target.python
    found: Defines = {
        "PYTHON_MODULE_EXTENSION": python.ext_suffix,
        "PYTHON_IS_DEBUG": False,
        "WHEELSET_SOABI": soabi(python),
        # Since CMake 4.1, finding both the interpreter and the headers needs an emulator. Ours runs without one.
        "Python_CROSSCOMPILING_EMULATOR": "",
        "Python3_CROSSCOMPILING_EMULATOR": "",
    }
    if python_objection(build.target):
        # A library that does not use Python builds all the same. One that does must not find the wrong headers.
        missing = (build.build_dir.root / "target-python-is-not-set").as_posix()
        for name in ("Python_INCLUDE_DIR", "Python3_INCLUDE_DIR", "PYTHON_INCLUDE_DIR"):
            found[name] = missing
    return found


def _torch(build: Build) -> Defines:
    """Where the compiler does not suit torch, a Torch package that fails and says why.

    Only CMake knows whether the project asks for torch, so wheelset cannot refuse earlier.
    """
    problem = build.toolchain.torch_incompatibility
    if not problem:
        return {}
    folder = build.build_dir.root / "no-torch"
    message = (
        f"This project exchanges C++ objects with torch, and {problem.reason}. Remedy: {problem.remedy}."
    )
    build.build_dir.write(folder / "TorchConfig.cmake", f"message(FATAL_ERROR [=[{message}]=])\n")
    return {"Torch_DIR": folder.as_posix()}
