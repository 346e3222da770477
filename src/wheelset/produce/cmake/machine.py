"""What a run of CMake finds on this machine. It is noted after each run, and asked again before the next."""

from __future__ import annotations

import json
from collections.abc import Iterable

from wheelset.host import process
from wheelset.host.fingerprints import stamp_of
from wheelset.produce.cmake.project import CMakeProject
from wheelset.target.python import is_temporary

# The variable that names each language's compiler, and the name that CMake tries first without it.
COMPILERS = {
    "C": ("CC", "cc"),
    "CXX": ("CXX", "c++"),
    "CUDA": ("CUDACXX", "nvcc"),
    "HIP": ("HIPCXX", "hipcc"),
    "Fortran": ("FC", "gfortran"),
}


def descriptions_of(project: CMakeProject, commands: Iterable[str]) -> dict[str, str | None]:
    return {command: process.try_capture(json.loads(command), env=project.env) for command in commands}


def compiler_stamp(path: str) -> list[int]:
    """A compiler's size and modification time."""
    return stamp_of(path)[:2]


def toolchain_of(project: CMakeProject, languages: Iterable[str], compilers: Iterable[str]) -> dict[str, str]:
    """The identity of the compilers that CMake found, and of those that it would find now."""
    toolchain = project.build.toolchain
    names = list(compilers)
    for language in languages:
        variable, default = COMPILERS[language]
        command = toolchain.stated(variable) or [default]
        names.append(command[0])
    return toolchain.identity(*names)


def programs_on_path(project: CMakeProject, names: Iterable[str]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for name in sorted(names):
        path = process.which(name, project.env)
        # Each isolated build has its programs in a new folder.
        found[name] = "temporary" if path and is_temporary(path) else path
    return found
