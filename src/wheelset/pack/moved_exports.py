"""Keeping exported CMake files true when a part's `package` moves them, or the files that they name."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest, scheme_of

_OWN_FOLDER = "CMAKE_CURRENT_LIST_DIR"
_REFERENCE = re.compile(rf'\$\{{({_OWN_FOLDER}|_IMPORT_PREFIX|PACKAGE_PREFIX_DIR)\}}/([^"$;>)\s]+)')
# How install(EXPORT) and configure_package_config_file() find the install prefix.
_STEP_UP = 'get_filename_component(_IMPORT_PREFIX "${_IMPORT_PREFIX}" PATH)'
_PACKAGE_PREFIX = re.compile(rf'\(PACKAGE_PREFIX_DIR "\$\{{{_OWN_FOLDER}\}}/([./]*)" ABSOLUTE\)')

Moves = Mapping[str, str]
"""The new path of each file and folder, by its old one."""


def follow_moves(manifests: Collection[Manifest]) -> None:
    """The manifests are those of one set of wheels."""
    exports = [(manifest, entry) for manifest in manifests for entry in manifest if _is_export(entry)]
    if not exports:
        return
    texts = {_old_path(entry): os.fsdecode(entry.content.read()) for _, entry in exports}
    # A folder may be spread over several wheels. A file's own wheel decides, and then the parts.
    entries = sorted((entry for manifest in manifests for entry in manifest), key=_has_moved)
    everywhere = _moves(entries)
    moves = {id(manifest): everywhere | _moves(manifest) for manifest in manifests}
    for manifest, entry in exports:
        text = _followed(entry, texts, moves[id(manifest)])
        if text != texts[_old_path(entry)]:
            manifest.replace(replace(entry, content=Generated(os.fsencode(text)), copy_of=None))


def _is_export(entry: Entry) -> bool:
    return entry.path.endswith(".cmake") and not scheme_of(entry.path)


def _has_moved(entry: Entry) -> bool:
    return entry.moved_from is not None


def _old_path(entry: Entry) -> str:
    return entry.moved_from or entry.path


def _moves(entries: Iterable[Entry]) -> dict[str, str]:
    moves = {}
    for entry in entries:
        old = PurePosixPath(_old_path(entry))
        new = PurePosixPath(entry.path)
        moves[str(old)] = str(new)
        for old_folder, new_folder in zip(old.parents, new.parents, strict=False):
            if old_folder.name and new_folder.name:
                moves[str(old_folder)] = str(new_folder)
    return moves


def _followed(entry: Entry, texts: Mapping[str, str], moves: Moves) -> str:
    old_folder = posixpath.dirname(_old_path(entry))
    new_folder = posixpath.dirname(entry.path)
    bases = _bases(_old_path(entry), texts)

    def replacement(match: re.Match[str]) -> str:
        variable, rest = match.groups()
        if variable not in bases or not rest.strip("./"):
            return match[0]
        target = moves.get(posixpath.normpath(posixpath.join(old_folder, bases[variable], rest)))
        if target in (None, posixpath.normpath(posixpath.join(new_folder, bases[variable], rest))):
            return match[0]
        final_slash = "/" if rest.endswith("/") else ""
        return f"${{{_OWN_FOLDER}}}/{posixpath.relpath(f'/{target}', f'/{new_folder}')}{final_slash}"

    return _REFERENCE.sub(replacement, texts[_old_path(entry)])


def _bases(path: str, texts: Mapping[str, str]) -> dict[str, str]:
    """The folder that each variable stands for, relative to the file's own."""
    bases = {_OWN_FOLDER: "."}
    if match := _PACKAGE_PREFIX.search(texts[path]):
        bases["PACKAGE_PREFIX_DIR"] = match[1]
    # NAME.cmake sets the prefix for NAME-release.cmake.
    for candidate in (path, path.rpartition("-")[0] + ".cmake"):
        text = texts.get(candidate, "")
        if "get_filename_component(_IMPORT_PREFIX" in text:
            bases["_IMPORT_PREFIX"] = "../" * text.count(_STEP_UP)
            break
    return bases
