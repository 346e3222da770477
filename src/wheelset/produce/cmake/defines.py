"""The cache entries that CMake is given."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from packaging.version import Version

from wheelset.binary.rpath_padding import RPATH_PADDING
from wheelset.config import gpu_archs
from wheelset.config.cmake_args import argument_value
from wheelset.config.model import CMake
from wheelset.config.rules import AUTO
from wheelset.host.languages import CUDA, CXX, HIP, C
from wheelset.produce.build import Build
from wheelset.produce.cmake import search_paths
from wheelset.produce.cmake.stage import SCHEME_DIRS, STAGE_DIRS
from wheelset.produce.cmake.state import Defines
from wheelset.produce.cmake.syntax import cmake_list
from wheelset.produce.toolchain.nvcc import compress_flags
from wheelset.target import Python
from wheelset.target.abi import ABI3, ABI3T, StableAbi
from wheelset.target.installed import numpy_include
from wheelset.wheel.manifest import scheme_of

# The release of scikit-build-core whose variables these are. Projects test it to learn which they can use.
SKBUILD_CORE_VERSION = "1.2.1"

# An older FindPython finds a free-threaded Python unasked, and finds no Development.Module if it is asked.
_CMAKE_FOR_FIND_ABI = Version("4.1.2")
# It knows Python_CROSSCOMPILING_EMULATOR, without which the policy CMP0190 forbids finding the interpreter.
_CMAKE_FOR_OWN_EMULATOR = Version("4.5")

# hook.cmake reports the final values of these, and of the options.
_REPORTED = (
    "CMAKE_BUILD_TYPE",
    "CMAKE_INSTALL_PREFIX",
    "CMAKE_CUDA_COMPILER_VERSION",
    "CUDAToolkit_VERSION",
    "CMAKE_HIP_COMPILER",
    "CMAKE_CUDA_ARCHITECTURES",
    "CMAKE_C_COMPILER",
    "CMAKE_CXX_COMPILER",
    "CMAKE_CUDA_COMPILER",
    "CMAKE_Fortran_COMPILER",
    "CMAKE_PREFIX_PATH",
    "CMAKE_SYSTEM_PREFIX_PATH",
    "CMAKE_LIBRARY_ARCHITECTURE",
)


def version_defines(version: str) -> Defines:
    # project() takes at most four numbers.
    release = re.match(r"(?:\d+!)?(\d+(?:\.\d+){0,3})", version)
    assert release
    return {"SKBUILD_PROJECT_VERSION": release[1], "SKBUILD_PROJECT_VERSION_FULL": version}


def soabi(python: Python) -> str:
    """The extension suffix without its first dot and its file type, such as cpython-312-darwin."""
    return python.ext_suffix[1:].rpartition(".")[0]


def defaults(build: Build, cmake_version: str) -> Defines:
    """The entries that a preset, a toolchain file or the project's own `defines` may replace."""
    found: Defines = {
        "CMAKE_BUILD_TYPE": build.plan.settings.build_type,
        "CMAKE_EXPORT_COMPILE_COMMANDS": True,
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_INSTALL_MESSAGE": "NEVER",
        "CMAKE_BUILD_RPATH_USE_ORIGIN": True,
    }
    if not build.target.cross:
        # conda sets a root path, and the packages of the build environment lie outside it.
        found["CMAKE_FIND_ROOT_PATH_MODE_PACKAGE"] = "BOTH"
    found |= _launchers(build)
    found |= _python(build)
    found |= _find_python_hints(build, "Python", cmake_version)
    found |= _find_python_hints(build, "Python3", cmake_version)
    found |= _platform(build)
    found |= _cuda(build)
    found |= _rocm_and_mpi(build.plan.env)
    return found


def _launchers(build: Build) -> Defines:
    found: Defines = {}
    for language in (C, CXX, CUDA, HIP):
        variable = f"CMAKE_{language.name.upper()}_COMPILER_LAUNCHER"
        launcher = build.toolchain.launcher_for(language, build.build_dir.cmake)
        if launcher and variable not in build.toolchain.env:
            found[variable] = ";".join(launcher)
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


