"""Taking the build dir out of installed CMake and pkg-config files, which name it if a destination is absolute."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from wheelset.config.model import CMake
from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.produce.build import Build
from wheelset.produce.cmake.defines import install_prefix
from wheelset.produce.cmake.moves import moved
from wheelset.produce.cmake.stage import SCHEME_DIRS
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, scheme_of

# How each kind of file names its own folder.
_OWN_FOLDER = {".cmake": "${CMAKE_CURRENT_LIST_DIR}", ".pc": "${pcfiledir}"}
# What configure_package_config_file() makes of a folder that is spelled through the prefix.
_THROUGH_PREFIX = re.compile(rf"\$\{{PACKAGE_PREFIX_DIR\}}(?=(?:/\.\.)+/(?:{'|'.join(SCHEME_DIRS)})\b)")
_NOWHERE = "/nonexistent"


def relocate(build: Build, cmake: CMake, entries: Iterable[Entry]) -> None:
    """Make their paths relative to the file itself."""
    root = build.build_dir.root
    spellings = sorted({root.as_posix(), root.resolve().as_posix()}, key=len, reverse=True)
    mention = re.compile(rf"""(?:{"|".join(map(re.escape, spellings))})(?![\w.-])(/[^\s"';:>)]*)?""")
    dangling = []
    for entry in entries:
        if posixpath.splitext(entry.path)[1] not in _OWN_FOLDER or scheme_of(entry.path) == "{metadata}":
            continue
        old = os.fsdecode(entry.content.read())
        absolute = _THROUGH_PREFIX.sub(lambda _: install_prefix(build, cmake).as_posix(), old)
        new = _relocated(build, cmake, entry.path, absolute, mention)
        if new == old:
            continue
        entry.content = Generated(os.fsencode(new))
        entry.copy_of = None
        entry.real_path = None
        if new.count(_NOWHERE) > old.count(_NOWHERE):
            dangling.append(entry.path)
    if dangling:
        report.warn(
            "these installed files named paths in the build dir that the wheel lacks, "
            f"and now say {_NOWHERE} instead:" + listing(dangling),
            "if their users need those files, install them, and put the old paths in $<BUILD_INTERFACE:...>",
        )


def _relocated(build: Build, cmake: CMake, path: str, text: str, mention: re.Pattern[str]) -> str:
    installed = _scheme_folders(build)
    here = posixpath.dirname(_installed_path(installed, path))
    own_folder = _OWN_FOLDER[posixpath.splitext(path)[1]]
    build_dir = build.build_dir
    places = {build_dir.stage / name: installed.get(scheme) for name, scheme in SCHEME_DIRS.items()}
    # The packages of an isolated build, which are beside the wheel's if it depends on them.
    places[build_dir.mirror / "site"] = installed[""]

    def replacement(match: re.Match[str]) -> str:
        inner_path = match[1] or ""
        named = Path(os.path.normpath(f"{build_dir.root}{inner_path}"))
        for folder, place in places.items():
            if place and named.is_relative_to(folder):
                relative = named.relative_to(folder).as_posix()
                target = posixpath.join(place, relative)
                if cmake.move and place == installed[""] and folder.parent == build_dir.stage:
                    # `moved` places files, and this may be a folder.
                    target = _installed_path(installed, posixpath.dirname(moved(f"{relative}/-", cmake.move)))
                final_slash = "/" if inner_path.endswith("/") else ""
                return f"{own_folder}/{posixpath.relpath(target, here)}{final_slash}"
        return _NOWHERE + inner_path

    return mention.sub(replacement, text)


def _installed_path(installed: dict[str, str], path: str) -> str:
    scheme = scheme_of(path)
    return posixpath.join(installed[scheme], path.removeprefix(scheme).lstrip("/"))


def _scheme_folders(build: Build) -> dict[str, str]:
    """Where a virtual environment has each scheme. Only a path from one scheme to another depends on that."""
    python = build.plan.target.python
    major, minor = python.version[:2]
    version = f"python{major}.{minor}"
    headers = f"/include/site/{version}/{build.plan.main.name}"
    if build.plan.target.platform.os == "windows":
        return {"": "/Lib/site-packages", "{scripts}": "/Scripts", "{headers}": headers, "{data}": "/"}
    if python.free_threaded:
        version += "t"
    return {"": f"/lib/{version}/site-packages", "{scripts}": "/bin", "{headers}": headers, "{data}": "/"}
