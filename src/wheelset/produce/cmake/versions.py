"""Which versions of CMake can build a project."""

from __future__ import annotations

import re
from pathlib import Path

from packaging.version import Version

from wheelset.config.model import CMake
from wheelset.resolve.spec import BuildSpec
from wheelset.target import tools
from wheelset.target.abi import StableAbi

# FindPython learned of the stable ABI in this release.
_CMAKE_FOR_ABI3 = ">=3.26"
_CMAKE_MINIMUM = r"(?aim)^[ \t]*cmake_minimum_required\s*\(\s*VERSION\s+\"?(\d+(?:\.\d+)+)"


def cmake_versions(spec: BuildSpec, cmake: CMake) -> str:
    """The CMake versions that both wheelset and the project accept, with one lower bound."""
    bounds = [tools.CMAKE]
    if cmake.version:
        bounds.append(cmake.version)
    if StableAbi.parse(spec.config.python_tag or ""):
        bounds.append(_CMAKE_FOR_ABI3)
    if minimum := _cmake_minimum_required(spec.project.root / cmake.source_dir / "CMakeLists.txt"):
        bounds.append(f">={minimum}")
    lower_bounds = [bound for bound in bounds if re.fullmatch(r">=[\d.]+", bound)]
    other_bounds = [bound for bound in bounds if bound not in lower_bounds]
    highest = max(lower_bounds, key=lambda bound: Version(bound.removeprefix(">=")).release)
    return ",".join([highest, *other_bounds])


def _cmake_minimum_required(lists: Path) -> str | None:
    if not lists.is_file():
        return None
    match = re.search(_CMAKE_MINIMUM, lists.read_text(encoding="utf-8-sig", errors="replace"))
    return match[1] if match else None