def _platform(build: Build) -> Defines:
    platform = build.target.platform
    toolchain = build.toolchain
    found: Defines = {}
    if toolchain.is_msvc:
        # The debug runtime would make Python.h ask for a debug build of Python.
        found["CMAKE_MSVC_RUNTIME_LIBRARY"] = "MultiThreadedDLL"
    if platform.os == "macos":
        found["CMAKE_OSX_DEPLOYMENT_TARGET"] = toolchain.env["MACOSX_DEPLOYMENT_TARGET"]
        if not toolchain.is_zig:
            found["CMAKE_OSX_ARCHITECTURES"] = ";".join(platform.archs).replace("aarch64", "arm64")
    return found


def _cuda(build: Build) -> Defines:
    env = build.plan.env
    found: Defines = {}
    root = env.get("CUDA_HOME") or env.get("CUDA_PATH")
    if root and Path(root, "bin").is_dir():
        found["CUDAToolkit_ROOT"] = Path(root).as_posix()

    uses_cuda = "CUDAToolkit_ROOT" in found or "cuda" in build.plan.toolkits
    if uses_cuda and "CUDACXX" not in env and build.target.cuda:
        found["CMAKE_CUDA_COMPILER"] = Path(build.target.cuda.compiler).as_posix()

    archs = build.toolchain.env.get("TORCH_CUDA_ARCH_LIST", "").strip()
    if mode := build.plan.config.cuda_compress:
        found["WHEELSET_CUDA_COMPRESS"] = cmake_list(compress_flags(mode, has_modes=True))
        found["WHEELSET_OLD_CUDA_COMPRESS"] = cmake_list(compress_flags(mode, has_modes=False))
    if archs and "CUDAARCHS" not in env:
        found["CMAKE_CUDA_ARCHITECTURES"] = _cuda_architectures(archs)
    return found


def _cuda_architectures(text: str) -> str:
    if keyword := gpu_archs.cuda_keyword(text):
        return keyword
    archs = gpu_archs.parse_cuda_archs(text, "TORCH_CUDA_ARCH_LIST")
    return ";".join(arch.cmake for arch in archs) or "native"


def _rocm_and_mpi(env: Mapping[str, str]) -> Defines:
    found: Defines = {}
    if archs := env.get("PYTORCH_ROCM_ARCH"):
        found["CMAKE_HIP_ARCHITECTURES"] = ";".join(gpu_archs.split_list(archs))
    if compiler := env.get("MPICC"):
        found["MPI_C_COMPILER"] = compiler
    if compiler := env.get("MPICXX"):
        found["MPI_CXX_COMPILER"] = compiler
    return found


def forced(build: Build, cmake: CMake) -> Defines:
    """The entries that replace whatever the cache holds. Later ones here win over earlier ones."""
    plan = build.plan
    found = _layout(build, cmake)
    if cmake.scikit_build_modules:
        found["PYTHON_VERSION_STRING"] = ".".join(map(str, build.target.python.version[:3]))
    found |= _expand_table(build, cmake.defines)
    for wheel in plan.wheels:
        if wheel.part and wheel.supplied:
            found |= _expand_table(build, plan.config.parts[wheel.part].prebuilt_defines)
    found |= _options(build)

    build_type_is_contested = cmake.preset or "CMAKE_BUILD_TYPE" in found
    if "build-type" in plan.settings.given() and build_type_is_contested:
        found["CMAKE_BUILD_TYPE"] = plan.settings.build_type
    found |= plan.user_defines

    _append_folders(found, "CMAKE_PREFIX_PATH", search_paths.prefix_path(build))
    _append_folders(found, "CMAKE_MODULE_PATH", search_paths.module_path(build, cmake))
    for name, folder in search_paths.package_roots(build).items():
        found.setdefault(name, folder)
    in_arguments = argument_value("CMAKE_PROJECT_INCLUDE", cmake, plan.env)
    return found | _hook(build, build.expand(in_arguments or "") or found.get("CMAKE_PROJECT_INCLUDE", ""))


