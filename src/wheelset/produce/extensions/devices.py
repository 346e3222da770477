"""What CUDA and HIP sources add to a recipe."""

from __future__ import annotations

import re
from pathlib import Path

from wheelset.config import gpu_archs
from wheelset.host import patterns, process, report
from wheelset.host.errors import WheelsetError
from wheelset.host.languages import CUDA, CXX, HIP, Language
from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe
from wheelset.produce.toolchain import nvcc
from wheelset.target.msvc import is_clang
from wheelset.target.toolkits import INSTALL_HINTS, Toolkit

_ARCH_FLAGS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture")
_RDC_FLAGS = ("-rdc=true", "--relocatable-device-code=true", "-dc")
_HOST_COMPILER_FLAGS = ("-ccbin", "--compiler-bindir")
# From this CUDA on, the headers of CUB and Thrust refuse cl's traditional preprocessor.
_FIRST_WITH_STANDARD_PREPROCESSOR = (13, 2)


def apply_devices(build: Build, recipe: Recipe) -> dict[str, str]:
    """Add the GPU toolkits that the sources need, and return their versions."""
    versions = {}
    if recipe.has(CUDA):
        toolkit = _add_toolkit(build, recipe, CUDA)
        _add_cuda(build, recipe, toolkit)
        versions["cuda"] = toolkit.version
    if recipe.has(HIP):
        toolkit = _add_toolkit(build, recipe, HIP)
        _add_hip(build, recipe)
        versions["rocm"] = toolkit.version
    return versions


def is_relocatable(recipe: Recipe) -> bool:
    """Whether the CUDA sources are compiled separately, and so need a device link."""
    if not recipe.has(CUDA):
        return False
    return recipe.extension.rdc or any(flag in _RDC_FLAGS for flag in recipe.own_flags(CUDA))


def _add_toolkit(build: Build, recipe: Recipe, language: Language) -> Toolkit:
    kind = language.toolkit
    assert kind
    toolkit = build.target.toolkit(kind)
    if toolkit is None:
        raise WheelsetError(
            f"{recipe.extension.name} has {language.name.upper()} sources, and no toolkit is present",
            INSTALL_HINTS[kind],
        )
    if _uses_torch(recipe):
        _check_against_torch(build, kind, toolkit)
    recipe.compilers[language] = [toolkit.compiler]
    recipe.library_dirs += toolkit.library_dirs
    if toolkit.library_dirs:
        recipe.system_include_dirs.append(toolkit.home / "include")
    return toolkit


def _check_against_torch(build: Build, kind: str, toolkit: Toolkit) -> None:
    torch = build.target.torch
    if torch is None:
        return
    built_for = torch.cuda if kind == "cuda" else torch.rocm
    if built_for is None:
        report.warn(
            f"torch {torch.version} has no {kind} support: "
            "the kernels compile, but this torch cannot give them GPU tensors"
        )
        return

    expected = built_for.split(".")[:2]
    present = toolkit.version.split(".")
    if expected[0] != present[0]:
        raise WheelsetError(
            f"torch {torch.version} was built for {kind} {built_for}, "
            f"and the toolkit in {toolkit.home} is {toolkit.version}",
            f"point {kind.upper()}_HOME at a {built_for} toolkit, or install a torch built for {toolkit.version}",
        )
    if expected != present:
        report.note(
            f"torch was built for {kind} {built_for} and the toolkit is {toolkit.version}; "
            "within one major version that works"
        )


def _add_cuda(build: Build, recipe: Recipe, toolkit: Toolkit) -> None:
    flags = recipe.flags[CUDA]
    host = _host_compiler(build, recipe)
    names_host = any(flag.startswith(_HOST_COMPILER_FLAGS) for flag in recipe.own_flags(CUDA))
    if host and not names_host:
        flags += ["-ccbin", host[0]]
    if build.toolchain.is_msvc:
        flags += _flags_for_cl(build, recipe, toolkit)
    flags += _compress_flags(build, recipe, toolkit)
    recipe.arch_flags = _cuda_arch_flags(build, recipe, toolkit)
    recipe.file_arch_flags = _file_arch_flags(build, recipe, toolkit)
    if recipe.extension.rdc:
        flags.append("-rdc=true")
    if is_relocatable(recipe):
        recipe.libraries.append("cudadevrt")
    if "cudart_static" not in recipe.libraries:
        recipe.libraries.append(_cuda_runtime(toolkit))


