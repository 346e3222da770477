"""What CMake is told."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.binary.rpath_padding import RPATH_PADDING
from wheelset.config.model import CMake
from wheelset.config.rules import AUTO
from wheelset.host import process
from wheelset.produce.build import Build
from wheelset.produce.toolchain import gpu
from wheelset.target.installed import Distribution, numpy_include
from wheelset.target.python import is_temporary

Defines = dict[str, str | bool]

SCHEME_DIRS = {
    "platlib": "",
    "purelib": "",
    "scripts": "{scripts}",
    "headers": "{headers}",
    "data": "{data}",
    "metadata": "{metadata}",
}
_REPORTED = (
    "CMAKE_CUDA_COMPILER_VERSION",
    "CUDAToolkit_VERSION",
    "CMAKE_HIP_COMPILER",
    "CMAKE_CUDA_ARCHITECTURES",
    "CMAKE_C_COMPILER",
    "CMAKE_CXX_COMPILER",
)


def version_defines(version: str) -> Defines:
    release = re.match(r"(?:\d+!)?(\d+(?:\.\d+){0,3})", version)
    assert release
    return {"SKBUILD_PROJECT_VERSION": release[1], "SKBUILD_PROJECT_VERSION_FULL": version}


def defaults(build: Build) -> Defines:
    """Values that a preset, a toolchain file or the project's own `defines` may replace."""
    toolchain = build.toolchain
    found: Defines = {
        "CMAKE_BUILD_TYPE": build.plan.settings.build_type,
        "CMAKE_EXPORT_COMPILE_COMMANDS": True,
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_INSTALL_MESSAGE": "NEVER",
        "CMAKE_BUILD_RPATH_USE_ORIGIN": True,
    }
    for language in ("c", "cxx", "cuda", "hip"):
        variable = f"CMAKE_{language.upper()}_COMPILER_LAUNCHER"
        if (
            launcher := toolchain.launcher_for(language, build.build_dir.cmake)
        ) and variable not in toolchain.env:
            found[variable] = ";".join(launcher)
    return found | _python(build) | _platform(build) | _toolkits(build)


def forced(build: Build, cmake: CMake) -> Defines:
    plan, stage = build.plan, build.build_dir.stage
    found: Defines = {
        "SKBUILD": "2",
        "SKBUILD_STATE": "wheel",
        "SKBUILD_PROJECT_NAME": re.sub(r"[-.]", "_", plan.project.base_name),
        **{f"SKBUILD_{name.upper()}_DIR": (stage / name).as_posix() for name in (*SCHEME_DIRS, "null")},
        "CMAKE_INSTALL_PREFIX": (stage / "platlib" / cmake.install_dir).as_posix(),
        "WHEELSET": True,
        "WHEELSET_VARIANT": plan.variant or "",
    }
    supplied = [
        plan.config.parts[wheel.part].prebuilt_defines
        for wheel in plan.wheels
        if wheel.part and wheel.supplied
    ]
    tables: list[Mapping[str, object]] = [cmake.defines, *supplied]
    for table in tables:
        for name, value in table.items():
            found[name] = value if isinstance(value, bool) else build.expand(_join(value))
    for name, setting in plan.option_values.items():
        if setting != AUTO:
            found[name] = setting if isinstance(setting, bool) else str(setting)
    if "build-type" in plan.settings.given() and (cmake.preset or "CMAKE_BUILD_TYPE" in found):
        found["CMAKE_BUILD_TYPE"] = plan.settings.build_type
    found |= plan.user_defines
    for name, ours in _search_paths(build).items():
        found[name] = (
            ";".join(filter(None, (str(found.get(name, "")), str(ours))))
            if name.endswith("_PATH")
            else found.get(name, ours)
        )
    return found | _hook(build, found)


