"""Globs whose matches are inputs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.paths import relative_path


def matches_of(pattern: str) -> list[str]:
    """The files and folders that an absolute pattern names now."""
    return [str(path) for path in patterns.expand(Path(), pattern)]


def changed_match(globs: Mapping[str, list[str]]) -> str | None:
    """A path that has appeared or vanished since these patterns were expanded."""
    for pattern, before in globs.items():
        if changed := set(before).symmetric_difference(matches_of(pattern)):
            return min(changed)
    return None


def globs_beside(
    root: Path, paths: Iterable[str], suffixes: Iterable[str] = (), *, is_guess: bool = True
) -> list[str]:
    """Globs for files like these, or with `suffixes`, in the same top folders of the project or above it."""
    globs: set[str] = set()
    for path in paths:
        *folders, name = relative_path(path, root).split(os.sep)
        steps_up = folders.count("..")
        folder = "../" * steps_up
        if is_guess and 0 < steps_up < len(folders):
            # A guess stays out of the folders beside theirs, which may be other projects' and which an sdist lacks.
            folder = "/".join(folders) + "/**/"
        elif len(folders) > steps_up:
            folder += f"{folders[steps_up]}/**/"
        for suffix in suffixes or [os.path.splitext(name)[1]]:
            globs.add(f"{folder}*{suffix}")
    return sorted(globs)


def list_watched(root: Path, globs: Iterable[str]) -> list[str]:
    """The files that relative globs match, folders opened, as relative paths."""
    found = set()
    for glob in globs:
        for path in patterns.expand_files(root, [glob]):
            found.add(relative_path(path, root).replace(os.sep, "/"))
    return sorted(found)
