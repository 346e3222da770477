"""Where a required toolkit comes from: this machine, or NVIDIA's wheels. Nothing here downloads."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from wheelset.config.model import BuildConfig
from wheelset.config.settings import Settings
from wheelset.host.errors import WheelsetError
from wheelset.resolve.toolkits import required_toolkits
from wheelset.target import Target
from wheelset.target.cuda_wheels import CudaWheels, choose_wheels, installed_version, why_no_wheels
from wheelset.target.toolkits import INSTALL_HINTS, Toolkit


class Supply(NamedTuple):
    """How a requirement on a toolkit can be met."""

    version: str | None
    """The major and minor version that a build would get. None if the requirement cannot be met."""
    wheels: CudaWheels | None = None
    """None if the toolkit is the machine's."""
    obstacle: str = ""
    """Why it cannot be met, as a clause."""


def find_supply(kind: str, versions: str, settings: Settings, target: Target) -> Supply:
    """Whether this machine or PyPI has a "cuda" or "rocm" in the range `versions`, such as "==13.1"."""
    source = settings.cuda_toolkit if kind == "cuda" else "system"
    obstacles = []
    if source != "pypi":
        present = target.toolkit(kind)
        if present is None:
            obstacles.append(f"no {kind} toolkit is present")
        elif not SpecifierSet(versions).contains(present.version):
            obstacles.append(f"{kind} {present.version} is present")
        elif source == "system" or not _is_installed_wheels(present, target):
            return Supply(present.version)
    if source != "system":
        reason = why_no_wheels(versions, target)
        if reason is None:
            wheels = choose_wheels(versions, target)
            return Supply(wheels.version, wheels)
        obstacles.append(reason)
    return Supply(None, obstacle=", and ".join(obstacles))


def _is_installed_wheels(toolkit: Toolkit, target: Target) -> bool:
    """As they lie in site-packages, the wheels lack the links that CMake needs."""
    if why_no_wheels(f"=={toolkit.version}", target):
        return False
    is_in_site = any(toolkit.home.is_relative_to(Path(site).resolve()) for site in target.python.site_dirs)
    return is_in_site and installed_version(target.installed) == toolkit.version


def cuda_wheels_for(root: Path, config: BuildConfig, settings: Settings, target: Target) -> CudaWheels | None:
    """The wheels that a build which compiles takes CUDA from, if it does."""
    versions = required_toolkits(root, config).get("cuda")
    if versions is None:
        return None
    if settings.cuda_version:
        # Stating a version is how a build does without a toolkit.
        if settings.cuda_toolkit != "pypi":
            return None
        versions = f"=={settings.cuda_version}"
    # A toolkit that is broken is reported by what needs it, which an sdist does not.
    with suppress(WheelsetError):
        return find_supply("cuda", versions, settings, target).wheels
    return None


def toolkit_hint(kind: str, versions: str, settings: Settings, target: Target) -> str:
    """What to do about a toolkit that is missing or has the wrong version."""
    hint = INSTALL_HINTS[kind]
    if kind != "cuda":
        return hint
    if reason := why_no_wheels(versions, target):
        return f"{hint} ({reason})"
    if settings.cuda_toolkit == "system":
        return f"{hint}, or take it from PyPI with -C cuda-toolkit=pypi"
    return hint
