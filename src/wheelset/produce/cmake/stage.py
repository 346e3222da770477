"""The stage: the folders that become the wheel. CMake installs there, and a project may write there before that.

Nothing says which files an install wrote, so the stage is set aside before each, and put back before the next build.
"""

from __future__ import annotations

import os
import shutil

from wheelset.host import storage
from wheelset.produce.build_dir import BuildDir

SCHEME_DIRS = {
    "platlib": "",
    "purelib": "",
    "scripts": "{scripts}",
    "headers": "{headers}",
    "data": "{data}",
    "metadata": "{metadata}",
}
"""The folders that CMake installs into, each with its place in the wheel."""
STAGE_DIRS = (*SCHEME_DIRS, "null")
"""The same, and the folder for what is installed only to be dropped."""
ORIGIN = "CMake's install"


def staged_files(build_dir: BuildDir) -> set[str]:
    found: set[str] = set()
    for folder, folders, files in os.walk(build_dir.stage):
        found.update(os.path.join(folder, name) for name in files)
        found.update(filter(os.path.islink, (os.path.join(folder, name) for name in folders)))
    return found


def empty_stage(build_dir: BuildDir) -> None:
    """Projects count on the folders being there, as they are with scikit-build-core."""
    storage.remove_tree(build_dir.stage_before_install)
    storage.remove_tree(build_dir.stage)
    for name in STAGE_DIRS:
        (build_dir.stage / name).mkdir(parents=True)


def set_aside(build_dir: BuildDir) -> None:
    """The install gets copies, which it may change. The originals keep their dates, by which builds go."""
    build_dir.stage.mkdir(exist_ok=True)
    storage.replace(build_dir.stage, build_dir.stage_before_install)
    shutil.copytree(build_dir.stage_before_install, build_dir.stage, symlinks=True)


def undo_install(build_dir: BuildDir) -> None:
    if build_dir.stage_before_install.is_dir():
        storage.remove_tree(build_dir.stage)
        storage.replace(build_dir.stage_before_install, build_dir.stage)
