"""What Python and each entry of `uses` add to a recipe."""

from __future__ import annotations

from pathlib import Path

from wheelset.host import process, report
from wheelset.host.errors import WheelsetError
from wheelset.host.languages import CUDA, CXX, HIP, C
from wheelset.produce.build import Build
from wheelset.produce.extensions.pkg_config import apply_pkg_config
from wheelset.produce.extensions.recipe import Recipe
from wheelset.target.abi import ABI3T
from wheelset.target.cross import python_objection
from wheelset.target.installed import numpy_include
from wheelset.target.python import is_temporary
from wheelset.target.toolkits import split_launcher
from wheelset.target.torch import Torch

_FIRST_STABLE_TORCH = (2, 9)


def apply_uses(build: Build, recipe: Recipe) -> None:
    extension = recipe.extension
    if "torch" in extension.uses and "torch-stable" in extension.uses:
        raise WheelsetError(
            f"{extension.name} uses both torch and torch-stable",
            "keep only one of them in the extension's `uses`",
        )
    if extension.torch_minimum and "torch-stable" not in extension.uses:
        raise WheelsetError(
            f"{extension.name} has torch-minimum, which applies only to an extension that uses torch-stable",
            'write uses = ["torch-stable"], '
            "or remove torch-minimum and choose the range of torch in tool.wheelset.pins",
        )
    for use in dict.fromkeys(extension.uses):
        _USES[use](build, recipe)
    if extension.pkg_config:
        apply_pkg_config(build, recipe)
    _add_python(build, recipe)


def _add_python(build: Build, recipe: Recipe) -> None:
    python = build.target.python
    if objection := python_objection(build.target):
        reason, remedy = objection
        raise WheelsetError(f"cannot compile {recipe.extension.name}: {reason}", remedy)
    if not any(Path(folder, "Python.h").exists() for folder in python.include_dirs):
        raise WheelsetError(
            f"Python {python.dotted} has no Python.h in {python.include_dirs[0]}",
            "install its headers (Debian: python3-dev)",
        )
    recipe.system_include_dirs += map(Path, python.include_dirs)

    stable = build.plan.stable_abi
    if stable:
        recipe.defines.setdefault("Py_LIMITED_API", stable.hex_version)
        if stable.name == ABI3T:
            recipe.defines.setdefault("Py_TARGET_ABI3T", stable.hex_version)
    if build.target.platform.os == "windows":
        library = python.import_library(stable)
        recipe.libraries.append(str(library))
        recipe.library_dirs.append(library.parent)
        if python.free_threaded or "Py_TARGET_ABI3T" in recipe.defines:
            recipe.defines["Py_GIL_DISABLED"] = True


def _add_torch(build: Build, recipe: Recipe) -> None:
    torch = _find_torch(build)
    _warn_of_isolated_torch(build, torch)
    _add_torch_headers(build, recipe, torch)
    recipe.defines |= torch.defines
    recipe.libraries += ["c10", "torch", "torch_cpu"]
    if not build.plan.stable_abi:
        recipe.libraries.append("torch_python")
    recipe.libraries += _torch_gpu_libraries(torch, recipe, ("c10", "torch"))
    if build.toolchain.is_msvc and (torch.home / "lib/sleef.lib").exists():
        recipe.libraries.append("sleef")


def _add_torch_stable(build: Build, recipe: Recipe) -> None:
    torch = _find_torch(build)
    _add_torch_headers(build, recipe, torch)
    minimum = _major_and_minor(recipe.extension.torch_minimum or torch.version)
    major, minor = minimum
    if not _FIRST_STABLE_TORCH <= minimum <= _major_and_minor(torch.version):
        raise WheelsetError(
            f"{recipe.extension.name} targets the stable ABI of torch {major}.{minor}, "
            f"and is built against {torch.version}",
            "torch-minimum must be at least 2.9, and no newer than the installed torch",
        )
    recipe.defines["TORCH_TARGET_VERSION"] = f"0x{major:02x}{minor:02x}000000000000"
    if recipe.has(CUDA):
        recipe.defines.setdefault("USE_CUDA", True)
    recipe.libraries.append("torch_cpu")
    recipe.libraries += _torch_gpu_libraries(torch, recipe, ("torch",))


def _major_and_minor(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in version.split(".")[:2])


def _find_torch(build: Build) -> Torch:
    build.distribution("torch")
    assert build.target.torch
    return build.target.torch


