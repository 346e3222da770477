"""Files that CMake would install outside the wheel. DESTDIR diverts them, so that nothing outside the build dir changes."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.produce.build import Build
from wheelset.produce.cmake.stage import STAGE_DIRS, staged_files
from wheelset.wheel.content import OnDisk

HINT = (
    "use a relative DESTINATION, or one below "
    "${SKBUILD_PLATLIB_DIR}, ${SKBUILD_SCRIPTS_DIR}, ${SKBUILD_HEADERS_DIR} or ${SKBUILD_DATA_DIR}"
)


@contextmanager
def build_dir_shown_in(destdir: Path, build: Build) -> Iterator[None]:
    """Link the build dir into DESTDIR, so that scripts find what is installed whether they honour DESTDIR or not."""
    root = build.build_dir.root
    link = destdir / root.relative_to(root.anchor)
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        _link_folder(link, root)
    except OSError:
        # Without links, `settle` moves the files afterwards.
        yield
        return
    try:
        yield
    finally:
        link.unlink()


def _link_folder(link: Path, target: Path) -> None:
    if sys.platform == "win32":
        # Unlike a symbolic link, a junction needs no privilege.
        import _winapi

        _winapi.CreateJunction(str(target), str(link))
    else:
        link.symlink_to(target)


def settle(build: Build, destdir: Path) -> None:
    """Move what belongs in the wheel to the stage, and say what is left out."""
    stage = build.build_dir.stage
    outside = {}
    for file in _files_in(destdir):
        meant = Path(stage.anchor, file.relative_to(destdir))
        if any(meant.is_relative_to(stage / name) for name in STAGE_DIRS):
            _move(file, meant)
        elif not meant.is_relative_to(build.build_dir.cmake):
            outside[meant] = file

    names = {os.path.basename(path) for path in staged_files(build.build_dir)}
    binaries = {meant for meant, file in outside.items() if _is_binary(file) and meant.name not in names}
    lost = []
    for meant, file in outside.items():
        place = _place_in_package(build, meant)
        if place and os.path.lexists(place):
            continue
        # scikit-build-core reads the packages after the install, and so finds there what git does not ignore.
        if place and (meant in binaries or not _is_ignored(build, meant)):
            _move(file, place)
        elif meant.name in names:
            report.detail(f"not installing a second copy to {meant}")
        else:
            lost.append(meant)
    _report_lost(build, lost, binaries)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.move(file, target)


def _is_binary(file: Path) -> bool:
    """A link to a binary counts, since a library's chain of names must stay together."""
    return file.is_file() and looks_binary(file.name, OnDisk(file))


def _place_in_package(build: Build, meant: Path) -> Path | None:
    """Where the stage would hold a file that is meant for the source folder of a Python package."""
    for path, source in build.plan.config.package_sources.items():
        folder = build.path(source)
        if meant.is_relative_to(folder):
            return build.build_dir.stage / "platlib" / path / meant.relative_to(folder)
    return None


def _is_ignored(build: Build, path: Path) -> bool:
    # What git lists as ignored are only the files that exist.
    if checkout := build.plan.checkout:
        with suppress(WheelsetError):
            return checkout.ignores(str(path))
    return build.ignored(str(path))


def _is_in_source_tree(build: Build, path: Path) -> bool:
    return path.is_relative_to(build.plan.root) and not path.is_relative_to(build.build_dir.root)


def _report_lost(build: Build, lost: list[Path], binaries: set[Path]) -> None:
    if not lost:
        return
    # A copy in the source tree is for developers. A binary that is meant for the system is missed in the wheel.
    missed = [path for path in lost if path in binaries and not _is_in_source_tree(build, path)]
    if missed or not staged_files(build.build_dir):
        paths = [str(path) for path in missed or lost]
        raise WheelsetError("CMake would install these files outside the wheel:" + listing(paths), HINT)
    paths = [str(path) for path in lost]
    report.warn(
        "CMake would install these files outside the wheel, so they are left out:" + listing(paths), HINT
    )
