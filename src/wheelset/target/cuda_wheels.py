"""The CUDA toolkit that NVIDIA's wheels add up to. This only looks; `produce/toolchain/cuda.py` makes it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from wheelset.host.user_cache import cache_dir
from wheelset.target import Target
from wheelset.target.installed import Distribution, Installed
from wheelset.target.python import executable_name
from wheelset.target.toolkits import Toolkit

FORMAT = 1
ROOT = "nvidia/cu13/"
"""Where in site-packages the wheels put their files."""

# nvcc's own wheel takes any version of the others. Only these extras of cuda-toolkit keep them in step.
_EXTRAS = "nvcc,cudart,cccl,crt,nvvm"
_NUMBERED_AS_CUDA = ("nvidia-cuda-nvcc", "nvidia-cuda-runtime", "nvidia-cuda-crt", "nvidia-nvvm")
CORE = (*_NUMBERED_AS_CUDA, "nvidia-cuda-cccl")
# Versions that are not out yet are included: the installer knows which exist, and planning asks no index.
_VERSIONS = [f"13.{minor}" for minor in range(20)]
_PLATFORMS = ("linux_x86_64", "linux_aarch64", "win_amd64")
# In capitals, as Python spells every variable on Windows.
_MACHINES_CUDA = ("CUDACXX", "CUDATOOLKIT_ROOT")


class CudaWheels(NamedTuple):
    version: str
    """Major and minor."""
    home: Path
    """The toolkit's folder in the user's cache, which may not exist yet."""
    core: list[Distribution]
    """The compiler and the runtime, if the build environment has them. Otherwise they must be downloaded."""
    libraries: list[Distribution]
    """NVIDIA's other wheels in the build environment, such as cuBLAS."""

    @property
    def requirement(self) -> str:
        return f"cuda-toolkit[{_EXTRAS}]=={self.version}.*"

    @property
    def toolkit(self) -> Toolkit:
        return Toolkit(self.version, str(self.home / "bin" / executable_name("nvcc")), self.home)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """An environment in which CMake and commands find this toolkit, and not the machine's."""
        changed = {name: value for name, value in env.items() if name.upper() not in _MACHINES_CUDA}
        changed["CUDA_HOME"] = str(self.home)
        changed["CUDA_PATH"] = str(self.home)
        folders = [self.home / "bin"]
        if self.toolkit.compiler.endswith(".exe"):
            # Programs that the build runs find their DLLs on PATH.
            folders.append(self.home / "bin/x86_64")
        changed["PATH"] = os.pathsep.join([*map(str, folders), env.get("PATH", os.defpath)])
        return changed


def why_no_wheels(versions: str, target: Target) -> str | None:
    """Why NVIDIA's wheels cannot give this target a CUDA in the range `versions`, or None if they can."""
    if target.platform.tag not in _PLATFORMS or target.host.libc == "musl":
        return "NVIDIA's wheels are only for Linux with glibc on x86-64 and Arm, and for Windows on x86-64"
    if (target.host.os, target.host.arch) != (target.platform.os, target.platform.arch):
        return "NVIDIA's wheels cannot build for another platform"
    allowed = SpecifierSet(versions)
    if any(allowed.filter(_VERSIONS)):
        return None
    if any(allowed.filter(f"{major}.{minor}" for major in (11, 12) for minor in range(10))):
        return "PyPI has no nvcc before CUDA 13: nvidia-cuda-nvcc-cu12 holds only ptxas"
    return "only a CUDA 13.x can be taken from PyPI"


def choose_wheels(versions: str, target: Target) -> CudaWheels:
    """The version that is installed, if the range allows it. Else the oldest, which the most drivers can run."""
    allowed = list(SpecifierSet(versions).filter(_VERSIONS))
    version = installed_version(target.installed)
    core = []
    if version in allowed:
        core = [item for item in target.installed if item.name in CORE]
    else:
        version = allowed[0]
    libraries = [item for item in target.installed if item.name not in CORE and _adds_to_toolkit(item)]
    contents = sorted((item.name, item.version) for item in [*core, *libraries])
    digest = hashlib.sha256(repr([target.host.tag, contents]).encode()).hexdigest()[:12]
    home = cache_dir(target.env) / f"toolkits-{FORMAT}" / f"cuda-{version}-{digest}"
    return CudaWheels(version, home, core, libraries)


def installed_version(installed: Installed) -> str | None:
    """The version of CUDA that these distributions hold, if it is whole and not a mixture."""
    if not all(installed.get(name) for name in CORE):
        return None
    versions = installed_core_versions(installed)
    if len(versions) > 1:
        return None
    return versions.pop()


def installed_core_versions(installed: Installed) -> set[str]:
    """The versions of CUDA of which the compiler or the runtime is installed, even in part."""
    return {".".join(item.version.split(".")[:2]) for item in installed if item.name in _NUMBERED_AS_CUDA}


def _adds_to_toolkit(distribution: Distribution) -> bool:
    if not distribution.name.startswith("nvidia-"):
        return False
    return any(path.startswith(ROOT) for path in distribution.files)
