"""Where CMake looks for packages: prebuilt parts, and the distributions in the build environment."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.config.model import CMake
from wheelset.host import process
from wheelset.host.utf8 import python_options
from wheelset.produce.build import Build
from wheelset.target.installed import Distribution
from wheelset.target.python import is_temporary

_LOCATE_ENTRY_POINT = """
import pkgutil, sys
found = pkgutil.resolve_name(sys.argv[1])
if isinstance(found, str) and all(part.isidentifier() for part in found.split(".")):
    found = pkgutil.resolve_name(found)
print(list(found.__path__)[0] if hasattr(found, "__path__") else found)
"""


def prefix_path(build: Build) -> list[str]:
    """The folders of CMAKE_PREFIX_PATH."""
    folders = list(build.prefixes)
    folders += [Path(folder) for _, folder in _entry_point_folders(build, "cmake.prefix")]
    if torch := build.target.installed.get("torch"):
        folders.append(torch.site / "torch/share/cmake")
    folders += [Path(site) for site in build.target.python.site_dirs if _is_searched(build, site)]
    return [folder.as_posix() for folder in folders]


def module_path(build: Build, cmake: CMake) -> list[str]:
    """The folders of CMAKE_MODULE_PATH."""
    folders = [folder for _, folder in _entry_point_folders(build, "cmake.module")]
    # Only on request, since its FindCython and FindNumPy would hide a project's own.
    if cmake.scikit_build_modules and (classic := build.target.installed.get("scikit-build")):
        folders.insert(0, (classic.site / "skbuild/resources/cmake").as_posix())
    return folders


def package_roots(build: Build) -> dict[str, str]:
    """The `<Package>_ROOT` variables, in both spellings that CMake knows."""
    roots = {}
    for name, folder in _entry_point_folders(build, "cmake.root"):
        roots[f"{name}_ROOT"] = folder
        roots[f"{name.upper()}_ROOT"] = folder
    return roots


def _is_searched(build: Build, site: str) -> bool:
    if Path(site) == build.build_dir.mirror / "site":
        return True
    # Any other folder on the module path may be an editable install of this very project.
    return not is_temporary(site) and site.endswith(("site-packages", "dist-packages"))


def _entry_point_folders(build: Build, group: str) -> list[tuple[str, str]]:
    """Each with the name of its entry point, which many distributions call "any"."""
    own_packages = {part.package for part in build.plan.config.parts.values()}
    folders = []
    for distribution in build.target.installed:
        if distribution.name == "scikit-build":
            # Outside its own setup(), its entry point names an empty folder, and finding that imports setuptools.
            continue
        for name, value in distribution.entry_points(group).items():
            # An earlier build of the project's own library must not stand in for the one being built.
            if value not in own_packages:
                folders.append((name, _locate(build, distribution, value).as_posix()))
    return folders


def _locate(build: Build, distribution: Distribution, value: str) -> Path:
    """The folder that an entry point names. It is imported only if its name does not tell."""
    folder = distribution.site.joinpath(*value.split("."))
    if ":" not in value and folder.is_dir():
        return folder

    python = build.target.python.executable
    if not os.path.exists(python):
        # A read-only mirror still links to the last build's environment, which is gone.
        python = build.plan.target.python.executable
    # -B keeps bytecode out of the mirror.
    command = [python, *python_options(), "-B", "-c", _LOCATE_ENTRY_POINT, value]
    hint = f"the CMake entry point {value} of {distribution.name} is broken; reinstall or remove it"
    return Path(process.capture(command, env=build.target.env, hint=hint).strip())
