"""From a scikit-build-core project to a draft."""

from __future__ import annotations

import re

from wheelset.commands.init.draft import Draft, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.metadata import add_dynamic_fields
from wheelset.commands.init.scikit_build.packages import found_package
from wheelset.commands.init.scikit_build.sdist import translate_sdist_rules
from wheelset.commands.init.scikit_build.settings import translate_settings
from wheelset.host.errors import WheelsetError
from wheelset.resolve.merging import default_packages


def translate_scikit_build(existing: Existing) -> Draft:
    if not isinstance(lookup(existing.data, "project.name"), str):
        raise WheelsetError(
            "pyproject.toml: project.name is missing", 'add a [project] table with name = "..."'
        )
    draft = Draft()
    if lookup(existing.data, "tool.scikit-build"):
        draft.replaces.append("[tool.scikit-build]")
    add_dynamic_fields(existing, draft)
    values = translate_settings(existing, draft, is_read=lambda _: True)
    translate_sdist_rules(existing, values, draft)
    _keep_cmake_bounds(existing, draft)
    _state_packages(existing, draft)
    return draft


def _state_packages(existing: Existing, draft: Draft) -> None:
    """wheelset looks for a package by other rules, and makes a wheel of metadata alone only when told to."""
    if "packages" in draft.tool:
        return
    found = found_package(existing)
    if found != default_packages(existing.root, lookup(existing.data, "project.name")):
        draft.set("packages", found or [])
    elif not found and draft.tool.get("cmake") is False:
        draft.set("packages", [])


def _keep_cmake_bounds(existing: Existing, draft: Draft) -> None:
    """CMake is removed from `build-system.requires`, so its bounds move to `cmake.version`."""
    if draft.tool.get("cmake") is False or lookup(draft.tool, "cmake.version"):
        return
    for line in lookup(existing.data, "build-system.requires", []):
        if match := re.fullmatch(r"cmake\s*([<>=~!][^;]*)", line.strip()):
            draft.set("cmake.version", match[1].strip())
            return
