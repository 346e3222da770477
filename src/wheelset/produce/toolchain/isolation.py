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

from wheelset.host import storage
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce.build_dir import BuildDir
from wheelset.target import Target
from wheelset.target.python import executable_name, is_temporary

FORMAT = 1


def stabilize(target: Target, build_dir: BuildDir) -> Target:
    folder = build_dir.mirror
    python = target.python
    if not any(map(is_temporary, python.site_dirs)):
        return target
    site, scripts = folder / "site", folder / "bin"
    _mirror(_native_files(target, site, scripts), folder / "mirror.json")
    site.mkdir(parents=True, exist_ok=True)
    executable = _stable_executable(target, folder / "venv")
    env = {
        **target.env,
        "PYTHONPATH": os.pathsep.join(filter(None, (str(site), target.env.get("PYTHONPATH")))),
    }
    stable = python._replace(
        executable=executable, site_dirs=[str(site), *python.site_dirs], scripts_dir=str(scripts)
    )
    return Target(stable, target.platform, env, target.cross)


def _native_files(target: Target, site: Path, scripts: Path) -> dict[str, tuple[Path, str]]:
    """Each file of the mirror, with its source and hash."""
    files = {}
    for distribution in target.installed:
        wanted = distribution.name == "ninja" or any(
            path.endswith((*HEADER_SUFFIXES, ".cmake")) for path in distribution.files
        )
        if not wanted or distribution.name == "wheelset" or not is_temporary(str(distribution.site)):
            continue
        for path, digest in distribution.files.items():
            if not path.startswith("../") and not path.endswith(".pyc"):
                files[str(site / path)] = (distribution.site / path, digest or distribution.version)
            elif path.endswith("/" + executable_name("ninja")):
                files[str(scripts / executable_name("ninja"))] = (distribution.site / path, digest)
    return files


def _mirror(files: dict[str, tuple[Path, str]], index: Path) -> None:
    known = storage.load_state(index, FORMAT)
    wanted = {path: digest for path, (_, digest) in files.items()}
    if known == wanted and all(map(os.path.exists, wanted)):
        return
    # Without an index nothing in the mirror can be trusted, so an interrupted update starts again.
    index.unlink(missing_ok=True)
    if not known:
        storage.remove_tree(index.parent)
    for path in known.keys() - wanted.keys():
        Path(path).unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(os.path.dirname(path))
    for path, (source, digest) in files.items():
        if (known.get(path) == digest and os.path.exists(path)) or not source.is_file():
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if path in known:
            Path(path).unlink(missing_ok=True)
            # A copy has today's date, which tells Ninja; a link would have the installer's.
            shutil.copy(source, path)
        else:
            storage.link_or_copy(source.resolve(), path)
    storage.save_state(index, FORMAT, wanted)


def _stable_executable(target: Target, link: Path) -> str:
    python = target.python
    if is_temporary(python.prefix) and Path(python.executable).is_relative_to(python.prefix):
        with suppress(OSError):
            link.unlink(missing_ok=True)
            link.symlink_to(python.prefix, target_is_directory=True)
            return str(link / Path(python.executable).relative_to(python.prefix))
    return python.executable
