"""The CUDA and ROCm toolkits on this machine."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.target.python import Python, executable_name

INSTALL_HINTS = {
    "cuda": "install the CUDA toolkit, and set CUDA_HOME if nvcc is not on PATH",
    "rocm": "install ROCm or hipcc, and set ROCM_HOME if hipcc is not on PATH",
}


class Toolkit(NamedTuple):
    version: str
    """Major and minor."""
    compiler: str
    home: Path

    @property
    def library_dirs(self) -> list[Path]:
        return [
            path
            for name in ("lib64", "lib/x64", "lib")
            if (path := self.home / name).is_dir() and self.home != Path("/usr")
        ]


def find_cuda(python: Python, env: Mapping[str, str]) -> Toolkit | None:
    # NVIDIA's nvcc wheels for CUDA 13 make a whole toolkit inside site-packages.
    wheels = [str(home) for site in python.site_dirs for home in Path(site).glob("nvidia/cu[0-9]*")]
    compiler = _find_compiler(
        "nvcc", ("CUDACXX", "CUDA_HOME", "CUDA_PATH"), [*wheels, "/usr/local/cuda"], env
    )
    if compiler is None:
        return None
    version = re.search(
        r"release (\d+\.\d+)", process.capture([compiler, "--version"], env=env, hint=INSTALL_HINTS["cuda"])
    )
    if not version:
        raise WheelsetError(f"{compiler} does not report a CUDA version", "point CUDACXX at nvcc")
    return Toolkit(version[1], compiler, _cuda_home(compiler, env))


def _cuda_home(compiler: str, env: Mapping[str, str]) -> Path:
    home = Path(compiler).resolve().parent.parent
    if (home / "include/cuda_runtime.h").exists():
        return home
    # A wrapper script stands in for nvcc. A dry run shows where the real one lives.
    import subprocess

    trace = subprocess.run(
        [compiler, "--dryrun", "-E", "-x", "cu", os.devnull],
        env=env,
        capture_output=True,
        text=True,
        errors="replace",
    )
    top = re.search(r"^#\$ TOP=(.+)$", trace.stderr, re.MULTILINE)
    return Path(top[1].strip()).resolve() if top else home


def find_rocm(python: Python, env: Mapping[str, str]) -> Toolkit | None:
    compiler = _find_compiler("hipcc", ("ROCM_HOME", "ROCM_PATH"), ["/opt/rocm"], env)
    if compiler is None:
        return None
    home = Path(compiler).resolve().parent.parent
    stated = home / ".info/version"
    if stated.is_file():
        text = stated.read_text()
    else:
        text = process.capture(
            [Path(compiler).with_name(executable_name("hipconfig")), "--version"],
            env=env,
            hint=INSTALL_HINTS["rocm"],
        )
    version = re.search(r"\d+\.\d+", text)
    if not version:
        raise WheelsetError(f"the ROCm in {home} does not report a version", INSTALL_HINTS["rocm"])
    return Toolkit(version[0], compiler, home)


def _find_compiler(
    name: str, variables: tuple[str, ...], homes: list[str], env: Mapping[str, str]
) -> str | None:
    for variable in variables:
        if not (value := env.get(variable)):
            continue
        if variable.endswith("CXX"):
            words = [value] if os.path.isfile(value) else process.split(value, variable)
            found = process.which(split_launcher(words)[1][0], env)
        else:
            found = process.which(os.path.join(value, "bin", executable_name(name)), env)
        if found is None:
            raise WheelsetError(
                f"{variable} is {value}, and there is no {name} there", f"correct {variable}, or unset it"
            )
        return found
    places = [name, *(os.path.join(home, "bin", executable_name(name)) for home in homes)]
    return next(filter(None, (process.which(place, env) for place in places)), None)


def split_launcher(words: list[str]) -> tuple[list[str], list[str]]:
    """Take "ccache gcc" apart, since nvcc, MPI's wrappers and CMake each want the compiler alone."""
    launchers = ("ccache", "sccache", "distcc", "icecc", "buildcache")
    count = next((at for at, word in enumerate(words) if Path(word).stem not in launchers), len(words) - 1)
    return words[:count], words[count:]
