"""Supplying the old build with the requirements that this Python lacks."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.user_cache import cache_dir
from wheelset.target import environments
from wheelset.wheel.names import normalize, requirement_name

_PROGRAMS = ("cmake", "ninja", "swig")
_COMPLETE = ".complete"
_SETUPTOOLS_WITH_BDIST_WHEEL = "setuptools>=70.1"
_UPPER_BOUNDS = ("<", "<=", "==", "===", "~=")


def for_bdist_wheel(requirements: list[str]) -> list[str]:
    """What gives a build with these requirements the command that makes wheels.

    A virtual environment of Python 3.11 or older starts with a setuptools that lacks it.
    """
    for requirement in map(_parse, requirements):
        is_capped = any(specifier.operator in _UPPER_BOUNDS for specifier in requirement.specifier)
        if normalize(requirement.name) == "setuptools" and is_capped:
            return ["setuptools", "wheel"]
    return [_SETUPTOOLS_WITH_BDIST_WHEEL]


def provide(requirements: list[str], env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with a cached folder on its search paths that holds the missing requirements."""
    missing = sorted({line for line in requirements if _is_missing(line, env)})
    if not missing:
        return dict(env)
    identity = repr([sys.prefix, sys.version, missing])
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    folder = cache_dir(env) / "environments" / f"old-build-{digest}"
    with storage.locked(folder.with_name(folder.name + ".lock"), str(folder)):
        if not (folder / _COMPLETE).exists():
            _install(missing, folder, env)
    return {
        **env,
        "PYTHONPATH": _prepend(folder, env.get("PYTHONPATH", "")),
        "PATH": _prepend(folder / "bin", env.get("PATH", "")),
    }


def _parse(line: str) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement:
        raise WheelsetError(
            f'the build requirement "{line}" is not valid', "write it as PEP 508 says"
        ) from None


def _is_missing(line: str, env: Mapping[str, str]) -> bool:
    requirement = _parse(line)
    if requirement.marker and not requirement.marker.evaluate():
        return False
    name = normalize(requirement.name)
    if name in _PROGRAMS and process.which(name, env):
        return False
    version = _installed_version(name, env)
    if name != "torch":
        return version is None or not requirement.specifier.contains(version, prereleases=True)
    if version is None:
        raise WheelsetError(
            "the old build needs torch, which is not installed, and is too large to download automatically",
            f"install the torch that you build against for {sys.executable}, and run `wheelset init` again",
        )
    return False


def _installed_version(name: str, env: Mapping[str, str]) -> str | None:
    path = [*env.get("PYTHONPATH", "").split(os.pathsep), *sys.path]
    for distribution in metadata.distributions(name=name, path=[folder for folder in path if folder]):
        return distribution.version
    return None


def _install(requirements: list[str], folder: Path, env: Mapping[str, str]) -> None:
    """One level at a time, since an installer would fetch again what this Python has, torch included."""
    report.step(f"fetching {', '.join(requirements)} into wheelset's cache")
    storage.remove_tree(folder)
    with_folder = {**env, "PYTHONPATH": _prepend(folder, env.get("PYTHONPATH", ""))}
    fetched: set[str] = set()
    while requirements:
        arguments: list[str | Path] = ["--no-deps", "--upgrade", "--target", folder, *requirements]
        environments.install(sys.executable, arguments, env, quiet=True)
        fetched.update(map(requirement_name, requirements))
        needs = [need for line in requirements for need in _needs(Requirement(line), folder)]
        requirements = [
            line for line in needs if requirement_name(line) not in fetched and _is_missing(line, with_folder)
        ]
    (folder / _COMPLETE).touch()


def _needs(requirement: Requirement, folder: Path) -> Iterator[str]:
    """What a distribution in the folder requires on this machine, without markers."""
    for distribution in metadata.distributions(name=requirement.name, path=[str(folder)]):
        for need in map(Requirement, distribution.requires or ()):
            if not need.marker or any(
                need.marker.evaluate({"extra": extra}) for extra in ("", *requirement.extras)
            ):
                need.marker = None
                yield str(need)


def _prepend(folder: Path, search_path: str) -> str:
    return os.pathsep.join(item for item in (str(folder), search_path) if item)
