"""Makes a CUDA toolkit of NVIDIA's wheels, in the user's cache."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.variants import uses_torch
from wheelset.target import Target, environments
from wheelset.target.cuda_wheels import CORE, ROOT, CudaWheels, installed_core_versions
from wheelset.target.installed import Distribution, Installed
from wheelset.target.python import executable_name
from wheelset.wheel.names import requirement_name

# Measured on Linux x86-64: 104 MB for CUDA 13.0, rising to 129 MB for 13.5.
_DOWNLOAD_SIZE = "about 100 to 130 MB"
_OR_INSTALL = "or install the CUDA toolkit and pass -C cuda-toolkit=system"


def cuda_requires(spec: BuildSpec, wheels: CudaWheels) -> list[str]:
    """What a frontend must install so that an isolated build has this toolkit."""
    if wheels.core or any(map(_brings_nvcc, spec.config.build_requires)):
        return []
    if _may_conflict(spec, wheels):
        # The build then downloads the wheels itself, apart from the environment.
        return [] if environments.find_uv(spec.target.env) else ["pip"]
    report.step(f"asking the installer for {_description(wheels)}")
    return [wheels.requirement]


def _brings_nvcc(line: str) -> bool:
    """The project's own choice of version must stand, though it is not installed yet."""
    return (
        re.match(r"nvidia-cuda-nvcc(?!-)|cuda-toolkit *\[[^]]*\b(nvcc|all)\b", line.replace("_", "-"))
        is not None
    )


def _may_conflict(spec: BuildSpec, wheels: CudaWheels) -> bool:
    """torch pins the CUDA runtime, and an installer would sooner try every older torch than give up."""
    installed = spec.target.installed
    if uses_torch(spec.project) and not installed.get("torch"):
        return True
    if any(requirement_name(line) in ("cuda-toolkit", *CORE) for line in spec.config.build_requires):
        return True
    return bool(installed_core_versions(installed) - {wheels.version})


def _description(wheels: CudaWheels) -> str:
    return f"CUDA {wheels.version} as NVIDIA's wheels, {_DOWNLOAD_SIZE}: {wheels.requirement}"


def provide_cuda(target: Target, wheels: CudaWheels, *, may_download: bool) -> None:
    """Make the toolkit's folder, unless an earlier build has."""
    home = wheels.home
    try:
        with storage.locked(home.with_name(f"{home.name}.lock"), str(home)):
            if not os.path.isfile(wheels.toolkit.compiler):
                core = wheels.core or _downloaded(target, wheels, may_download)
                _lay_out([*core, *wheels.libraries], wheels, target)
    except OSError as error:
        raise WheelsetError(
            f"cannot put CUDA {wheels.version} in {home.parent}: {error.strerror or error}",
            "set WHEELSET_CACHE_DIR to a folder that is writable and has room",
        ) from None
    report.step(f"using CUDA {wheels.version} from NVIDIA's wheels, in {home}")


def _downloaded(target: Target, wheels: CudaWheels, may_download: bool) -> list[Distribution]:
    """All Pythons and all build environments share one download."""
    site = wheels.home.with_name(f"wheels-{wheels.version}-{target.host.tag}")
    with storage.locked(site.with_name(f"{site.name}.lock"), str(site)):
        if not (site / ROOT / "bin" / executable_name("nvcc")).is_file():
            if not may_download:
                raise WheelsetError(
                    'the metadata depends on an "auto" option, so CMake must run; '
                    f"it needs CUDA {wheels.version}, "
                    "which is not downloaded while an installer only asks for metadata",
                    'set the "auto" options with -C NAME=VALUE, '
                    f'or add "{wheels.requirement}" to the build environment',
                )
            _download(target, wheels, site)
    return list(Installed([str(site)], {}))


def _download(target: Target, wheels: CudaWheels, site: Path) -> None:
    report.step(f"downloading {_description(wheels)}")
    staging = _staging_for(site)
    arguments = ["--target", str(staging), "--only-binary", ":all:", wheels.requirement]
    try:
        environments.install(sys.executable, arguments, target.env, quiet=True)
    except WheelsetError as error:
        storage.remove_tree(staging)
        raise WheelsetError(
            f"could not download {wheels.requirement}: {error.problems[0][0]}",
            f"check that your package index has this version, {_OR_INSTALL}",
        ) from None
    names = [f"{item.name} {item.version}" for item in Installed([str(staging)], {})]
    size = sum(file.stat().st_size for file in staging.rglob("*") if file.is_file())
    report.step(f"downloaded {', '.join(names)}: {report.size(size)} on disk")
    _publish(staging, site)


def _lay_out(distributions: list[Distribution], wheels: CudaWheels, target: Target) -> None:
    """The links are hard ones: they outlive an isolated environment, and nvcc looks beside its real path."""
    staging = _staging_for(wheels.home)
    for distribution in distributions:
        for path in distribution.files:
            file = distribution.site / path
            link = staging / path.removeprefix(ROOT)
            if path.startswith(ROOT) and file.is_file() and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                storage.link_or_copy(file.resolve(), link)
        if distribution.name == "nvidia-cuda-runtime":
            _add_eula(distribution, staging)
    if target.host.os == "linux":
        _add_linker_names(staging)
    nvcc = staging / "bin" / executable_name("nvcc")
    process.capture([nvcc, "--version"], env=target.env, hint=f"reinstall NVIDIA's wheels, {_OR_INSTALL}")
    _publish(staging, wheels.home)


def _add_eula(runtime: Distribution, home: Path) -> None:
    """It goes where NVIDIA's installer puts it, and from there into a wheel that bundles a library."""
    for name in runtime.metadata.all("License-File")[:1]:
        if file := next(runtime.folder.rglob(name), None):
            storage.link_or_copy(file.resolve(), home / "EULA.txt")


def _add_linker_names(home: Path) -> None:
    """Wheels cannot hold links. nvcc looks in lib64, and -lcudart asks for a name without a version."""
    (home / "lib64").symlink_to("lib")
    for library in sorted((home / "lib").glob("*.so.*")):
        link = library.with_name(re.sub(r"\.so\..*", ".so", library.name))
        if not link.exists():
            link.symlink_to(library.name)


def _staging_for(folder: Path) -> Path:
    staging = folder.with_name(f"{folder.name}.partial")
    storage.remove_tree(staging)
    return staging


def _publish(staging: Path, folder: Path) -> None:
    """A folder gets its name only when it is whole, so an interrupted build leaves nothing to trust."""
    storage.remove_tree(folder)
    staging.rename(folder)
