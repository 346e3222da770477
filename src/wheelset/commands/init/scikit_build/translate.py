"""From a scikit-build-core project to a draft."""

from __future__ import annotations

import re
from functools import partial

from wheelset.commands.init import versions
from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.keys import KeyTranslator
from wheelset.commands.init.scikit_build.packages import found_package, wheel_path
from wheelset.commands.init.scm import configured_options, translate_scm
from wheelset.host.errors import WheelsetError

_DEFAULT_VERSION_REGEX = r"""(?i)^(__version__|VERSION)(?: ?: ?str)? *= *["']v?(?P<value>[^"']+)"""


def translate_scikit_build(existing: Existing) -> Draft:
    if not isinstance(lookup(existing.data, "project.name"), str):
        raise WheelsetError(
            "pyproject.toml: project.name is missing", 'add a [project] table with name = "..."'
        )
    table = lookup(existing.data, "tool.scikit-build", {})
    draft = Draft()
    if table:
        draft.replaces.append("[tool.scikit-build]")
    _add_dynamic_fields(existing, draft)
    keys = {name: value for name, value in table.items() if name != "metadata"}
    KeyTranslator(existing, draft, "tool.scikit-build").translate(keys)
    _keep_cmake_bounds(existing, draft)
    _state_packages(existing, draft)
    return draft


def _state_packages(existing: Existing, draft: Draft) -> None:
    """wheelset finds no package in a namespace by itself, and makes a wheel of metadata alone only when told to."""
    if "packages" in draft.tool:
        return
    found = found_package(existing)
    if any("/" in path for path in found):
        draft.set("packages", found)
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


def _add_dynamic_fields(existing: Existing, draft: Draft) -> None:
    for field in lookup(existing.data, "project.dynamic", []):
        settings = _provider_settings(existing.data, field)
        provider = str(settings.get("provider", "no provider"))
        if field == "version":
            _add_version(existing, draft, provider, settings)
        else:
            draft.by_hand.append(f"project.{field} came from {provider}. Write its value in [project].")


def _add_version(existing: Existing, draft: Draft, provider: str, settings: TomlTable) -> None:
    if provider.endswith("setuptools_scm"):
        translate_scm(existing, draft, configured_options(existing) or {}, partial(wheel_path, existing))
        return
    rewrites_match = "result" in settings or "remove" in settings
    if provider.endswith(".regex") and "input" in settings and not rewrites_match:
        regex = settings.get("regex", _DEFAULT_VERSION_REGEX)
        draft.set("version", {"file": settings["input"], "regex": regex})
        draft.dynamic.append("version")
        return
    versions.freeze(existing, draft, f"The version came from {provider} in a way that has no equivalent")


def _provider_settings(data: TomlTable, field: str) -> TomlTable:
    """The table that says where a dynamic field comes from."""
    entries = lookup(data, "tool.dynamic-metadata")
    if isinstance(entries, list):
        for settings in entries:
            if isinstance(settings, dict) and settings.get("field", "version") == field:
                return settings
    settings = lookup(data, f"tool.scikit-build.metadata.{field}")
    if isinstance(settings, dict):
        return settings
    return {}
