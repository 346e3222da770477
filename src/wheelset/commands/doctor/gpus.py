"""This machine's GPUs, and whether a distribution's GPU code runs on them."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wheelset.binary.fatbin import CUBIN, PTX
from wheelset.binary.gpu import UNKNOWN, arch_order, gpu_code
from wheelset.binary.gpu_choice import runs
from wheelset.commands.check.verdict import ERROR, NOTE, WARNING, Finding
from wheelset.commands.doctor.wording import some
from wheelset.host import process
from wheelset.link.graph import Node
from wheelset.wheel.build_record import BuildRecord

NVIDIA = "NVIDIA"
AMD = "AMD"

# A driver in a bad state can keep its tool waiting for ever.
_SECONDS_TO_ANSWER = 20
# The oldest driver that runs each major version of CUDA.
_OLDEST_DRIVER = {"11": 450, "12": 525, "13": 580}
_CUDA_ARCH = re.compile(r"(sm|compute)_(\d+)([af]?)")
_AMD_ARCH = re.compile(r"gfx[0-9a-f]+")

GpuCode = dict[Node, list[str]]
"""The architectures of each binary that has GPU code."""


@dataclass(frozen=True)
class Gpu:
    vendor: str
    name: str
    arch: str
    """Such as sm_86 or gfx90a."""
    driver: str | None = None

    def __str__(self) -> str:
        return f"{self.name} ({self.arch})"


def find_gpus(env: Mapping[str, str]) -> list[Gpu]:
    """One of each kind."""
    return list(dict.fromkeys([*_nvidia_gpus(env), *_amd_gpus(env)]))


def _ask(env: Mapping[str, str], tool: str, *arguments: str) -> str:
    program = process.which(tool, env)
    if program is None:
        return ""
    try:
        return subprocess.check_output(
            [program, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            errors="replace",
            timeout=_SECONDS_TO_ANSWER,
        )
    except (OSError, subprocess.SubprocessError):
        return ""


def _nvidia_column(field: str, env: Mapping[str, str]) -> dict[int, str]:
    """One field at a time, since a driver that lacks one of them refuses the whole query."""
    answer = _ask(env, "nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader")
    return dict(enumerate(line.strip() for line in answer.splitlines()))


def _nvidia_gpus(env: Mapping[str, str]) -> Iterator[Gpu]:
    capabilities = _nvidia_column("compute_cap", env)
    if not capabilities:
        return
    names = _nvidia_column("name", env)
    drivers = _nvidia_column("driver_version", env)
    for index, capability in capabilities.items():
        if match := re.search(r"\b(\d{1,2})\.(\d)\b", capability):
            yield Gpu(NVIDIA, names.get(index, "NVIDIA GPU"), f"sm_{match[1]}{match[2]}", drivers.get(index))


def _amd_gpus(env: Mapping[str, str]) -> Iterator[Gpu]:
    for agent in re.split(r"(?m)^Agent \d+", _ask(env, "rocminfo")):
        arch = re.search(r"(?m)^\s*Name:\s+(gfx[0-9a-f]+)\s*$", agent)
        name = re.search(r"Marketing Name:[ \t]+(\S.*\S)", agent)
        if arch:
            yield Gpu(AMD, name[1] if name else "AMD GPU", arch[1])


def read_gpu_code(nodes: list[Node]) -> GpuCode:
    code = {node: list(gpu_code(node.entry.content, node.binary)) for node in nodes}
    return {node: archs for node, archs in code.items() if archs}


def all_archs(code: GpuCode) -> list[str]:
    return sorted({arch for archs in code.values() for arch in archs}, key=arch_order)


def runs_on(code: str, gpu: str) -> bool:
    """Whether code for one architecture may run on a GPU of the same vendor. Unknown kinds of code may."""
    built = _CUDA_ARCH.fullmatch(code)
    device = _CUDA_ARCH.fullmatch(gpu)
    if built and device:
        kind = CUBIN if built[1] == "sm" else PTX
        return runs(kind, int(built[2]), built[3], int(device[2]))
    # Features follow a colon, as in gfx90a:xnack-.
    processor = code.partition(":")[0]
    return processor == gpu or not _AMD_ARCH.fullmatch(processor)


def _is_for(vendor: str, arch: str) -> bool:
    if arch == UNKNOWN:
        return True
    return arch.startswith(("sm_", "compute_", "lto_")) == (vendor == NVIDIA)


def _code_for(vendor: str, code: GpuCode) -> GpuCode:
    filtered = {node: [arch for arch in archs if _is_for(vendor, arch)] for node, archs in code.items()}
    return {node: archs for node, archs in filtered.items() if archs}


def _unfit(code: GpuCode, gpu: Gpu) -> GpuCode:
    return {node: archs for node, archs in code.items() if not any(runs_on(arch, gpu.arch) for arch in archs)}


def _serves(code: GpuCode, gpu: Gpu) -> bool:
    return any(_is_for(gpu.vendor, arch) and runs_on(arch, gpu.arch) for arch in all_archs(code))


def check_gpu_code(code: GpuCode, gpus: list[Gpu]) -> Iterator[Finding]:
    if not code:
        return
    if not gpus:
        yield Finding(
            NOTE,
            "no-gpu",
            "the GPU code was not checked, since neither nvidia-smi nor rocminfo names a GPU",
            "if this machine has one, install or repair its driver",
        )
        return
    usable = any(_serves(code, gpu) for gpu in gpus)
    for gpu in gpus:
        own = _code_for(gpu.vendor, code)
        if not own and not usable:
            yield _misfit(WARNING, code, gpu)
        elif unfit := _unfit(own, gpu):
            # A package may choose between binaries, and a user between GPUs.
            yield _misfit(WARNING if usable else ERROR, unfit, gpu)


def _misfit(level: str, code: GpuCode, gpu: Gpu) -> Finding:
    return Finding(
        level,
        "gpu-architecture",
        f"the GPU code in {some(node.path for node in code)} is for {', '.join(all_archs(code))}, "
        f"and none of that runs on the {gpu}",
        f"install a build for {gpu.arch}, or build from source with that among the architectures",
    )


def check_pruning(record: BuildRecord, gpus: list[Gpu]) -> Iterator[Finding]:
    """A binary may have some code that runs on a GPU which it was not pruned for, and lack the rest."""
    for gpu in gpus:
        if (
            gpu.vendor == NVIDIA
            and record.gpu_archs
            and not any(_promises(word, gpu) for word in record.gpu_archs)
        ):
            yield Finding(
                WARNING,
                "gpu-pruned",
                f"this wheel keeps GPU code only for {', '.join(record.gpu_archs)}, "
                f"and the {gpu} is not among those",
                f"install the wheel for {gpu.arch}, or one that was built without gpu-archs",
            )
    driver = _driver_of(gpus)
    if driver and driver < record.gpu_driver:
        yield Finding(
            ERROR,
            "gpu-driver",
            f"its GPU code is compressed for driver {record.gpu_driver} or newer, and this machine has {driver}",
            "upgrade the driver, or install a wheel that was not recompressed",
        )


def _promises(word: str, gpu: Gpu) -> bool:
    """`word` is like 8.0 or 9.0+PTX."""
    kind = "compute" if word.endswith("+PTX") else "sm"
    return runs_on(f"{kind}_{word.removesuffix('+PTX').replace('.', '')}", gpu.arch)


def _driver_of(gpus: list[Gpu]) -> int | None:
    driver = next((gpu.driver for gpu in gpus if gpu.driver), "")
    match = re.fullmatch(r"(\d{3,4})\.[\d.]+", driver)
    return int(match[1]) if match else None


def check_driver(nodes: list[Node], gpus: list[Gpu]) -> Iterator[Finding]:
    """Only a warning, since NVIDIA's compatibility package lets some GPUs run a newer CUDA."""
    driver = _driver_of(gpus)
    if driver is None:
        return
    needed = {dependency for node in nodes for dependency in node.binary.needed}
    for major, oldest in _OLDEST_DRIVER.items():
        if f"libcudart.so.{major}" in needed and driver < oldest:
            yield Finding(
                WARNING,
                "gpu-driver",
                f"CUDA {major} needs driver {oldest} or newer, and this machine has {driver}",
                "upgrade the driver, or install a build for an older CUDA",
            )
            return
