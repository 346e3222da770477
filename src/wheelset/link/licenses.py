"""Packs the licences of bundled libraries."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.host import report
from wheelset.link.system_packages import SystemPackage
from wheelset.link.systems.windows_dlls import is_visual_cxx_runtime
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import METADATA, Entry
from wheelset.wheel.wheel import Wheel

# METADATA does not list these files, since an installer may have asked for it before anything was linked.
FOLDER = "licenses/bundled"
_LICENSES = f"{METADATA}/licenses/"


def pack_licenses(wheel: Wheel, packages: Mapping[Path, SystemPackage | None], *, from_project: bool) -> None:
    """`packages` has each bundled file, with the package that it came from."""
    without = []
    for file, package in packages.items():
        licenses = _licenses_of(file, package)
        for name, source in licenses.items():
            entry = Entry(f"{METADATA}/{FOLDER}/{name}", OnDisk(source), f"bundling {file}", native=True)
            wheel.manifest.replace(entry)
        # Microsoft's terms for its runtime ask for no notice.
        if not (licenses or _is_supplied(wheel, file) or is_visual_cxx_runtime(file.name.lower())):
            without.append(file)
    if without:
        names = ", ".join(sorted(file.name for file in without))
        example = f"licenses/{_short_name(min(without))}.txt"
        remedy = f"list a file such as {example} in project.license-files"
        if not from_project:
            remedy = (
                f"add a file such as {example} to the wheel's dist-info folder, "
                "with `wheel unpack` and `wheel pack` or in its build"
            )
        report.warn(
            f"{wheel.id.name} bundles {names}, for which no licence file was found",
            f"most licences must travel with the code: {remedy}",
        )


def _licenses_of(file: Path, package: SystemPackage | None) -> dict[str, Path]:
    if package and package.licenses:
        return {f"{package.name}/{name}": source for name, source in package.licenses.items()}
    for folder in file.parents:
        # A CUDA toolkit is often in no package database.
        if os.path.isfile(folder / "EULA.txt") and any(folder.glob("bin/nvcc*")):
            return {"cuda/EULA.txt": folder / "EULA.txt"}
    return {}


def _is_supplied(wheel: Wheel, file: Path) -> bool:
    """Whether the path of one of the project's own licence files names this library."""
    name = re.escape(_short_name(file).removeprefix("lib"))
    as_word = re.compile(rf"(?<![a-z0-9])(lib)?{name}(?![a-z])", re.IGNORECASE)
    return any(as_word.search(path) for path in _own_licenses(wheel))


def _own_licenses(wheel: Wheel) -> list[str]:
    """Those that METADATA lists, and those that were added to the finished wheel."""
    paths = wheel.metadata.all("License-File")
    for entry in wheel.manifest:
        if entry.path.startswith(_LICENSES) and not entry.path.startswith(f"{METADATA}/{FOLDER}/"):
            paths.append(entry.path.removeprefix(_LICENSES))
    return paths


def _short_name(file: Path) -> str:
    """Such as libfoo, for libfoo-1.2.so.3."""
    return re.split(r"\.|-\d", file.name, maxsplit=1)[0]
