"""Applies .gitignore files and their kin as git does, without running it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.host.git_files import Repository
from wheelset.host.text import read_text

_Test = Callable[[str], bool | None]
# No file that can be packed has this in its name.
_END = "\x01"


class _IgnoreFile(NamedTuple):
    prefix: str
    """Its folder with a final slash, or nothing at the top."""
    ignores: _Test
    """Returns None for a path that no rule matches."""


class IgnoreFiles:
    """The rules below one folder. Paths are relative to it, and a folder's ends in a slash."""

    def __init__(self, top: str, repository: Repository | None, env: Mapping[str, str]) -> None:
        self._top = top
        self._repository = repository
        self._env = env
        self._files_for = cache(self._read_files_for)
        self._matches_folder = cache(self._matches)

    def ignores(self, path: str) -> bool:
        return self._matches(path) and not self.tracks(path)

    def tracks(self, path: str) -> bool:
        """Whether git tracks this file, or any file in this folder."""
        return path.rstrip("/") in self._tracked

    def singles_out(self, path: str) -> bool:
        """Whether a rule ignores this file for its name, and not merely along with all that is beside it."""
        folder, _, name = path.rpartition("/")
        for file in self._files_for(folder):
            for spelling in (name, path.removeprefix(file.prefix)):
                sibling = spelling.removesuffix(name) + "any-other-name"
                if file.ignores(spelling) and not file.ignores(sibling):
                    return True
        return False

    def _matches(self, path: str) -> bool:
        folder = path.rstrip("/").rpartition("/")[0]
        if folder and self._matches_folder(folder + "/"):
            return True
        for file in self._files_for(folder):
            verdict = file.ignores(path.removeprefix(file.prefix))
            if verdict is not None:
                return verdict
        return False

    def _read_files_for(self, folder: str) -> list[_IgnoreFile]:
        """The files whose rules apply in a folder, the strongest first."""
        paths: list[str | Path] = [os.path.join(self._top, folder, ".gitignore")]
        prefix = ""
        above = []
        if folder:
            prefix = folder + "/"
            above = self._files_for(folder.rpartition("/")[0])
        elif self._repository:
            paths += self._repository.exclude_files(self._env)
        own = [_IgnoreFile(prefix, _read_rules(Path(path))) for path in paths if os.path.isfile(path)]
        return own + above

    @cached_property
    def _tracked(self) -> set[str]:
        """The tracked files, and the folders above them."""
        if self._repository is None:
            return set()
        found = set()
        for path in self._repository.tracked():
            while path and path not in found:
                found.add(path)
                path = path.rpartition("/")[0]
        return found


def _read_rules(path: Path) -> _Test:
    try:
        text = read_text(path)
    except WheelsetError:
        # To git it is bytes, so a comment may be in any encoding.
        text = os.fsdecode(path.read_bytes()).replace("\r\n", "\n")
    lines = [_for_the_path_itself(line) for line in text.split("\n") if line.strip("/! ") and line[0] != "#"]
    try:
        test = patterns.gitignore(lines)
    except WheelsetError:
        test = patterns.gitignore(_valid_lines(lines))

    def ignores(path: str) -> bool | None:
        if path.endswith("/"):
            return test(f"{path}{_END}d")
        return test(f"{path}/{_END}f")

    return ignores


def _for_the_path_itself(line: str) -> str:
    """A rule that matches no path below the one that it names.

    Git asks about one level at a time. pathspec does not, and lets "!docs/" bring back docs/a.log despite "*.log".
    So rules and paths both get one more name at their end, which also says whether they mean a folder.
    """
    line = re.sub(r"(?<!\\) +$", "", line)
    sign = "!" if line.startswith("!") else ""
    kind = "d" if line.endswith("/") else "?"
    pattern = line.removeprefix(sign).removesuffix("/")
    if "/" not in pattern:
        pattern = f"**/{pattern}"
    if pattern.endswith("/**"):
        pattern += "/*"
    return f"{sign}{pattern}/{_END}{kind}"


def _valid_lines(lines: list[str]) -> list[str]:
    """Git passes over a pattern that makes no sense."""
    valid = []
    for line in lines:
        with suppress(WheelsetError):
            patterns.gitignore([line])
            valid.append(line)
    return valid
