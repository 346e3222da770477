"""Globs in place of lists of files, where a script found the files by looking."""

from __future__ import annotations

import posixpath
from pathlib import Path

from wheelset.host import patterns


def as_globs(root: Path, paths: list[str], script: str) -> list[str]:
    """A file that is added later is then compiled too, as it was. Files that the script names stay as they are."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(_glob_for(path), []).append(path)

    spelled = {}
    for glob, group in groups.items():
        is_named = all(posixpath.splitext(posixpath.basename(path))[0] in script for path in group)
        is_exact = not is_named and set(patterns.expand(root, glob)) == {
            Path(posixpath.normpath(root / path)) for path in group
        }
        for path in group:
            spelled[path] = glob if is_exact else path
    return list(dict.fromkeys(spelled[path] for path in paths))


def _glob_for(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), "*" + posixpath.splitext(path)[1])