def _hook(build: Build, found: Defines) -> Defines:
    system = build.target.platform.os
    maps = [f"-ffile-prefix-map={old.as_posix()}={new}" for old, new in build.toolchain.prefix_maps]
    linker = {"linux": "-Wl,-z,noexecstack -Wl,--build-id", "macos": "-Wl,-headerpad_max_install_names"}
    if system == "windows" and not build.toolchain.msvc:
        linker[system] = "-Wl,--no-insert-timestamp"
    return {
        "WHEELSET_USER_PROJECT_INCLUDE": found.get("CMAKE_PROJECT_INCLUDE", ""),
        "CMAKE_PROJECT_INCLUDE": (build.build_dir.root / "hook.cmake").as_posix(),
        "WHEELSET_RESERVED_RPATH": RPATH_PADDING if system == "linux" else "",
        "WHEELSET_LINKER_FLAGS": linker.get(system, ""),
        "WHEELSET_COMPILE_FLAGS": _join(
            maps + build.toolchain.platform_flags + ["-g"] * build.plan.settings.debug_symbols
        ),
        "WHEELSET_DEBUG_FILES": _join([path.as_posix() for path in build.debug_files]),
        "WHEELSET_REPORTED": _join([*build.plan.options, *_REPORTED]),
    }


def _join(value: object) -> str:
    return ";".join(item.replace(";", "\\;") for item in value) if isinstance(value, list) else str(value)


def _python(build: Build) -> Defines:
    plan, python = build.plan, build.target.python
    windows, oldest = build.target.platform.os == "windows", plan.stable_abi
    executable, include = Path(python.executable).as_posix(), Path(python.include_dirs[0]).as_posix()
    found: Defines = {
        "PYTHON_EXECUTABLE": executable,
        "PYTHON_INCLUDE_DIR": include,
        "SKBUILD_SOABI": ("" if windows else "abi3") if oldest else python.ext_suffix[1:].rpartition(".")[0],
        "SKBUILD_SABI_COMPONENT": "Development.SABIModule" if oldest else "",
        "SKBUILD_SABI_VERSION": f"3.{oldest[1]}" if oldest else "",
    }
    library = python.import_library(stable=False) if windows else Path(python.library)
    if library.is_file():
        found["PYTHON_LIBRARY"] = library.as_posix()
    for prefix in ("Python", "Python3"):
        found |= {
            f"{prefix}_INCLUDE_DIR": include,
            f"{prefix}_ROOT_DIR": Path(python.base_prefix).as_posix(),
            f"{prefix}_FIND_REGISTRY": "NEVER",
        }
        found[f"{prefix}_EXECUTABLE"] = executable
        if python.free_threaded:
            found[f"{prefix}_FIND_ABI"] = "ANY;ANY;ANY;ON"
        if windows:
            found[f"{prefix}_LIBRARY"] = library.as_posix()
            found[f"{prefix}_SABI_LIBRARY"] = python.import_library(stable=True).as_posix()
        if numpy := build.target.installed.get("numpy"):
            found[f"{prefix}_NumPy_INCLUDE_DIR"] = numpy_include(numpy).as_posix()
    return found


def _platform(build: Build) -> Defines:
    target, toolchain = build.target, build.toolchain
    found: Defines = {}
    if toolchain.msvc:
        # The debug runtime would make Python.h ask for a debug build of Python.
        found["CMAKE_MSVC_RUNTIME_LIBRARY"] = "MultiThreadedDLL"
    if target.platform.os == "macos":
        found["CMAKE_OSX_DEPLOYMENT_TARGET"] = toolchain.env["MACOSX_DEPLOYMENT_TARGET"]
        if not (target.cross and target.cross.zig):
            found["CMAKE_OSX_ARCHITECTURES"] = ";".join(target.platform.archs).replace("aarch64", "arm64")
    return found


