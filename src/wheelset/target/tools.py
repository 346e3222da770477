"""Finding cmake, ninja and patchelf in versions that work."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from wheelset.host.errors import WheelsetError
from wheelset.host.user_cache import cache_dir
from wheelset.target.python import Python, executable_name, is_temporary

# The hook that we include in a project needs deferred calls and source properties across folders.
CMAKE = ">=3.21"
NINJA = ">=1.11"
# Older versions, and 0.18.0, write libraries whose segments are misaligned.
PATCHELF = ">=0.14.5,!=0.18.0.*"
SWIG = ">=3"
# For `replace-needed`, and for its list of Windows' own DLLs.
DELVEWHEEL = ">=1.13.2,<2"

FORMAT = 1
_VERSION = r"\d+\.\d+(?:\.\d+)?"


class MissingTool(WheelsetError):
    """No installed version of a tool is acceptable."""


class Tool(NamedTuple):
    path: str
    version: str


def find_tool(name: str, versions: str, python: Python, env: Mapping[str, str]) -> Tool | None:
    """The first installed tool of this name whose version is in the range `versions`."""
    allowed = SpecifierSet(versions)
    for tool in _candidates(name, python, env):
        if allowed.contains(tool.version):
            return tool
    return None


def need_tool(name: str, versions: str, python: Python, env: Mapping[str, str], purpose: str) -> Tool:
    """Like `find_tool`, but raises MissingTool if there is none."""
    if tool := find_tool(name, versions, python, env):
        return tool
    found = "none is installed"
    if unsuitable := next(_candidates(name, python, env), None):
        found = f"{unsuitable.path} is {unsuitable.version}"
    raise MissingTool(
        f"{purpose} needs {name}{versions}, and {found}",
        f'run `pip install "{name}{versions}"`; for an isolated build, add it to build-system.requires',
    )


def _candidates(name: str, python: Python, env: Mapping[str, str]) -> Iterator[Tool]:
    # PyPI's cmake comes first by its real path, since its script on PATH starts a Python each time.
    folders = [os.path.join(site, name, "data", "bin") for site in python.site_dirs]
    folders.append(python.scripts_dir)
    folders += env.get("PATH", os.defpath).split(os.pathsep)
    for folder in dict.fromkeys(folders):
        path = os.path.abspath(os.path.join(folder, executable_name(name)))
        if not folder or not os.path.isfile(path):
            continue
        if version := _version(path, frozenset(env.items())):
            yield Tool(path, version)


@cache
def _version(path: str, variables: frozenset[tuple[str, str]]) -> str | None:
    """Starting the tools would be a third of what a `get_requires` hook costs, so versions are cached on disk."""
    env = dict(variables)
    cache_file = _cache_file(path, env)
    if cache_file is None:
        return _ask_version(path, env)
    if cached := _load_version(cache_file):
        return cached
    version = _ask_version(path, env)
    if version:
        _save_version(cache_file, version)
    return version


def _ask_version(path: str, env: Mapping[str, str]) -> str | None:
    # Imported here to keep subprocess out of the `get_requires` hooks, which rarely get this far.
    from wheelset.host import process

    # SWIG knows the usual spelling only since 4.1.
    flag = "-version" if Path(path).stem == "swig" else "--version"
    output = process.try_capture([path, flag], env=env) or ""
    if match := re.search(_VERSION, output):
        return match[0]
    return None


def _load_version(cache_file: Path) -> str | None:
    with suppress(OSError, ValueError):
        # The newline shows that the file was written to its end.
        if match := re.fullmatch(rf"({_VERSION})\n", cache_file.read_bytes().decode()):
            return match[1]
    return None


def _save_version(cache_file: Path, version: str) -> None:
    with suppress(OSError):
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        cache_file.write_bytes(f"{version}\n".encode())


def _cache_file(path: str, env: Mapping[str, str]) -> Path | None:
    """None for a script or a shim, which can start another version tomorrow without changing."""
    real = os.path.realpath(path)
    name = os.path.basename(real)
    # On Windows, pip's launchers are executables too.
    may_be_shim = os.name == "nt" or name != os.path.basename(path)
    if may_be_shim or is_temporary(path):
        return None
    with suppress(OSError), open(real, "rb") as file:
        if file.read(2) != b"#!":
            stat = os.fstat(file.fileno())
            identity = f"{name}-{stat.st_ino}-{stat.st_size}-{stat.st_ctime_ns}"
            return cache_dir(env) / "probes" / f"tools-{FORMAT}" / identity
    return None
