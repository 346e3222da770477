"""Keeps builds incremental when the build environment is new each time.

An isolated build gets its dependencies in a temporary folder, with fresh dates. Compiling against them
would change every command line. So those that hold headers or CMake files are mirrored in the build dir,
and a mirrored file is touched only when its hash in RECORD changes.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce import stored
from wheelset.produce.build_dir import BuildDir
from wheelset.target import Python, Target
from wheelset.target.installed import Distribution
from wheelset.target.python import executable_name, is_temporary

FORMAT = 1
_INDEX = "mirror.json"
_NATIVE_SUFFIXES = (*HEADER_SUFFIXES, ".cmake")


class MirrorIndex(NamedTuple):
    digests: dict[str, str]
    """The hash of each file in the mirror, by absolute path."""

    @classmethod
    def read(cls, mirror: Path) -> MirrorIndex:
        """A missing or damaged index reads as empty."""
        try:
            return cls(stored.dict_of(storage.load_state(mirror / _INDEX, FORMAT), str))
        except stored.DamagedState:
            return cls({})

    def write(self, mirror: Path) -> None:
        storage.save_state(mirror / _INDEX, FORMAT, self.digests)


class _Original(NamedTuple):
    """A file in the isolated environment."""

    path: Path
    digest: str


def stabilize(target: Target, build_dir: BuildDir) -> Target:
    """The target, with paths that stay the same from one isolated build to the next."""
    python = target.python
    if not any(map(is_temporary, python.site_dirs)):
        return target

    mirror = build_dir.mirror
    site = mirror / "site"
    scripts = mirror / "bin"
    link = mirror / "venv"
    originals = _files_to_mirror(target, site, scripts)
    index = MirrorIndex.read(mirror)
    outdated = _outdated_files(originals, index)
    if build_dir.is_read_only:
        build_dir.outdated.update(outdated)
    else:
        if outdated:
            _update_mirror(mirror, originals, index, outdated)
        site.mkdir(parents=True, exist_ok=True)
        _link_environment(python, link)

    module_path = [str(site)]
    if target.env.get("PYTHONPATH"):
        module_path.append(target.env["PYTHONPATH"])
    env = {**target.env, "PYTHONPATH": os.pathsep.join(module_path)}
    stable = python._replace(
        executable=_stable_executable(python, link),
        site_dirs=[str(site), *python.site_dirs],
        scripts_dir=str(scripts),
    )
    return Target(stable, target.platform, env, target.cross, target.cuda_wheels)


def _files_to_mirror(target: Target, site: Path, scripts: Path) -> dict[str, _Original]:
    """The files that belong in the mirror, by their paths there."""
    ninja = executable_name("ninja")
    originals = {}
    for distribution in filter(_is_mirrored, target.installed):
        for path, digest in distribution.files.items():
            if not path.startswith("../") and not path.endswith(".pyc"):
                original = _Original(distribution.site / path, digest or distribution.version)
                originals[str(site / path)] = original
            elif path.endswith("/" + ninja):
                originals[str(scripts / ninja)] = _Original(distribution.site / path, digest)
    return originals


def _is_mirrored(distribution: Distribution) -> bool:
    if distribution.name == "wheelset" or not is_temporary(str(distribution.site)):
        return False
    # CMake's cache holds Ninja's path, so that must be stable too.
    if distribution.name == "ninja":
        return True
    return any(path.endswith(_NATIVE_SUFFIXES) for path in distribution.files)


def _outdated_files(originals: dict[str, _Original], index: MirrorIndex) -> set[str]:
    """The paths in the mirror that must be added, replaced or removed."""
    outdated = index.digests.keys() - originals.keys()
    for path, original in originals.items():
        if index.digests.get(path) != original.digest or not os.path.exists(path):
            outdated.add(path)
    return outdated


def _update_mirror(
    mirror: Path, originals: dict[str, _Original], index: MirrorIndex, outdated: set[str]
) -> None:
    # Without an index nothing in the mirror can be trusted, so an interrupted update starts again.
    (mirror / _INDEX).unlink(missing_ok=True)
    if not index.digests:
        storage.remove_tree(mirror)

    for path in outdated - originals.keys():
        Path(path).unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(os.path.dirname(path))

    for path, original in originals.items():
        if path not in outdated or not original.path.is_file():
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if path in index.digests:
            Path(path).unlink(missing_ok=True)
            # A copy has today's date, so Ninja sees the change. A link would have the installer's.
            shutil.copy(original.path, path)
        else:
            storage.link_or_copy(original.path.resolve(), path)

    MirrorIndex({path: original.digest for path, original in originals.items()}).write(mirror)


def _is_in_temporary_venv(python: Python) -> bool:
    return is_temporary(python.prefix) and Path(python.executable).is_relative_to(python.prefix)


def _link_environment(python: Python, link: Path) -> None:
    if not _is_in_temporary_venv(python):
        return
    # Windows allows symbolic links only in developer mode.
    with suppress(OSError):
        link.unlink(missing_ok=True)
        link.symlink_to(python.prefix, target_is_directory=True)


def _stable_executable(python: Python, link: Path) -> str:
    if _is_in_temporary_venv(python) and link.is_symlink():
        return str(link / Path(python.executable).relative_to(python.prefix))
    return python.executable
