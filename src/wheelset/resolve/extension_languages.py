"""Which languages extensions are written in, before anything is generated or compiled."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from wheelset.config.model import Extension
from wheelset.host import patterns
from wheelset.host.languages import LANGUAGES, Language, language_of


def extension_languages(root: Path, extensions: Iterable[Extension]) -> list[Language]:
    """The languages of the files that the `sources` globs match, or will match once they are generated."""
    found = set()
    for extension in extensions:
        for path in patterns.expand_files(root, extension.sources):
            found.add(language_of(path.name))
        for glob in _globs_without_files(root, extension.sources):
            found.add(language_of(glob))
    return [language for language in LANGUAGES if language in found]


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
