"""What CMake needs to know to build for another platform."""

from __future__ import annotations

from pathlib import Path

from wheelset.config.model import CMake
from wheelset.host import storage
from wheelset.produce.build import Build
from wheelset.produce.cmake.defines import Defines
from wheelset.target.cross import python_objection
from wheelset.target.llvm import find_llvm

_SYSTEMS = {"linux": "Linux", "macos": "Darwin", "windows": "Windows"}
_PROCESSORS = {("windows", "x86_64"): "AMD64", ("windows", "aarch64"): "ARM64", ("macos", "aarch64"): "arm64"}


def cross_defines(build: Build, cmake: CMake) -> Defines:
    target = build.target
    found = _corrections(build) | _python(build) | _torch(build)
    if _has_toolchain_file(build, cmake) or target.platform.os == target.host.os != "linux":
        return found
    # What is built for an older glibc runs here, so the project's own generators and try_run keep working.
    if target.platform[:3] != target.host[:3]:
        found["CMAKE_SYSTEM_NAME"] = _SYSTEMS[target.platform.os]
        found["CMAKE_SYSTEM_PROCESSOR"] = _PROCESSORS.get(target.platform[:2], target.platform.arch)
    return found | _tools(build)


def _corrections(build: Build) -> Defines:
    script, cross = build.build_dir.root / "cross.cmake", build.target.cross
    storage.write_if_changed(script, Path(__file__).with_name("cross.cmake").read_text(encoding="utf-8"))
    return {"CMAKE_USER_MAKE_RULES_OVERRIDE": script.as_posix(), "WHEELSET_ZIG": bool(cross and cross.zig)}


def _has_toolchain_file(build: Build, cmake: CMake) -> bool:
    toolchain = build.toolchain
    words = [
        *cmake.defines,
        *cmake.args,
        *toolchain.flags("CMAKE_ARGS"),
        *build.plan.user_defines,
        *toolchain.env,
    ]
    return any("CMAKE_TOOLCHAIN_FILE" in word or word.startswith("--toolchain") for word in words)


def _tools(build: Build) -> Defines:
    target, toolchain, found = build.target, build.toolchain, Defines()
    assert target.cross
    for language, variable in (("C", "CC"), ("CXX", "CXX")):
        # Left to itself, CMake would take this machine's compiler. So a missing one is named, and fails if it is used.
        if not toolchain.stated(variable):
            found[f"CMAKE_{language}_COMPILER"] = Path(toolchain.default(variable)[0]).as_posix()
    if target.cross.zig:
        found |= {"CMAKE_AR": toolchain.zig_program("ar"), "CMAKE_RANLIB": toolchain.zig_program("ranlib")}
        # zig's linker cannot write dependency files, and it has no tool to edit a run path at install time.
        found |= {"CMAKE_LINK_DEPENDS_USE_LINKER": False, "CMAKE_BUILD_WITH_INSTALL_RPATH": True}
    if target.platform.os == "macos" and (tool := find_llvm("llvm-install-name-tool", target.env)):
        found["CMAKE_INSTALL_NAME_TOOL"] = Path(tool).as_posix()
    return found


def _python(build: Build) -> Defines:
    """CMake and pybind11 would ask the interpreter that runs here, and get this machine's answers."""
    suffix = build.target.python.ext_suffix
    found: Defines = {"PYTHON_MODULE_EXTENSION": suffix, "PYTHON_IS_DEBUG": False}
    found["WHEELSET_SOABI"] = suffix[1:].rpartition(".")[0]
    # Since CMake 4.1, looking for both the interpreter and the headers needs an emulator. Ours runs without one.
    found |= dict.fromkeys(("Python_CROSSCOMPILING_EMULATOR", "Python3_CROSSCOMPILING_EMULATOR"), "")
    if python_objection(build.target):
        # A library that does not use Python builds all the same, and one that does must not find the wrong headers.
        nowhere = (build.build_dir.root / "target-python-is-not-set").as_posix()
        found |= dict.fromkeys(("Python_INCLUDE_DIR", "Python3_INCLUDE_DIR", "PYTHON_INCLUDE_DIR"), nowhere)
    return found


def _torch(build: Build) -> Defines:
    """Only CMake knows whether the project asks for torch, so it is given a package that says why not."""
    if not (objection := build.toolchain.torch_objection):
        return {}
    folder = build.build_dir.root / "no-torch"
    message = f"This project exchanges C++ objects with torch, and {objection[0]}. Remedy: {objection[1]}."
    storage.write_if_changed(folder / "TorchConfig.cmake", f"message(FATAL_ERROR [=[{message}]=])\n")
    return {"Torch_DIR": folder.as_posix()}