def _warn_of_isolated_torch(build: Build, torch: Torch) -> None:
    # The build's own target would name the mirror.
    distribution = build.plan.target.installed.get("torch")
    assert distribution
    if is_temporary(str(distribution.site)) and not build.plan.release:
        report.warn(
            f"this isolated build has fetched its own torch {torch.version}, which may not be the one that you use",
            "to build against yours, run `pip install --no-build-isolation .` with wheelset installed",
        )


def _add_torch_headers(build: Build, recipe: Recipe, torch: Torch) -> None:
    """Add torch's folders, and the defines and flags that its headers need under either ABI."""
    recipe.system_include_dirs.append(torch.home / "include")
    recipe.system_include_dirs.append(torch.home / "include/torch/csrc/api/include")
    recipe.library_dirs.append(torch.home / "lib")
    recipe.standard = torch.standard
    recipe.defines["TORCH_API_INCLUDE_EXTENSION_H"] = True
    recipe.defines["TORCH_EXTENSION_NAME"] = recipe.module
    recipe.flags[CUDA] += torch.flags.get("COMMON_NVCC_FLAGS", [])
    if recipe.has(HIP):
        recipe.flags[CXX] += torch.flags.get("COMMON_HIP_FLAGS", [])
        recipe.flags[HIP] += torch.flags.get("COMMON_HIP_FLAGS", [])
        recipe.flags[HIP] += torch.flags.get("COMMON_HIPCC_FLAGS", [])
    if build.toolchain.is_msvc:
        recipe.flags[CXX] += torch.flags.get("COMMON_MSVC_FLAGS", [])
    elif build.target.platform.os == "linux":
        recipe.defines["_GLIBCXX_USE_CXX11_ABI"] = torch.cxx11_abi


def _torch_gpu_libraries(torch: Torch, recipe: Recipe, stems: tuple[str, ...]) -> list[str]:
    """Libraries such as c10_cuda, where torch has them. Kernels that use only ATen's headers need none."""
    names = []
    for language in (CUDA, HIP):
        if recipe.has(language):
            names += [f"{stem}_{language.name}" for stem in stems]
    folder = torch.home / "lib"
    return [name for name in names if any(folder.glob(f"*{name}.*"))]


def _add_pybind11(build: Build, recipe: Recipe) -> None:
    # torch ships the pybind11 that its own bindings were built with, and a second copy would not share its types.
    if "torch" in recipe.extension.uses:
        return
    pybind11 = build.distribution("pybind11")
    recipe.system_include_dirs.append(pybind11.site / "pybind11/include")
    recipe.standard = recipe.standard or "c++17"
    if build.toolchain.is_msvc:
        recipe.flags[CXX].append("/bigobj")
    else:
        recipe.flags[CXX].append("-fvisibility=hidden")


def _add_numpy(build: Build, recipe: Recipe) -> None:
    numpy = build.distribution("numpy")
    recipe.system_include_dirs.append(numpy_include(numpy))


def _add_openmp(build: Build, recipe: Recipe) -> None:
    recipe.openmp = True


def _add_mpi(build: Build, recipe: Recipe) -> None:
    recipe.compilers[C] = _mpi_wrapper(build, recipe, "MPICC", "mpicc")
    recipe.compilers[CXX] = _mpi_wrapper(build, recipe, "MPICXX", "mpicxx")
    if recipe.has(CUDA) or recipe.has(HIP):
        # The GPU compilers do not run through a wrapper, so they are given its include dirs.
        shown = process.capture([*recipe.compilers[CXX], "-show"], env=build.toolchain.env)
        for word in process.split(shown, "MPI's flags"):
            if word.startswith("-I"):
                recipe.system_include_dirs.append(Path(word.removeprefix("-I")))


def _mpi_wrapper(build: Build, recipe: Recipe, variable: str, default: str) -> list[str]:
    _, command = split_launcher(build.toolchain.flags(variable) or [default])
    if not process.which(command[0], build.toolchain.env):
        raise WheelsetError(
            f"{recipe.extension.name} uses MPI, and {command[0]} is not installed",
            f"install Open MPI or MPICH with its headers (Debian: libopenmpi-dev), or set {variable}",
        )
    return command


_USES = {
    "torch": _add_torch,
    "torch-stable": _add_torch_stable,
    "pybind11": _add_pybind11,
    "numpy": _add_numpy,
    "openmp": _add_openmp,
    "mpi": _add_mpi,
}
