"""The CUDA and ROCm toolkits on this machine."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.host.launchers import LAUNCHERS
from wheelset.target.python import Python, executable_name

INSTALL_HINTS = {
    "cuda": "install the CUDA toolkit, and set CUDA_HOME if nvcc is not on PATH",
    "rocm": "install ROCm or hipcc, and set ROCM_HOME if hipcc is not on PATH",
}
# Up to CUDA 12 the first. From 13 on, NVIDIA's installer has the second and its wheels have the third.
_DLL_DIRS = ("bin", "bin/x64", "bin/x86_64")


class Toolkit(NamedTuple):
    version: str
    """Major and minor."""
    compiler: str
    home: Path
    """The folder that CUDA_HOME or ROCM_HOME would name."""
    release: str = ""
    """The version with its patch number, where that is known."""

    @property
    def library_dirs(self) -> list[Path]:
        if self.home == Path("/usr"):
            # The linker searches the system's folders anyway.
            return []
        folders = [self.home / name for name in ("lib64", "lib/x64", "lib")]
        return [folder for folder in folders if folder.is_dir()] + self.dll_dirs

    @property
    def dll_dirs(self) -> list[Path]:
        folders = [self.home / name for name in _DLL_DIRS]
        return [folder for folder in folders if any(folder.glob("*.dll"))]


def find_cuda(python: Python, env: Mapping[str, str]) -> Toolkit | None:
    roots = []
    for site in python.site_dirs:
        # NVIDIA's nvcc wheels for CUDA 13 make a whole toolkit inside site-packages.
        roots += [str(root) for root in Path(site).glob("nvidia/cu[0-9]*")]
    roots.append("/usr/local/cuda")
    compiler = _find_compiler("nvcc", ("CUDACXX", "CUDA_HOME", "CUDA_PATH"), roots, env)
    if compiler is None:
        return None
    output = process.capture([compiler, "--version"], env=env, hint=INSTALL_HINTS["cuda"])
    version = re.search(r"release (\d+\.\d+)", output)
    if not version:
        raise WheelsetError(f"{compiler} does not report a CUDA version", "point CUDACXX at nvcc")
    return Toolkit(version[1], compiler, _cuda_root(compiler, env))


def _cuda_root(compiler: str, env: Mapping[str, str]) -> Path:
    root = Path(compiler).resolve().parent.parent
    if (root / "include/cuda_runtime.h").exists():
        return root
    # A wrapper script stands in for nvcc. A dry run shows where the real one is.
    trace = subprocess.run(
        [compiler, "--dryrun", "-E", "-x", "cu", os.devnull],
        env=env,
        capture_output=True,
        text=True,
        errors="replace",
    )
    top = re.search(r"^#\$ TOP=(.+)$", trace.stderr, re.MULTILINE)
    if top is None:
        return root
    return Path(top[1].strip()).resolve()


def find_rocm(python: Python, env: Mapping[str, str]) -> Toolkit | None:
    compiler = _find_compiler("hipcc", ("ROCM_HOME", "ROCM_PATH"), ["/opt/rocm"], env)
    if compiler is None:
        return None
    root = Path(compiler).resolve().parent.parent
    version_file = root / ".info/version"
    if version_file.is_file():
        text = version_file.read_text()
    else:
        hipconfig = Path(compiler).with_name(executable_name("hipconfig"))
        text = process.capture([hipconfig, "--version"], env=env, hint=INSTALL_HINTS["rocm"])
    version = re.search(r"(\d+\.\d+)(?:\.\d+)?", text)
    if not version:
        raise WheelsetError(f"the ROCm in {root} does not report a version", INSTALL_HINTS["rocm"])
    return Toolkit(version[1], compiler, root, release=version[0])


def _find_compiler(
    name: str, variables: tuple[str, ...], roots: list[str], env: Mapping[str, str]
) -> str | None:
    """The compiler that the first of these variables names, else the one on PATH or under one of `roots`."""
    for variable in variables:
        if env.get(variable):
            return _compiler_from_variable(name, variable, env)
    for program in [name, *(_program_under(root, name) for root in roots)]:
        if found := process.which(program, env):
            return found
    return None


def _compiler_from_variable(name: str, variable: str, env: Mapping[str, str]) -> str:
    """CUDACXX holds a command, and the other variables name a toolkit's folder."""
    value = env[variable]
    if variable != "CUDACXX":
        program = _program_under(value, name)
    elif os.path.isfile(value):
        program = value
    else:
        _, command = split_launcher(process.split(value, variable))
        program = command[0]
    found = process.which(program, env)
    if found is None:
        raise WheelsetError(
            f"{variable} is {value}, and there is no {name} there", f"correct {variable}, or unset it"
        )
    return found


def _program_under(root: str, name: str) -> str:
    return os.path.join(root, "bin", executable_name(name))


def split_launcher(words: list[str]) -> tuple[list[str], list[str]]:
    """Take "ccache gcc" apart, since nvcc, MPI's wrappers and CMake each want the compiler alone."""
    count = 0
    while count < len(words) - 1 and Path(words[count]).stem in LAUNCHERS:
        count += 1
    return words[:count], words[count:]
