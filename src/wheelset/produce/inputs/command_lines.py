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
# On Windows, CMake wraps its links and custom commands so.
_THROUGH_CMD = re.compile(r'(?:"[^"]*|\S*)cmd(?:\.exe)?"? /C "(.*)"', re.IGNORECASE)
# MSVC's linker takes its options in either case, and after a dash too.
_LIBRARY_FOLDER = r"(?i:[-/]LIBPATH:)|-L(?!TCG|ARGEADDRESSAWARE)"
_HEADER_FOLDER = r"-isystem=?|-iquote|-idirafter|[-/]imsvc|[-/]external:I|-I|/I(?![A-Z]{2,}\b)"
_FOLDER_FLAG = re.compile(rf"(?:{_LIBRARY_FOLDER}|{_HEADER_FOLDER})(.*)")
_MSVC_LIBRARY = re.compile(r"(?i)(?:[-/]DEFAULTLIB:)?([^-/\\:=][^/\\:=]*\.lib)")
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
    """The file names that the linker searches for."""
    depfiles: list[str] = field(default_factory=list)
    """Where a linker lists what it read."""
    archs: set[str] = field(default_factory=set)
    """The values of Apple's -arch."""

    def libraries(self, more_dirs: list[str]) -> set[str]:
        """The files that the linker may have taken for those names."""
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
        if wrapped := _THROUGH_CMD.fullmatch(command):
            command = wrapped[1]
        if os.name == "nt":
            return self.read_words(process.split_for_windows(command))
        return self.read_words([self._unquote(word) for word in _WORD.findall(command)])

    def read_words(self, words: list[str]) -> Mentions:
        mentions = Mentions(self._cwd)
        # A compiler's -D defines a macro, but `cmake -P` takes its inputs that way.
        runs_script = "-P" in words
        remaining = iter(words)
        for word in remaining:
            if word == "cd":
                folder = next(remaining, "")
                if folder.upper() == "/D":
                    folder = next(remaining, "")
                mentions.cwd = self._absolute(folder, mentions.cwd)
            elif word == "-arch":
                mentions.archs.add(next(remaining, ""))
            elif flag := _FOLDER_FLAG.fullmatch(word):
                folder = flag[1] or next(remaining, "")
                mentions.search_dirs.append(self._absolute(folder, mentions.cwd))
            elif flag := _LIBRARY_FLAG.fullmatch(word):
                is_exact = bool(flag[1])
                mentions.library_names.update([flag[2]] if is_exact else library_names(flag[2]))
            elif _DEPFILE_FLAG in word:
                mentions.depfiles.append(self._absolute(word.partition(_DEPFILE_FLAG)[2], mentions.cwd))
            elif runs_script or not word.startswith("-D"):
                if library := _MSVC_LIBRARY.fullmatch(word):
                    mentions.library_names.add(library[1])
                files, folders = self._paths_in(word, mentions.cwd)
                mentions.files.update(files)
                mentions.folders += folders
        return mentions

    def _find_paths(self, word: str, cwd: str) -> tuple[list[str], list[str]]:
        spellings = {word, *_BEFORE_A_PATH.split(word)} - {""}
        paths = [absolute(spelling, cwd) for spelling in spellings]
        return list(filter(os.path.isfile, paths)), list(filter(os.path.isdir, paths))


def library_names(name: str) -> list[str]:
    """The files that `-lNAME` may stand for."""
    return [spelling.format(name) for spelling in _LIBRARY_SPELLINGS]


def library_folder(word: str) -> str | None:
    """The folder that a linker's flag adds to its search, in GCC's spelling or in MSVC's."""
    if flag := re.match(_LIBRARY_FOLDER, word):
        return word[flag.end() :]
    return None


def _unquote(word: str) -> str:
    if not any(mark in word for mark in "\"'\\"):
        return word
    try:
        return " ".join(process.split(word, "a word"))
    except WheelsetError:
        return word
