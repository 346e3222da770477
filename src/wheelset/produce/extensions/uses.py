"""What Python and each entry of `uses` add to a recipe."""

from __future__ import annotations

from pathlib import Path

from wheelset.host import process, report
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe
from wheelset.target.cross import python_objection
from wheelset.target.installed import Distribution, numpy_include
from wheelset.target.python import is_temporary
from wheelset.target.toolkits import split_launcher
from wheelset.target.torch import Torch

_MPI_WRAPPERS = {"c": ("MPICC", "mpicc"), "cxx": ("MPICXX", "mpicxx")}


def apply_uses(build: Build, recipe: Recipe) -> None:
    uses = recipe.extension.uses
    if "torch" in uses and "torch-stable" in uses:
        raise WheelsetError(f"{recipe.extension.name} uses both torch and torch-stable", "keep one")
    if recipe.extension.torch_minimum and "torch-stable" not in uses:
        raise WheelsetError(
            f"{recipe.extension.name} has torch-minimum, which only torch-stable can promise",
            'write uses = ["torch-stable"], or use pins',
        )
    for use in dict.fromkeys(uses):
        _USES[use](build, recipe)
    _python(build, recipe)


def _python(build: Build, recipe: Recipe) -> None:
    python, oldest = build.target.python, build.plan.stable_abi
    if objection := python_objection(build.target):
        raise WheelsetError(f"cannot compile {recipe.extension.name}: {objection[0]}", objection[1])
    if not any(Path(folder, "Python.h").exists() for folder in python.include_dirs):
        raise WheelsetError(
            f"Python {python.dotted} has no Python.h in {python.include_dirs[0]}",
            "install its headers (Debian: python3-dev)",
        )
    recipe.system_include_dirs += map(Path, python.include_dirs)
    if oldest:
        recipe.defines.setdefault("Py_LIMITED_API", f"0x03{oldest[1]:02X}0000")
    if build.target.platform.os == "windows":
        library = python.import_library(stable=bool(oldest))
        recipe.libraries.append(str(library))
        recipe.library_dirs.append(library.parent)
        if python.free_threaded:
            recipe.defines["Py_GIL_DISABLED"] = True


def need_distribution(build: Build, name: str) -> Distribution:
    distribution = build.target.installed.get(name)
    if distribution is None:
        raise WheelsetError(f"the build needs {name}, which is not installed", f"run `pip install {name}`")
    return distribution


def _any_torch(build: Build, recipe: Recipe) -> Torch:
    need_distribution(build, "torch")
    torch, original = build.target.torch, build.plan.target.installed.get("torch")
    assert torch and original
    if is_temporary(str(original.site)) and not build.plan.release and "torch" in recipe.extension.uses:
        report.warn(
            f"this isolated build has fetched its own torch {torch.version}, which may not be the one that you use",
            "to build against yours, run `pip install --no-build-isolation .` with wheelset installed",
        )
    recipe.system_include_dirs += [torch.home / "include", torch.home / "include/torch/csrc/api/include"]
    recipe.library_dirs.append(torch.home / "lib")
    recipe.standard = torch.standard
    recipe.defines |= {
        "TORCH_API_INCLUDE_EXTENSION_H": True,
        "TORCH_EXTENSION_NAME": recipe.extension.name.rpartition(".")[2],
    }
    recipe.flags["cuda"] += torch.flags.get("COMMON_NVCC_FLAGS", [])
    if recipe.has("hip"):
        for language in ("cxx", "hip"):
            recipe.flags[language] += torch.flags.get("COMMON_HIP_FLAGS", [])
        recipe.flags["hip"] += torch.flags.get("COMMON_HIPCC_FLAGS", [])
    if build.toolchain.msvc:
        recipe.flags["cxx"] += torch.flags.get("COMMON_MSVC_FLAGS", [])
    elif build.target.platform.os == "linux":
        recipe.defines["_GLIBCXX_USE_CXX11_ABI"] = torch.cxx11_abi
    return torch


def _gpu_libraries(torch: Torch, recipe: Recipe, stems: tuple[str, ...]) -> list[str]:
    """A CPU build of torch has none of these, and kernels that use only ATen's headers need none."""
    names = [f"{stem}_{language}" for language in ("cuda", "hip") if recipe.has(language) for stem in stems]
    return [name for name in names if any((torch.home / "lib").glob(f"*{name}.*"))]


def _torch(build: Build, recipe: Recipe) -> None:
    torch = _any_torch(build, recipe)
    recipe.defines |= torch.defines
    recipe.libraries += ["c10", "torch", "torch_cpu", *["torch_python"] * (not build.plan.stable_abi)]
    recipe.libraries += (
        _gpu_libraries(torch, recipe, ("c10", "torch"))
        + ["sleef"] * build.toolchain.msvc * (torch.home / "lib/sleef.lib").exists()
    )


def _torch_stable(build: Build, recipe: Recipe) -> None:
    torch = _any_torch(build, recipe)
    installed, minimum = (
        tuple(map(int, text.split(".")[:2]))
        for text in (torch.version, recipe.extension.torch_minimum or torch.version)
    )
    if not (2, 9) <= minimum <= installed:
        raise WheelsetError(
            f"{recipe.extension.name} targets the stable ABI of torch {minimum[0]}.{minimum[1]}, and is built against {torch.version}",
            "torch-minimum must be at least 2.9, and no newer than the installed torch",
        )
    recipe.defines["TORCH_TARGET_VERSION"] = f"0x{minimum[0]:02x}{minimum[1]:02x}000000000000"
    if recipe.has("cuda"):
        recipe.defines.setdefault("USE_CUDA", True)
    recipe.libraries += ["torch_cpu", *_gpu_libraries(torch, recipe, ("torch",))]


def _pybind11(build: Build, recipe: Recipe) -> None:
    # torch ships the pybind11 that its own bindings were built with, and a second copy would not share its types.
    if "torch" in recipe.extension.uses:
        return
    recipe.system_include_dirs.append(need_distribution(build, "pybind11").site / "pybind11/include")
    recipe.standard = recipe.standard or "c++17"
    recipe.flags["cxx"] += ["/bigobj"] if build.toolchain.msvc else ["-fvisibility=hidden"]


def _numpy(build: Build, recipe: Recipe) -> None:
    recipe.system_include_dirs.append(numpy_include(need_distribution(build, "numpy")))


def _openmp(build: Build, recipe: Recipe) -> None:
    recipe.openmp = True


def _mpi(build: Build, recipe: Recipe) -> None:
    env = build.toolchain.env
    for language, (variable, default) in _MPI_WRAPPERS.items():
        words = split_launcher(build.toolchain.flags(variable) or [default])[1]
        if not process.which(words[0], env):
            raise WheelsetError(
                f"{recipe.extension.name} uses MPI, and {words[0]} is not installed",
                f"install Open MPI or MPICH with its headers (Debian: libopenmpi-dev), or set {variable}",
            )
        recipe.compilers[language] = words
    if recipe.has("cuda") or recipe.has("hip"):
        shown = process.split(process.capture([*recipe.compilers["cxx"], "-show"], env=env), "MPI's flags")
        recipe.system_include_dirs += [Path(word[2:]) for word in shown if word.startswith("-I")]


_USES = {
    "torch": _torch,
    "torch-stable": _torch_stable,
    "pybind11": _pybind11,
    "numpy": _numpy,
    "openmp": _openmp,
    "mpi": _mpi,
}
