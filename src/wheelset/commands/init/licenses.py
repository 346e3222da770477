"""Licence files that a project lists."""

from __future__ import annotations

import posixpath
import re

from wheelset.commands.init.draft import Draft, lookup, unique
from wheelset.commands.init.existing import Existing

_FOUND_BY_DEFAULT = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|AUTHORS)([.\-_][^/]*)?", re.IGNORECASE)


def add_license_files(existing: Existing, draft: Draft, paths: list[str]) -> None:
    """List these files, unless wheelset finds all of them by default or the project lists its own."""
    unusual = [path for path in paths if not _FOUND_BY_DEFAULT.fullmatch(path)]
    if not unusual or lookup(existing.data, "project.license-files") is not None:
        return
    license_field = lookup(existing.data, "project.license", draft.project.get("license"))
    if not isinstance(license_field, dict):
        draft.project["license-files"] = paths
        return
    # PEP 639 forbids license-files beside a licence table.
    for path in unique(unusual):
        folder = posixpath.join("{metadata}/licenses", posixpath.dirname(path))
        draft.append("files", {"from": path, "to": folder.rstrip("/")})
