"""What CUDA and HIP sources add to a recipe."""

from __future__ import annotations

import re

from wheelset.host import process, report
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe
from wheelset.produce.toolchain import gpu
from wheelset.target.toolkits import INSTALL_HINTS, Toolkit

_ARCH_FLAGS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture")
_RDC_FLAGS = ("-rdc=true", "--relocatable-device-code=true", "-dc")


def apply_devices(build: Build, recipe: Recipe) -> dict[str, str]:
    """Returns the versions of the toolkits that are used."""
    used = {}
    for language, kind, apply in (("cuda", "cuda", _cuda), ("hip", "rocm", _hip)):
        if recipe.has(language):
            toolkit = build.target.toolkit(kind)
            if toolkit is None:
                raise WheelsetError(
                    f"{recipe.extension.name} has {language.upper()} sources, and no toolkit is present",
                    INSTALL_HINTS[kind],
                )
            _check_against_torch(build, recipe, kind, toolkit)
            recipe.compilers[language] = [toolkit.compiler]
            recipe.library_dirs += toolkit.library_dirs
            if toolkit.library_dirs:
                recipe.system_include_dirs.append(toolkit.home / "include")
            apply(build, recipe, toolkit)
            used[kind] = toolkit.version
    return used


def is_relocatable(recipe: Recipe) -> bool:
    return recipe.has("cuda") and (
        recipe.extension.rdc or any(flag in _RDC_FLAGS for flag in recipe.extension.flags.cuda)
    )


def _check_against_torch(build: Build, recipe: Recipe, kind: str, toolkit: Toolkit) -> None:
    torch = build.target.torch if any(use.startswith("torch") for use in recipe.extension.uses) else None
    if torch is None:
        return
    built_for = torch.cuda if kind == "cuda" else torch.rocm
    if built_for is None:
        report.warn(
            f"torch {torch.version} has no {kind} support: the kernels compile, but this torch cannot give them GPU tensors"
        )
    elif built_for.split(".")[0] != toolkit.version.split(".")[0]:
        raise WheelsetError(
            f"torch {torch.version} was built for {kind} {built_for}, and the toolkit in {toolkit.home} is {toolkit.version}",
            f"point {kind.upper()}_HOME at a {built_for} toolkit, or install a torch built for {toolkit.version}",
        )
    elif built_for.split(".")[:2] != toolkit.version.split("."):
        report.note(
            f"torch was built for {kind} {built_for} and the toolkit is {toolkit.version}; within one major version that works"
        )


def _cuda(build: Build, recipe: Recipe, toolkit: Toolkit) -> None:
    toolchain = build.toolchain
    host = (
        toolchain.stated("CUDAHOSTCXX")
        or recipe.own_compiler("cxx")
        or toolchain.stated("CXX")
        or toolchain.stated("CC")
    )
    if host and not any(
        flag.startswith(("-ccbin", "--compiler-bindir")) for flag in recipe.extension.flags.cuda
    ):
        recipe.flags["cuda"] += ["-ccbin", host[0]]
    recipe.flags["cuda"] += _cuda_arch_flags(build, recipe, toolkit)
    if is_relocatable(recipe):
        recipe.flags["cuda"] += ["-rdc=true"] * recipe.extension.rdc
        recipe.libraries.append("cudadevrt")
    if "cudart_static" not in recipe.libraries:
        # NVIDIA's wheels hold only the versioned file.
        versioned = sorted(path for folder in toolkit.library_dirs for path in folder.glob("libcudart.so*"))
        recipe.libraries.append(str(versioned[0]) if versioned else "cudart")


def _cuda_arch_flags(build: Build, recipe: Recipe, toolkit: Toolkit) -> list[str]:
    extension, env = recipe.extension, build.toolchain.env
    own = [
        flag
        for flag in (*extension.flags.cuda, *build.toolchain.flags("CUDAFLAGS"))
        if flag.startswith(_ARCH_FLAGS) or flag == "native"
    ]
    text, source = env.get("TORCH_CUDA_ARCH_LIST", "").strip(), "TORCH_CUDA_ARCH_LIST"
    if not gpu.split_list(text):
        text, source = ";".join(extension.cuda_archs), f"cuda-archs of {extension.name}"
    if own and not any(flag.endswith("native") for flag in own):
        return []
    if own or gpu.split_list(text.lower()) in ([], ["native"]):
        text = _this_machines_gpus(build, extension.name)
    archs = gpu.parse_cuda_archs(text, source)
    known = re.findall(
        r"compute_(\d+)", process.try_capture([toolkit.compiler, "--list-gpu-arch"], env=env) or ""
    )
    for arch in archs:
        if known and (number := arch.number.rstrip("af")) not in known:
            supported = ", ".join(f"{item[:-1]}.{item[-1]}" for item in sorted(known, key=int))
            raise WheelsetError(
                f"{source} asks for {number[:-1]}.{number[-1]}, which CUDA {toolkit.version} cannot compile for",
                f"it supports {supported}",
            )
    return [] if own else sorted(flag for arch in archs for flag in arch.flags)


def _this_machines_gpus(build: Build, name: str) -> str:
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    found = (
        []
        if build.plan.release
        else re.findall(r"\d+\.\d", process.try_capture(query, env=build.toolchain.env) or "")
    )
    if not found:
        reason = (
            "a release must not depend on this machine's GPU"
            if build.plan.release
            else "this machine has no GPU to go by"
        )
        raise WheelsetError(
            f"{name} has CUDA sources but no list of GPU architectures, and {reason}",
            'set cuda-archs = ["8.0", "9.0+PTX"] in the extension, or TORCH_CUDA_ARCH_LIST',
        )
    return ";".join(sorted(set(found), key=float)) + "+PTX"


def _hip(build: Build, recipe: Recipe, toolkit: Toolkit) -> None:
    extension = recipe.extension
    archs = gpu.split_list(build.plan.env.get("PYTORCH_ROCM_ARCH", "") or ";".join(extension.rocm_archs))
    if not any("offload-arch" in flag or "amdgpu-target" in flag for flag in extension.flags.hip):
        if not archs or (build.plan.release and "native" in archs):
            raise WheelsetError(
                f"{extension.name} has HIP sources but no list of GPU architectures",
                'set rocm-archs = ["gfx90a"] in the extension, or PYTORCH_ROCM_ARCH',
            )
        recipe.flags["hip"] += [f"--offload-arch={arch}" for arch in archs]
    recipe.defines.setdefault("__HIP_PLATFORM_AMD__", True)
    recipe.libraries.append("amdhip64")
