"""Finding cmake, ninja and patchelf in versions that work."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelset.host.errors import WheelsetError
from wheelset.host.user_cache import cache_dir
from wheelset.target.python import Python, executable_name, is_temporary

# The hook that we include in a project needs deferred calls and source properties across folders.
CMAKE = ">=3.21"
NINJA = ">=1.11"
# Older versions, and 0.18.0, write libraries whose segments are misaligned.
PATCHELF = ">=0.14.5,!=0.18.0.*"

FORMAT = 1
_VERSION = r"\d+\.\d+(?:\.\d+)?"


class MissingTool(WheelsetError):
    pass


class Tool(NamedTuple):
    path: str
    version: str


def find_tool(name: str, versions: str, python: Python, env: Mapping[str, str]) -> Tool | None:
    return next((tool for tool in _candidates(name, python, env) if _allows(versions, tool.version)), None)


def need_tool(name: str, versions: str, python: Python, env: Mapping[str, str], purpose: str) -> Tool:
    if tool := find_tool(name, versions, python, env):
        return tool
    found = next(
        (f"{tool.path} is {tool.version}" for tool in _candidates(name, python, env)), "none is installed"
    )
    raise MissingTool(
        f"{purpose} needs {name}{versions}, and {found}",
        f'run `pip install "{name}{versions}"`; for an isolated build, add it to build-system.requires',
    )


def _candidates(name: str, python: Python, env: Mapping[str, str]) -> Iterator[Tool]:
    # PyPI's cmake comes first by its real path, since its script on PATH starts a Python each time.
    folders = [os.path.join(site, name, "data", "bin") for site in python.site_dirs]
    for folder in dict.fromkeys(
        [*folders, python.scripts_dir, *env.get("PATH", os.defpath).split(os.pathsep)]
    ):
        path = os.path.abspath(os.path.join(folder, executable_name(name)))
        if folder and os.path.isfile(path) and (version := _version(path, frozenset(env.items()))):
            yield Tool(path, version)


@cache
def _version(path: str, variables: frozenset[tuple[str, str]]) -> str | None:
    """Starting the tools would be a third of what a `get_requires` hook costs, so their answers are kept."""
    env = dict(variables)
    kept = _where_kept(path, env)
    with suppress(OSError, ValueError):
        if kept and (match := re.fullmatch(rf"({_VERSION})\n", kept.read_bytes().decode())):
            return match[1]
    from wheelset.host import process

    match = re.search(_VERSION, process.try_capture([path, "--version"], env=env) or "")
    with suppress(OSError):
        if kept and match:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(f"{match[0]}\n".encode())
    return match[0] if match else None


def _where_kept(path: str, env: Mapping[str, str]) -> Path | None:
    """None for a script or a shim, which can start another version tomorrow without changing."""
    real = os.path.realpath(path)
    if os.path.basename(real) != os.path.basename(path) or is_temporary(path):
        return None
    with suppress(OSError), open(real, "rb") as file:
        if file.read(4) in (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"):
            stat = os.fstat(file.fileno())
            name = f"{os.path.basename(real)}-{stat.st_ino}-{stat.st_size}-{stat.st_ctime_ns}"
            return cache_dir(env) / "probes" / f"tools-{FORMAT}" / name
    return None


def _allows(versions: str, version: str) -> bool:
    # Plain lower bounds are by far the usual case, and spare the hooks an import of packaging.
    with suppress(ValueError):
        bounds = [tuple(map(int, bound.removeprefix(">=").split("."))) for bound in versions.split(",")]
        return (*map(int, version.split(".")), 0) >= max(bounds)
    from packaging.specifiers import SpecifierSet

    return SpecifierSet(versions).contains(version)