def _host_compiler(build: Build, recipe: Recipe) -> list[str] | None:
    toolchain = build.toolchain
    if stated := toolchain.stated("CUDAHOSTCXX"):
        return stated
    compiler = recipe.own_compiler(CXX) or toolchain.stated("CXX", "CC")
    if compiler and toolchain.is_msvc and is_clang(compiler):
        # On Windows nvcc works only with cl, whose objects go with clang-cl's.
        return None
    return compiler


def _flags_for_cl(build: Build, recipe: Recipe, toolkit: Toolkit) -> list[str]:
    flags = []
    if _version_of(toolkit) >= _FIRST_WITH_STANDARD_PREPROCESSOR:
        flags.append("-Xcompiler=/Zc:preprocessor")
    if _uses_torch(recipe) and (torch := build.target.torch):
        flags += [f"-Xcompiler={flag}" for flag in torch.flags.get("COMMON_MSVC_FLAGS", [])]
        for warning in torch.flags.get("MSVC_IGNORE_CUDAFE_WARNINGS", []):
            flags += ["-Xcudafe", f"--diag_suppress={warning}"]
    return flags


def _uses_torch(recipe: Recipe) -> bool:
    return any(use.startswith("torch") for use in recipe.extension.uses)


def _version_of(toolkit: Toolkit) -> tuple[int, ...]:
    return tuple(map(int, toolkit.version.split(".")))


def _compress_flags(build: Build, recipe: Recipe, toolkit: Toolkit) -> list[str]:
    mode = recipe.extension.cuda_compress or build.plan.config.cuda_compress or "default"
    has_modes = _version_of(toolkit) >= nvcc.FIRST_WITH_MODES
    if not has_modes and mode in ("size", "balance"):
        report.note(
            f'cuda-compress = "{mode}" needs CUDA 12.8; CUDA {toolkit.version} compresses as for "speed"'
        )
    return nvcc.compress_flags(mode, has_modes=has_modes)


def _file_arch_flags(build: Build, recipe: Recipe, toolkit: Toolkit) -> dict[Path, list[str]]:
    extension = recipe.extension
    source = f"file-cuda-archs of {extension.name}"
    if extension.file_cuda_archs and _own_arch_flags(build, recipe):
        raise WheelsetError(
            f"{source} cannot replace architectures that the extension's compiler flags already name",
            "remove those flags, and list the architectures in cuda-archs",
        )
    kernels = {item.path for item in recipe.sources if item.language == CUDA}
    found: dict[Path, list[str]] = {}
    for pattern, words in extension.file_cuda_archs.items():
        paths = kernels.intersection(patterns.expand_files(build.plan.root, [build.expand(pattern)]))
        if not paths:
            raise WheelsetError(
                f'"{pattern}" in {source} matches none of its CUDA sources',
                "correct the pattern; it is relative to the project",
            )
        archs = gpu_archs.listed_archs(words, source)
        _check_supported(build, toolkit, archs, source)
        found |= dict.fromkeys(paths, _gencode_flags(archs))
    return found


def _gencode_flags(archs: list[gpu_archs.CudaArch]) -> list[str]:
    return sorted(flag for arch in archs for flag in arch.flags)


def _own_arch_flags(build: Build, recipe: Recipe) -> list[str]:
    flags = recipe.own_flags(CUDA) + build.toolchain.flags("CUDAFLAGS")
    return [flag for flag in flags if flag.startswith(_ARCH_FLAGS) or flag == "native"]


