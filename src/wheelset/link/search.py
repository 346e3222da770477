"""Where the analysis may look for libraries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum, auto
from fnmatch import fnmatchcase
from typing import NamedTuple

from wheelset.config.model import Libraries
from wheelset.link.machine import Machine
from wheelset.link.systems import System
from wheelset.target import Python
from wheelset.target.installed import Distribution
from wheelset.wheel.build_record import ProvidedLibrary

# These must match the kernel module on the machine that runs the code.
DRIVERS = (
    "libcuda.so*",
    "libnvidia-*.so*",
    "libnvcuvid.so*",
    "libnvoptix.so*",
    "libcudadebugger.so*",
    "libdrm*.so*",
    "libhsa-runtime64.so*",
    "libhsakmt.so*",
    "libze_loader.so*",
    "libascend_hal.so*",
    "nvcuda.dll",
    "nvcudadebugger.dll",
    "nvcuvid.dll",
    "nvml.dll",
    "nvapi.dll",
    "nvapi64.dll",
    "nvencodeapi*.dll",
    "nvofapi*.dll",
    "nvfbc*.dll",
    "nvoptix.dll",
    "amdhip64*.dll",
    "amfrt*.dll",
    "atiadlx?.dll",
    "ze_loader.dll",
)
# These must match the mpirun that starts the process.
MPI = (
    "libmpi.*",
    "libmpi_*",
    "libmpicxx.*",
    "libmpifort.*",
    "libmpich*",
    "libopen-pal.*",
    "libopen-rte.*",
    "libpmix.*",
    "libpmi.*",
    "libpmi2.*",
    "libpmpi.*",
    "msmpi.dll",
    "impi.dll",
)


def matches_any(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs)


class Reach(IntEnum):
    """How far to look. Each step includes those before it."""

    SET = auto()
    """In the set and the platform. All else stays as the wheel's author left it."""
    REQUIREMENTS = auto()
    MACHINE = auto()
    BUNDLE = auto()
    """Also for the dependencies of what is found on this machine, since it will be bundled."""


class Search(NamedTuple):
    system: System
    machine: Machine
    reach: Reach
    libraries: Libraries = Libraries()
    """What the project says about its libraries."""
    excluded: Sequence[str] = ()
    """Globs from --exclude. Unlike `libraries.system`, they also cover a library that the set holds."""
    ignore_missing: bool = False
    """Whether a library that is nowhere is left to the user."""
    known: Mapping[str, ProvidedLibrary] = {}
    """Libraries that an earlier link found in other distributions."""
    optional: Sequence[str] = ()
    """Those of the known libraries that only an extra installs."""
    platform_tag: str | None = None
    """The tag that must be met, which decides what the platform supplies. None is the newest."""
    use_tables: bool = False
    """Whether a requirement may supply a library that it is known to ship, though that cannot be seen here."""
    against: Sequence[Distribution] = ()
    """The very distributions that the set will be installed with, in place of any that are installed here."""
    runs_here: bool = False
    """Whether this machine's libraries and distributions are the very ones that will be used."""
    python: Python | None = None
    """The interpreter that will load the modules, if it is at hand."""
