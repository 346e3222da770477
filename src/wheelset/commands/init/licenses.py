"""Licence files that a project lists."""

from __future__ import annotations

import posixpath
import re

from wheelset.commands.init.change import Existing
from wheelset.commands.init.draft import Draft, lookup

_FOUND_BY_DEFAULT = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|AUTHORS)([.\-_][^/]*)?", re.IGNORECASE)


def add_license_files(existing: Existing, draft: Draft, paths: list[str]) -> None:
    others = [path for path in paths if not _FOUND_BY_DEFAULT.fullmatch(path)]
    if not others or lookup(existing.data, "project.license-files") is not None:
        return
    if not isinstance(lookup(existing.data, "project.license", draft.project.get("license")), dict):
        draft.project["license-files"] = paths
        return
    # PEP 639 forbids license-files beside a licence table.
    folders = {path: posixpath.join("{metadata}/licenses", posixpath.dirname(path)) for path in others}
    draft.extend("files", [{"from": path, "to": folder.rstrip("/")} for path, folder in folders.items()])
