"""What makes the same command line give another result: the programs behind its names, and their variables."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from wheelset.host import process, storage
from wheelset.host.fingerprints import ABSENT, digest_of
from wheelset.host.launchers import LAUNCHERS
from wheelset.host.user_cache import cache_dir

FORMAT = 1

SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "INCLUDE")
"""These add folders to the search for headers."""
LIBRARY_VARIABLES = ("LIBRARY_PATH", "LIB")
"""These add folders to the search for libraries."""
STEERING_VARIABLES = (
    *SEARCH_VARIABLES, *LIBRARY_VARIABLES,
    "GCC_EXEC_PREFIX", "COMPILER_PATH", "LD_RUN_PATH", "CCC_OVERRIDE_OPTIONS",
    "SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET",
    "CL", "_CL_", "LINK", "_LINK_", "VSLANG",
    "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN",
    "HIP_PLATFORM", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND",
    "OMPI_CC", "OMPI_CXX", "OMPI_FC", "OMPI_CFLAGS", "OMPI_CXXFLAGS", "OMPI_LDFLAGS",
    "MPICH_CC", "MPICH_CXX", "MPICH_FC",
)  # fmt: skip
"""Compilers and linkers read these themselves, so they are on no command line."""

# GCC, nvcc and MPI's wrappers find these on PATH.
_HELPERS = ("as", "ld", "gcc", "g++")
_MACHO_MAGICS = (b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe")
_SHIM_SIZE = 1 << 18


def toolchain_identity(compilers: Iterable[str], env: Mapping[str, str]) -> dict[str, str]:
    """Something for each program and variable that differs whenever it does. Objects hold only while this does."""
    identity = {name: env[name] for name in STEERING_VARIABLES if env.get(name)}
    for name in sorted({*compilers, *_HELPERS}):
        identity[name] = _program_identity(name, env)
    return identity


def changed_tools(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names in which two identities differ. A compiler that only one of them has is on other command lines."""
    names = (before.keys() & now.keys()).union(STEERING_VARIABLES)
    return sorted(name for name in names if before.get(name) != now.get(name))


def folders_in(variables: Iterable[str], env: Mapping[str, str], cwd: Path) -> list[str]:
    """The folders that these search variables list."""
    entries = [entry for name in variables if env.get(name) for entry in env[name].split(os.pathsep)]
    return [os.path.normpath(cwd / entry) for entry in entries]


def describe_compiler(name: str, env: Mapping[str, str]) -> str | None:
    """A compiler in words that are the same wherever it is installed. None if it is not."""
    path = _find_program(name, env)
    if path is None:
        return None
    if _is_script(path):
        return f"{_description(name, env)} (through the script {digest_of(path)[:8]})"
    # Every build asks, and a program answers the same until it is replaced.
    key = hashlib.sha256(os.fsencode(_program_identity(name, env))).hexdigest()[:32]
    cache_file = cache_dir(env) / "probes" / "compilers" / f"{key}.json"
    description = storage.load_state(cache_file, FORMAT).get("description")
    if not isinstance(description, str):
        description = _description(name, env)
        with suppress(OSError):
            storage.save_state(cache_file, FORMAT, {"description": description})
    return description


def _description(name: str, env: Mapping[str, str]) -> str:
    # GCC starts the line with the name that it was called by.
    return re.sub(r"^\S+ \(", "(", _version_line(name, env))


def _program_identity(name: str, env: Mapping[str, str]) -> str:
    path = _find_program(name, env)
    if path is None:
        return ABSENT
    if _is_script(path):
        # A script stays as it is when the compiler that it runs is replaced.
        return f"{path} {digest_of(path)} {_version_line(name, env)}"
    status = os.stat(path)
    return f"{path} {status.st_size} {status.st_mtime_ns}"


def _find_program(name: str, env: Mapping[str, str]) -> str | None:
    """The file that a name finally runs."""
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    while found := process.which(name, {"PATH": os.pathsep.join(folders)}):
        real = os.path.realpath(found)
        if Path(real).stem not in LAUNCHERS:
            return _behind_xcode_shim(real, env)
        # Linked under a compiler's name, a launcher runs the next program of that name on PATH.
        name = os.path.basename(name)
        folders = [folder for folder in folders if Path(folder) != Path(found).parent]
    return None


def _behind_xcode_shim(path: str, env: Mapping[str, str]) -> str:
    """The tools in macOS's /usr/bin run those of the chosen Xcode, and stay as they are when that is replaced."""
    with open(path, "rb") as file:
        is_shim = file.read(4) in _MACHO_MAGICS and b"/libxcselect.dylib" in file.read(_SHIM_SIZE)
    if not is_shim:
        return path
    found = (process.try_capture(["xcrun", "--find", os.path.basename(path)], env=env) or "").strip()
    if not os.path.isfile(found):
        return path
    return os.path.realpath(found)


def _is_script(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == b"#!"


def _version_line(name: str, env: Mapping[str, str]) -> str:
    output = process.try_capture([name, "--version"], env={**env, "LC_ALL": "C"}) or ""
    # nvcc states its version on a later line.
    lines = [line for line in output.splitlines() if "." in line]
    return lines[0].strip() if lines else os.path.basename(name)
