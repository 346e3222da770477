"""The cache entries that CMake is given."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.config import gpu_archs
from wheelset.config.cmake_args import argument_value
from wheelset.config.model import CMake
from wheelset.config.rules import AUTO
from wheelset.host.languages import CUDA, CXX, HIP, C
from wheelset.host.rpath_padding import RPATH_PADDING
from wheelset.produce.build import Build
from wheelset.produce.cmake import search_paths
from wheelset.produce.cmake.python import python_defines
from wheelset.produce.cmake.stage import SCHEME_DIRS, STAGE_DIRS
from wheelset.produce.cmake.state import Defines
from wheelset.produce.cmake.syntax import cmake_list
from wheelset.produce.toolchain.nvcc import compress_flags
from wheelset.wheel.manifest import scheme_of

# The release of scikit-build-core whose variables these are. Projects test it to learn which they can use.
SKBUILD_CORE_VERSION = "1.2.1"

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
    found |= python_defines(build, cmake_version)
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
