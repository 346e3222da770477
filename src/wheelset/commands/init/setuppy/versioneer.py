"""The translation of versioneer, whose module in a checkout asks git, and is replaced as a wheel is built."""

from __future__ import annotations

import configparser
import glob
import re

from wheelset.commands.init import versions
from wheelset.commands.init.draft import Draft, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scm import WheelPath
from wheelset.commands.init.tree import text_of

# Before release 0.15, setup.py assigned the options.
_ASSIGNED_OPTION = re.compile(r"""^versioneer\.(\w+)\s*=\s*["'](.*?)["']""", re.MULTILINE)
_RECORDED_COMMIT = re.compile(r'"full-revisionid":\s*"([0-9a-f]{40,64})"')
_MODULE = """\
import json


def get_versions():
    return {
        "version": "{project.version}",
        "full-revisionid": @commit@,
        "dirty": False,
        "error": None,
        "date": None,
    }


version_json = json.dumps(get_versions())
"""


def versioneer_options(existing: Existing) -> dict[str, str] | None:
    """None unless setup.py uses versioneer. Its table often outlasts its use."""
    script = text_of(existing.root / "setup.py")
    if not re.search(r"^\s*(import|from)\b.*\bversioneer\b", script, re.MULTILINE):
        return None
    table = lookup(existing.data, "tool.versioneer")
    if isinstance(table, dict):
        return {name: str(value) for name, value in table.items()}
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text_of(existing.root / "setup.cfg"))
        return dict(parser["versioneer"])
    except (configparser.Error, KeyError):
        return dict(_ASSIGNED_OPTION.findall(script))


def translate_versioneer(
    existing: Existing, draft: Draft, options: dict[str, str], wheel_path: WheelPath, built: str | None
) -> None:
    # setup.cfg spells an empty prefix with quotes.
    prefix = options.get("tag_prefix", "").strip("'\"")
    if versions.from_git(existing, draft, [f"{glob.escape(prefix)}[0-9]*"], built):
        draft.advice.append(
            "At a tag, the version is versioneer's. Three commits after 1.4 it is now 1.4.1.dev3, "
            "and uncommitted edits do not change it."
        )
    source = options.get("versionfile_source", "")
    if path := wheel_path(source):
        template = _MODULE.replace("@commit@", _commit_expression(existing, source))
        draft.append("generate", {"path": path, "template": template})
    if (existing.root / "versioneer.py").is_file():
        draft.replaces.append("versioneer.py")
    if lookup(existing.data, "tool.versioneer"):
        draft.replaces.append("[tool.versioneer]")


def _commit_expression(existing: Existing, source: str) -> str:
    """In an sdist that versioneer made, only the module knows which commit the sources are."""
    if recorded := _RECORDED_COMMIT.search(text_of(existing.root / source)):
        return f'{{project.commit}} or "{recorded[1]}"'
    return "{project.commit}"