def _cuda_runtime(toolkit: Toolkit) -> str:
    # NVIDIA's wheels hold only the versioned file, which -lcudart does not find.
    files = [path for folder in toolkit.library_dirs for path in folder.glob("libcudart.so*")]
    if files:
        return str(min(files))
    return "cudart"


def _cuda_arch_flags(build: Build, recipe: Recipe, toolkit: Toolkit) -> list[str]:
    """The -gencode flags. There are none if the extension's flags or CUDAFLAGS choose the architectures."""
    extension = recipe.extension
    arch_flags = _own_arch_flags(build, recipe)
    flags_say_native = any(flag.endswith("native") for flag in arch_flags)
    if arch_flags and not flags_say_native:
        return []

    source = "TORCH_CUDA_ARCH_LIST"
    text = build.plan.env.get(source, "")
    if not gpu_archs.split_list(text):
        source = f"cuda-archs of {extension.name}"
        text = ";".join(extension.cuda_archs)
    if not gpu_archs.split_list(text):
        source = "gpu-archs"
        text = ";".join(build.plan.gpu_archs)
    keyword = gpu_archs.cuda_keyword(text)
    if flags_say_native or keyword == "native" or not gpu_archs.split_list(text):
        text = _local_gpu_archs(build, extension.name)
    elif keyword:
        return [f"-arch={keyword}"]

    archs = gpu_archs.parse_cuda_archs(text, source)
    _check_supported(build, toolkit, archs, source)
    if flags_say_native:
        return []
    return _gencode_flags(archs)


def _check_supported(build: Build, toolkit: Toolkit, archs: list[gpu_archs.CudaArch], source: str) -> None:
    output = process.try_capture([toolkit.compiler, "--list-gpu-arch"], env=build.toolchain.env)
    supported = sorted(re.findall(r"compute_(\d+)", output or ""), key=int)
    if not supported:
        return
    for arch in archs:
        number = arch.number.rstrip("af")
        if number not in supported:
            raise WheelsetError(
                f"{source} asks for {_dotted(number)}, which CUDA {toolkit.version} cannot compile for",
                f"it supports {', '.join(map(_dotted, supported))}",
            )


def _dotted(number: str) -> str:
    return f"{number[:-1]}.{number[-1]}"


def _local_gpu_archs(build: Build, name: str) -> str:
    """The architectures of this machine's GPUs, with PTX for the newest."""
    problem = f"{name} has CUDA sources but no list of GPU architectures"
    hint = 'set cuda-archs = ["8.0", "9.0+PTX"] in the extension, or TORCH_CUDA_ARCH_LIST'
    if build.plan.release:
        raise WheelsetError(f"{problem}, and a release must not depend on this machine's GPU", hint)
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    output = process.try_capture(query, env=build.toolchain.env)
    found = set(re.findall(r"\d+\.\d", output or ""))
    if not found:
        raise WheelsetError(
            f"{problem}, and this machine has no GPU whose architecture could be the default", hint
        )
    return ";".join(sorted(found, key=float)) + "+PTX"


def _add_hip(build: Build, recipe: Recipe) -> None:
    names_archs = any("offload-arch" in flag or "amdgpu-target" in flag for flag in recipe.own_flags(HIP))
    if not names_archs:
        recipe.flags[HIP] += [f"--offload-arch={arch}" for arch in _rocm_archs(build, recipe)]
    recipe.defines.setdefault("__HIP_PLATFORM_AMD__", True)
    recipe.libraries.append("amdhip64")


def _rocm_archs(build: Build, recipe: Recipe) -> list[str]:
    text = build.plan.env.get("PYTORCH_ROCM_ARCH") or ";".join(recipe.extension.rocm_archs)
    archs = gpu_archs.split_list(text)
    if not archs or (build.plan.release and "native" in archs):
        raise WheelsetError(
            f"{recipe.extension.name} has HIP sources but no list of GPU architectures",
            'set rocm-archs = ["gfx90a"] in the extension, or PYTORCH_ROCM_ARCH',
        )
    return archs
