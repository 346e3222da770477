"""Which languages extensions are written in, before anything is generated or compiled."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from wheelset.config.model import Extension
from wheelset.config.values import split_builder
from wheelset.host import patterns
from wheelset.host.languages import CFFI, CYTHON, LANGUAGES, Language, language_of

_CFFI_CODE = re.compile(rb"^\s*(from|import) cffi\b|\.set_source\w*\(", re.MULTILINE)


def extension_languages(root: Path, extensions: Iterable[Extension]) -> list[Language]:
    """The languages of the files that the `sources` globs match, or will match once they are generated."""
    found = set()
    for extension in extensions:
        globs = extension.source_globs
        for path in patterns.expand_files(root, globs):
            found.add(source_language(extension, path))
        for glob in _globs_without_files(root, globs):
            found.add(language_of(glob))
        if globs != extension.sources:
            found.add(CFFI)
    return [language for language in LANGUAGES if language in found]


def source_language(extension: Extension, path: Path) -> Language | None:
    """The language of an existing source. A Python file is a cffi builder, or the module itself for Cython."""
    if path.suffix != ".py":
        return language_of(path.name)
    if builder_variable(extension, path) or _CFFI_CODE.search(path.read_bytes()):
        return CFFI
    if path.stem == extension.name.rpartition(".")[2]:
        return CYTHON
    return None


def builder_variable(extension: Extension, path: Path) -> str:
    """The variable that `sources` names after this file, if it does."""
    for file, variable in map(split_builder, extension.sources):
        if variable and path.match(Path(file).name):
            return variable
    return ""


def _globs_without_files(root: Path, globs: list[str]) -> list[str]:
    """The globs that match nothing yet, apart from those that a later `!` pattern takes out."""
    unmatched = []
    for index, glob in enumerate(globs):
        if glob.startswith("!") or not language_of(glob):
            continue
        # Read as a path, a glob matches itself and any later pattern that covers it.
        is_kept = patterns.matches(glob.removeprefix("./"), globs[index:])
        if is_kept and not patterns.expand(root, glob):
            unmatched.append(glob)
    return unmatched
