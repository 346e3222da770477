"""Chooses the nightlies that an index no longer keeps."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from wheelset.commands.index import filenames
from wheelset.commands.index.folder import Channel
from wheelset.commands.index.pages import ProjectPage
from wheelset.wheel.names import normalize

_DATE_AND_RUN = re.compile(r"(20\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d*)")


def night_of(version: Version) -> tuple[int, int] | None:
    """The date and the run of a version such as 1.2.dev20270105003. None if it is not a nightly."""
    match = _DATE_AND_RUN.fullmatch(str(version.dev))
    if match is None:
        return None
    return (int(match[1]), int(match[2] or 0))


def expired_versions(channel: Channel, projects: Iterable[str], keep: int) -> dict[str, set[Version]]:
    """The versions to drop, of these projects and their parts. A part stays while a wheel that stays needs it."""
    names = set(projects)
    for name in list(names):
        names.update(part for part, _ in channel.project(name).parts())
    expired = {name: _beyond_the_last(channel.project(name), keep) for name in sorted(names)}
    if not any(versions and channel.project(name).summary().is_part for name, versions in expired.items()):
        return expired
    for name in channel.project_names():
        dropped = expired.get(name, set())
        files = channel.project(name).files
        staying = ProjectPage(name, {key: file for key, file in files.items() if file.version not in dropped})
        for part, version in staying.parts():
            expired.get(part, set()).discard(version)
    return expired


def _beyond_the_last(page: ProjectPage, keep: int) -> set[Version]:
    """By date and not by version, which may go down from one night to the next."""
    nights = {version: night for version in page.versions if (night := night_of(version))}
    kept = sorted(set(nights.values()))[-keep:]
    return {version for version, night in nights.items() if night not in kept}


def unlisted_nightlies(folder: Path, page: ProjectPage) -> list[Path]:
    """The project's files of nightlies that are older than its newest one, and not on its page.

    Going by the folder also finds those that a killed run had unlisted and not yet deleted.
    """
    listed = set(page.versions)
    newest = max(filter(None, map(night_of, listed)), default=None)
    found = []
    for path in folder.iterdir():
        version = _version_of_own_file(path.name, page.name)
        if newest and version and version not in listed:
            night = night_of(version)
            if night and night < newest:
                found.append(path)
    return found


def _version_of_own_file(name: str, project: str) -> Version | None:
    name = name.removesuffix(filenames.METADATA_SUFFIX)
    if not name.endswith((".whl", filenames.SDIST_SUFFIX, filenames.VARIANTS_SUFFIX)):
        return None
    if not normalize(name).startswith(f"{project}-"):
        return None
    try:
        return filenames.version_of(name)
    except ValueError:
        return None