def _toolkits(build: Build) -> Defines:
    env, found = build.plan.env, Defines()
    if (home := env.get("CUDA_HOME") or env.get("CUDA_PATH")) and Path(home, "bin").is_dir():
        found["CUDAToolkit_ROOT"] = Path(home).as_posix()
    if "CUDACXX" not in env and (found or "cuda" in build.plan.toolkits) and (cuda := build.target.cuda):
        found["CMAKE_CUDA_COMPILER"] = Path(cuda.compiler).as_posix()
    if (archs := env.get("TORCH_CUDA_ARCH_LIST", "").strip()) and "CUDAARCHS" not in env:
        listed = [] if archs.lower() == "native" else gpu.parse_cuda_archs(archs, "TORCH_CUDA_ARCH_LIST")
        found["CMAKE_CUDA_ARCHITECTURES"] = ";".join(arch.cmake for arch in listed) or "native"
    if archs := env.get("PYTORCH_ROCM_ARCH", ""):
        found["CMAKE_HIP_ARCHITECTURES"] = ";".join(gpu.split_list(archs))
    return found | {
        f"MPI_{language}_COMPILER": env[name]
        for language, name in (("C", "MPICC"), ("CXX", "MPICXX"))
        if env.get(name)
    }


def _search_paths(build: Build) -> Defines:
    groups: dict[str, dict[str, str]] = {"cmake.prefix": {}, "cmake.module": {}, "cmake.root": {}}
    own = {part.package for part in build.plan.config.parts.values()}
    for distribution in build.target.installed:
        for group, found in groups.items():
            for name, value in distribution.entry_points(group).items():
                # An earlier build of our own library must not stand in for the one being built.
                if value not in own:
                    found[name] = _entry_point_path(build, distribution, value)
    # Any other folder on the module path may be an editable install of this very project.
    sites = [
        site
        for site in build.target.python.site_dirs
        if Path(site) == build.mirror / "site"
        or (not is_temporary(site) and site.endswith(("site-packages", "dist-packages")))
    ]
    torch = build.target.installed.get("torch")
    prefixes: list[str | Path] = [
        *build.prefixes,
        *groups["cmake.prefix"].values(),
        *([torch.site / "torch/share/cmake"] if torch else ()),
        *sites,
    ]
    return {
        "CMAKE_PREFIX_PATH": _join([Path(path).as_posix() for path in prefixes]),
        "CMAKE_MODULE_PATH": _join(list(groups["cmake.module"].values())),
        **{
            f"{spelling}_ROOT": path
            for name, path in groups["cmake.root"].items()
            for spelling in (name, name.upper())
        },
    }


def _entry_point_path(build: Build, distribution: Distribution, value: str) -> str:
    folder = distribution.site.joinpath(*value.split("."))
    if ":" in value or not folder.is_dir():
        script = "import pkgutil, sys; x = pkgutil.resolve_name(sys.argv[1]); print(list(x.__path__)[0] if hasattr(x, '__path__') else x)"
        hint = f"the CMake entry point {value} of {distribution.name} is broken; reinstall or remove it"
        folder = Path(
            process.capture(
                [build.target.python.executable, "-c", script, value], env=build.target.env, hint=hint
            ).strip()
        )
    return folder.as_posix()


def cache_script(soft: Mapping[str, str | bool], hard: Mapping[str, str | bool]) -> str:
    """A script for `cmake -C`. Unlike -D, it passes any text unchanged and has no length limit."""
    lines = [_set(name, value, "") for name, value in soft.items() if name not in hard]
    lines += [_set(name, value, " FORCE") for name, value in hard.items()]
    return "\n".join(lines) + "\n"


def _set(name: str, value: str | bool, force: str) -> str:
    kind, text = ("BOOL", "ON" if value else "OFF") if isinstance(value, bool) else ("STRING", value)
    return f'set({_quote(name)} {_quote(text)} CACHE {kind} ""{force})'


def _quote(text: str) -> str:
    return '"' + re.sub(r'[\\"$@]', r"\\\g<0>", text).replace("\n", "\\n").replace("\r", "\\r") + '"'
