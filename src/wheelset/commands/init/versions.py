"""Finding where a project keeps its version, so that the translation does not freeze it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from packaging.version import InvalidVersion, Version

from wheelset.commands.init.draft import Draft
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.tree import text_of
from wheelset.host.git import Archival, Checkout

_ASSIGNMENT = re.compile(r"^__version__\s*(?::\s*str\s*)?=(.*)", re.MULTILINE)
_STRING_LITERAL = re.compile(r"""\s*(["'])(?P<text>.*?)\1\s*(#.*)?""")
_VERSION_LINE = re.compile(
    r"^(?P<prefix>[^\d\n]{0,60}?version[^\d\n]{1,20})\d[\w.+!-]*", re.IGNORECASE | re.MULTILINE
)


def find_source(root: Path, version: str, candidates: list[str]) -> dict[str, str] | None:
    """The `[tool.wheelset.version]` table that reads this version from one of these files."""
    for name in candidates:
        text = text_of(root / name)
        if _same_version(text, version):
            return {"file": name}
        if name.endswith(".py") and _assigns_version(text, version):
            return {"file": name}
        if regex := _regex_for(text, version):
            return {"file": name, "regex": regex}
    return None


def _assigns_version(code: str, version: str) -> bool:
    """Whether the last assignment to `__version__` is this version, as a string literal."""
    values = _ASSIGNMENT.findall(code)
    if not values:
        return False
    literal = _STRING_LITERAL.fullmatch(values[-1])
    return literal is not None and _same_version(literal["text"], version)


def _regex_for(text: str, version: str) -> str | None:
    """A regular expression whose first match in the text is this version."""
    for line in _VERSION_LINE.finditer(text):
        # Spaces and "#" need their escapes only in verbose mode, and people will read this.
        prefix = re.escape(line["prefix"]).replace("\\ ", " ").replace("\\#", "#")
        regex = "^" + prefix + r"(?P<value>\d[\w.+!-]*)"
        first = re.search(regex, text, re.MULTILINE)
        if first and _same_version(first["value"], version):
            return regex
    return None


def _same_version(text: str, version: str) -> bool:
    try:
        return str(Version(text)) == str(Version(version))
    except InvalidVersion:
        return False


def from_git(existing: Existing, draft: Draft, match: list[str], fallback: str | None) -> bool:
    """Take the version from the tags that match. Where there are none to be had, freeze it and return False."""
    root = existing.root
    if not _has_history(root):
        freeze(existing, draft, "The version came from git tags, and this is not a checkout", fallback)
        return False
    draft.set("version.git", True)
    if match:
        draft.set("version.match", match)
    draft.dynamic.append("version")
    if Archival.find(root):
        return True
    if existing.raw is None:
        draft.by_hand.append("The version comes from git. Run `git add pyproject.toml` before you build.")
    if not Checkout(root, os.environ).ask("tag", "--merged", "HEAD", "--list", *match):
        draft.by_hand.append(
            "The version comes from git, and there is no version tag in this commit's history. "
            "Run `git fetch --tags`, or make the first tag, before you build."
        )
    return True


def _has_history(root: Path) -> bool:
    # An unpacked sdist may lie inside another project's repository.
    if (root / "PKG-INFO").is_file():
        return False
    if archival := Archival.find(root):
        return bool(archival.description or archival.tags)
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def freeze(existing: Existing, draft: Draft, reason: str, fallback: str | None = None) -> None:
    """Write a static version, from PKG-INFO if there is one, and tell the user why."""
    stated = re.search(r"^Version: (\S+)", text_of(existing.root / "PKG-INFO"), re.MULTILINE)
    version = stated[1] if stated else fallback
    if version is None or not _is_known(version):
        draft.project["version"] = "0.0.0"
        draft.blockers.append(
            f"{reason}, so project.version is only 0.0.0. "
            "Write the right one, or use file or git under [tool.wheelset.version]."
        )
        return
    draft.project["version"] = version
    draft.by_hand.append(
        f"{reason}, so project.version is now {version}. "
        "Keep it there, or use file or git under [tool.wheelset.version]."
    )


def _is_known(version: str) -> bool:
    """For want of a version, setuptools says 0.0.0 and versioneer 0+unknown."""
    try:
        return Version(Version(str(version)).public) != Version("0")
    except InvalidVersion:
        return False
