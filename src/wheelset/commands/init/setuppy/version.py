"""Where the version of a setuptools project comes from."""

from __future__ import annotations

import ast
import posixpath
import re
from functools import partial

from wheelset.commands.init import versions
from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scm import configured_options, translate_scm
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.setuppy.versioneer import translate_versioneer, versioneer_options
from wheelset.commands.init.tree import text_of

_VERSION_MODULES = ("_version.py", "version.py", "__version__.py", "__about__.py", "__init__.py")
# A readme or a change log may mention the version without being its source.
_PROSE_FILE = re.compile(r"readme|change|history|news|PKG-INFO|\.(md|rst)$", re.IGNORECASE)
_SCM_IMPORT = re.compile(r"^\s*(from|import) setuptools_scm\b", re.MULTILINE)
_SCM_FILE_OPTIONS = ("write_to", "write_to_template", "version_file", "version_file_template")


def add_version(existing: Existing, observed: Observed, draft: Draft) -> None:
    built = observed["metadata"]["version"]
    wheel_path = partial(_wheel_path, observed)
    if (versioneer := versioneer_options(existing)) is not None:
        translate_versioneer(existing, draft, versioneer, wheel_path, built)
    elif (scm := _scm_options(existing, observed, draft)) is not None:
        translate_scm(existing, draft, scm, wheel_path, built)
    else:
        _add_stated_version(existing, observed, draft)


def _add_stated_version(existing: Existing, observed: Observed, draft: Draft) -> None:
    version = str(observed["metadata"]["version"] or "0.0.0")
    source = versions.find_source(existing.root, version, _version_candidates(observed))
    if source:
        draft.set("version", source)
        draft.dynamic.append("version")
        return

    draft.project["version"] = version
    is_literal = any(version in text_of(existing.root / name) for name in ("setup.py", "setup.cfg"))
    if not is_literal:
        draft.by_hand.append(
            f"The version was computed, and project.version is now {version}. "
            "Keep it there, or use file or git under [tool.wheelset.version]."
        )


def _version_candidates(observed: Observed) -> list[str]:
    """The files that the version may come from, the likeliest first."""
    candidates = []
    for name in observed["opened"]:
        if name not in ("setup.py", "setup.cfg", "pyproject.toml") and not _PROSE_FILE.search(name):
            candidates.append(name)
    for module in _VERSION_MODULES:
        for file in observed["files"]:
            _package, _, inside_package = file["path"].partition("/")
            if inside_package == module:
                candidates.append(file["source"])
    return candidates


def _scm_options(existing: Existing, observed: Observed, draft: Draft) -> TomlTable | None:
    """None unless the version comes from setuptools-scm."""
    configured = configured_options(existing)
    given = observed["scm"]
    if isinstance(given, dict) and given:
        return {**(configured or {}), **given}

    script = text_of(existing.root / "setup.py")
    calls_it = bool(_SCM_IMPORT.search(script)) and "get_version(" in script
    requires = lookup(existing.data, "build-system.requires", [])
    is_implied = any(re.match(r"setuptools[-_]scm\[.*simple", line) for line in requires)
    if not (given or calls_it or is_implied or configured is not None):
        return None
    if calls_it and not given:
        draft.by_hand.append(
            "setup.py asks setuptools-scm for the version itself. "
            "If it then adds a label, write that as tool.wheelset.local."
        )
    return {**(configured or {}), **_options_in_script(script)}


def _options_in_script(script: str) -> dict[str, str]:
    """The literal options of a call of get_version(), or of a function that is given as use_scm_version."""
    try:
        tree = ast.parse(script)
    except (SyntaxError, ValueError):
        return {}
    pairs: list[tuple[object, ast.expr]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword):
            pairs.append((node.arg, node.value))
        elif isinstance(node, ast.Dict):
            keys = [getattr(key, "value", None) for key in node.keys]
            pairs += zip(keys, node.values, strict=True)
    options = {}
    for name, value in pairs:
        if name in _SCM_FILE_OPTIONS and isinstance(value, ast.Constant) and isinstance(value.value, str):
            options[str(name)] = value.value
    return options


def _wheel_path(observed: Observed, source: str) -> str | None:
    """The file itself may not exist yet, but it goes where the other files of its folder go."""
    if not source:
        return None
    folder, name = posixpath.split(posixpath.normpath(source))
    neighbours = [file for file in observed["files"] if posixpath.dirname(file["source"]) == folder]
    for file in neighbours:
        if posixpath.basename(file["source"]) == name:
            return file["path"]
    # At the top of the project, setuptools packs only the modules that it is given by name.
    if neighbours and posixpath.dirname(neighbours[0]["path"]):
        return posixpath.join(posixpath.dirname(neighbours[0]["path"]), name)
    return None
