"""What the link stage is told."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from wheelset.config.model import Libraries
from wheelset.target import Platform, Target

# These must match the kernel module or the launcher on the machine that runs the code.
DRIVERS = ("libcuda.so*", "libnvidia-*.so*", "libnvcuvid.so*", "libnvoptix.so*", "libcudadebugger.so*", "libdrm*.so*",
           "libhsa-runtime64.so*", "libhsakmt.so*", "libze_loader.so*", "libascend_hal.so*", "nvcuda.dll", "nvml.dll", "amdhip64*.dll")  # fmt: skip
MPI = ("libmpi.*", "libmpi_*", "libmpicxx.*", "libmpifort.*", "libmpich*", "libopen-pal.*", "libopen-rte.*", "libpmix.*",
       "libpmi.*", "libpmi2.*", "libpmpi.*", "msmpi.dll", "impi.dll")  # fmt: skip


def named(name: str, globs: tuple[str, ...] | list[str]) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs)


@dataclass(frozen=True)
class LinkRules:
    target: Target
    """The machine on which libraries are looked for."""
    platform: Platform
    scratch: Path
    threads: int
    libraries: Libraries = field(default_factory=Libraries)
    release: bool = True
    """A library without a home is an error, and no folder of this machine may stay in a run path."""
    bundle: bool = True
    only_siblings: bool = False
    """Leave all but the needs between the set's own wheels as they are."""
    verify_members: bool = True
    strip: bool = False
    keep_symbols: bool = False
    search_dirs: tuple[Path, ...] = ()
    temporary_dirs: tuple[Path, ...] = ()
    """Folders that will not outlast the build."""
    known: Mapping[str, list[str]] = field(default_factory=dict)
    """Libraries that an earlier link found in other distributions."""
    platform_tag: str | None = None
    only_that_tag: bool = False
    torch: Mapping[str, Any] | None = None
    """What the loader compares the installed torch with."""
    conflicting_dists: tuple[str, ...] = ()
    builds: Mapping[str, str] = field(default_factory=dict)
    """The build id of each wheel, by name."""
    part_packages: Mapping[str, str] = field(default_factory=dict)
    """For each package that a part was moved to, the name of the wheel that holds it."""
    edit_init: bool = True
    """False where something else will run the loader."""
    frozen: frozenset[str] = frozenset()
    """Wheels that are only linked against."""
    from_project: bool = True
    """Whether remedies can point at pyproject.toml."""
