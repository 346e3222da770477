"""Where the version of a setuptools project comes from."""

from __future__ import annotations

import posixpath
import re

from wheelset.commands.init import versions
from wheelset.commands.init.draft import Draft, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.tree import text_of

_VERSION_MODULES = ("_version.py", "version.py", "__version__.py", "__about__.py", "__init__.py")
# A readme or a change log may mention the version without being its source.
_PROSE_FILE = re.compile(r"readme|change|history|news|PKG-INFO|\.(md|rst)$", re.IGNORECASE)


def add_version(existing: Existing, observed: Observed, draft: Draft) -> None:
    scm = observed["scm"] or lookup(existing.data, "tool.setuptools_scm")
    # An empty [tool.setuptools_scm] table also turns it on.
    if scm or scm == {}:
        versions.from_git(existing, draft, _scm_module(observed, scm))
        return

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


def _scm_module(observed: Observed, options: object) -> str | None:
    """The path in the wheel of the module that setuptools-scm generates."""
    if not isinstance(options, dict):
        return None
    module: str = options.get("version_file") or options.get("write_to") or ""
    folder, name = posixpath.split(posixpath.normpath(module))
    if not name.endswith(".py"):
        return None
    # The module itself may not exist yet, but it goes where the other files of its folder go.
    for file in observed["files"]:
        if posixpath.dirname(file["source"]) == folder:
            return posixpath.join(posixpath.dirname(file["path"]), name)
    return None
