"""The files and folders that a command line names.

Response files, specs, profiles and a generator's script are in no dependency file, and not every linker writes one.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import cache

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.inputs.depfiles import absolute

_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\])+""")
_FOLDER_FLAG = re.compile(
    r"(?:-I|-L|-isystem=?|-iquote|-idirafter|/I(?![A-Z]+\b)|[-/]external:I|[-/]LIBPATH:)(.*)"
)
_LIBRARY_FLAG = re.compile(r"-l(:?)(.+)")
_LIBRARY_SPELLINGS = ("lib{}.so", "lib{}.dylib", "lib{}.dll.a", "lib{}.a", "{}.lib")
_DEPFILE_FLAG = "--dependency-file="
_BEFORE_A_PATH = re.compile(r"[,=@]|^-T|^[-/][A-Za-z]{2,}:")


@dataclass
class Mentions:
    """What one command line names. Paths are absolute."""

    cwd: str
    files: set[str] = field(default_factory=set)
    """Those that exist."""
    folders: list[str] = field(default_factory=list)
    """Folders that exist, such as the destination of a copy."""
    search_dirs: list[str] = field(default_factory=list)
    """Where headers and libraries are searched for, whether or not they exist."""
    library_names: set[str] = field(default_factory=set)
    """The file names that its -l flags may stand for."""
    depfiles: list[str] = field(default_factory=list)
    """Where a linker lists what it read."""

    def libraries(self, more_dirs: list[str]) -> set[str]:
        """The files that the linker may have taken for its -l flags."""
        folders = self.search_dirs + more_dirs
        paths = [os.path.join(folder, name) for name in self.library_names for folder in folders]
        return {path for path in paths if os.path.isfile(path)}


class CommandReader:
    """Reads the commands of one build, which share nearly all their words. Each word is looked at once."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._absolute = cache(absolute)
        self._unquote = cache(_unquote)
        self._paths_in = cache(self._find_paths)

    def read(self, command: str) -> Mentions:
        return self.read_words([self._unquote(word) for word in _WORD.findall(command)])

    def read_words(self, words: list[str]) -> Mentions:
        mentions = Mentions(self._cwd)
        # A compiler's -D defines a macro, but `cmake -P` takes its inputs that way.
        runs_script = "-P" in words
        remaining = iter(words)
        for word in remaining:
            if word == "cd":
                mentions.cwd = self._absolute(next(remaining, ""), mentions.cwd)
            elif flag := _FOLDER_FLAG.fullmatch(word):
                folder = flag[1] or next(remaining, "")
                mentions.search_dirs.append(self._absolute(folder, mentions.cwd))
            elif flag := _LIBRARY_FLAG.fullmatch(word):
                mentions.library_names.update(_library_names(flag[2], is_exact=bool(flag[1])))
            elif _DEPFILE_FLAG in word:
                mentions.depfiles.append(self._absolute(word.partition(_DEPFILE_FLAG)[2], mentions.cwd))
            elif runs_script or not word.startswith("-D"):
                files, folders = self._paths_in(word, mentions.cwd)
                mentions.files.update(files)
                mentions.folders += folders
        return mentions

    def _find_paths(self, word: str, cwd: str) -> tuple[list[str], list[str]]:
        spellings = {word, *_BEFORE_A_PATH.split(word)} - {""}
        paths = [absolute(spelling, cwd) for spelling in spellings]
        return list(filter(os.path.isfile, paths)), list(filter(os.path.isdir, paths))


def _library_names(name: str, *, is_exact: bool) -> list[str]:
    if is_exact:
        return [name]
    return [spelling.format(name) for spelling in _LIBRARY_SPELLINGS]


def _unquote(word: str) -> str:
    if not any(mark in word for mark in "\"'\\"):
        return word
    try:
        return " ".join(process.split(word, "a word"))
    except WheelsetError:
        return word