def _layout(build: Build, cmake: CMake) -> Defines:
    """The project's name and where it installs, in the variables that scikit-build-core also sets."""
    stage = build.build_dir.stage
    found: Defines = {
        "SKBUILD": "2",
        "SKBUILD_CORE_VERSION": SKBUILD_CORE_VERSION,
        "SKBUILD_STATE": "editable" if build.spec.request.editable else "wheel",
        "SKBUILD_PROJECT_NAME": re.sub(r"[-.]", "_", build.plan.project.base_name),
    }
    for name in STAGE_DIRS:
        found[f"SKBUILD_{name.upper()}_DIR"] = (stage / name).as_posix()
    found["CMAKE_INSTALL_PREFIX"] = install_prefix(build, cmake).as_posix()
    found["WHEELSET"] = True
    found["WHEELSET_VARIANT"] = build.plan.variant or ""
    return found


def install_prefix(build: Build, cmake: CMake) -> Path:
    scheme = scheme_of(cmake.install_dir)
    name = next(name for name, place in SCHEME_DIRS.items() if place == scheme)
    return build.build_dir.stage / name / cmake.install_dir.removeprefix(scheme).lstrip("/")


def folders_through_prefix(build: Build, cmake: CMake) -> Defines:
    """CMake exports no include dir that lies in the source tree, as the stage does, unless it starts with the prefix."""
    prefix = install_prefix(build, cmake)
    # Without this policy, CMake warns of every destination that holds "..".
    found: Defines = {"CMAKE_POLICY_DEFAULT_CMP0177": "NEW"}
    for name in STAGE_DIRS:
        folder = build.build_dir.stage / name
        found[f"SKBUILD_{name.upper()}_DIR"] = (prefix / os.path.relpath(folder, prefix)).as_posix()
    return found


def _expand_table(build: Build, table: Mapping[str, object]) -> Defines:
    found: Defines = {}
    for name, value in table.items():
        if isinstance(value, bool):
            found[name] = value
        elif isinstance(value, list):
            found[name] = cmake_list(map(build.expand, value))
        else:
            found[name] = build.expand(value) if isinstance(value, str) else str(value)
    return found


def _options(build: Build) -> Defines:
    found: Defines = {}
    for name, value in build.plan.option_values.items():
        if isinstance(value, bool):
            found[name] = value
        elif value != AUTO:
            found[name] = str(value)
    return found


def _append_folders(found: Defines, name: str, folders: list[str]) -> None:
    """Add folders to a search path, after those that the project or the user gave."""
    lists = [str(found.get(name, "")), cmake_list(folders)]
    found[name] = ";".join(text for text in lists if text)


def _hook(build: Build, user_include: str | bool) -> Defines:
    """The entries that hook.cmake reads. It includes the user's own CMAKE_PROJECT_INCLUDE in turn."""
    is_linux = build.target.platform.os == "linux"
    return {
        "WHEELSET_USER_PROJECT_INCLUDE": user_include,
        "CMAKE_PROJECT_INCLUDE": (build.build_dir.root / "hook.cmake").as_posix(),
        "WHEELSET_RESERVED_RPATH": RPATH_PADDING if is_linux else "",
        "WHEELSET_LINK_DEPFILES": is_linux and not build.toolchain.is_zig,
        "WHEELSET_LINKER_FLAGS": _linker_flags(build),
        "WHEELSET_COMPILE_FLAGS": cmake_list(_compile_flags(build)),
        "WHEELSET_DEBUG_FILES": cmake_list(path.as_posix() for path in build.debug_files),
        "WHEELSET_REPORTED": cmake_list([*build.plan.options, *_REPORTED]),
    }


def _linker_flags(build: Build) -> str:
    system = build.target.platform.os
    if system == "linux":
        return "-Wl,-z,noexecstack -Wl,--build-id"
    if system == "macos":
        return "-Wl,-headerpad_max_install_names"
    if system == "windows" and not build.toolchain.is_msvc:
        return "-Wl,--no-insert-timestamp"
    return ""


def _compile_flags(build: Build) -> list[str]:
    toolchain = build.toolchain
    flags = [f"-ffile-prefix-map={old.as_posix()}={new}" for old, new in toolchain.prefix_maps]
    flags += toolchain.platform_flags
    if build.plan.settings.debug_symbols:
        flags.append("-g")
    return flags
