"""Globs and searches as a build record has them. The build that writes one and the checkout that is compared with it
must list the same files, so both ask here."""

from __future__ import annotations

import os
from collections.abc import Iterable

from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce.inputs.search import Search
from wheelset.produce.inputs.tree import SourceTree

_ANYTHING = ("*", "**", "*.*")


def telling_matches(tree: SourceTree, pattern: str, matches: Iterable[str]) -> list[str]:
    """The matches that say something about the sources, as relative paths. What builds and editors leave does not."""
    takes_anything = os.path.basename(pattern) in _ANYTHING
    telling = []
    for path in filter(tree.holds, matches):
        if os.path.isdir(path):
            # CMake's recursive globs list only files.
            is_telling = "**" not in pattern and _holds_a_source(tree, path)
        elif takes_anything:
            is_telling = not tree.is_ignored(path) and not tree.is_module(path)
        else:
            is_telling = True
        if is_telling:
            telling.append(tree.relative(path))
    return telling


def search_project(
    tree: SourceTree, folders: Iterable[str], names: Iterable[str], inputs: Iterable[str]
) -> list[str]:
    """The files that a search could find in place of an input, or that it asked for. All paths are relative."""
    known = set(inputs)
    wanted = set(names)
    for path in known:
        if path.endswith(HEADER_SUFFIXES):
            parts = [part for part in path.split("/") if part != ".."]
            wanted.update("/".join(parts[start:]) for start in range(len(parts)))
    found = Search.run(map(tree.absolute, folders), wanted).found
    return sorted({tree.relative(path) for path in found if tree.holds(path)} - known)


def _holds_a_source(tree: SourceTree, top: str) -> bool:
    """Git has no empty folders, and the output folder holds only wheels."""
    for folder, folders, names in os.walk(top):
        if not tree.holds_folder(folder) or tree.is_ignored(folder, True):
            folders.clear()
            continue
        paths = [os.path.join(folder, name) for name in names]
        if any(tree.holds(path) and not tree.is_ignored(path) for path in paths):
            return True
    return False
