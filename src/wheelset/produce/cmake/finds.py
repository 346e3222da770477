"""What a project's find commands look for. CMake caches their answers, which a new file could change."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_LIST_KEYWORDS = ("NAMES", "HINTS", "PATHS", "PATH_SUFFIXES")
_OTHER_KEYWORD = re.compile(
    r"DOC|ENV|REQUIRED|OPTIONAL|QUIET|NAMES_PER_DIR|VALIDATOR|REGISTRY_VIEW|\w*COMPONENTS|CONFIGS?|MODULE|EXACT"
    r"|NO_\w+|\w+_ROOT_PATH\w*"
)
_LIBRARY_SPELLINGS = ("{}", "lib{}.so", "lib{}.dylib", "lib{}.a", "{}.lib")
# Where each kind of file lies below a prefix. ARCH stands for a name such as x86_64-linux-gnu.
_HEADER_DIRS = ("", "include", "include/ARCH")
_LIBRARY_DIRS = ("", "lib", "lib64", "lib/ARCH")
_PACKAGE_DIRS = (*_LIBRARY_DIRS, "share")


@dataclass
class Finds:
    hints: set[str] = field(default_factory=set)
    """The folders that were named beside the usual prefixes."""
    programs: set[str] = field(default_factory=set)
    """The names that were sought on PATH."""
    _names: set[str] = field(default_factory=set)

    def names(self, architecture: str) -> set[str]:
        """The paths that were sought, relative to a prefix or a hint."""
        return {name.replace("ARCH/", f"{architecture}/").replace("//", "/") for name in self._names}

    def note(self, command: str, arguments: list[str]) -> None:
        """Take note of a call, if it is one that searches."""
        first, *rest = arguments
        if command.startswith("check_include_file"):
            headers = [word for word in arguments if "." in word and not word.startswith("-")]
            self._seek(_HEADER_DIRS, headers)
        elif command in ("pkg_check_modules", "pkg_search_module"):
            modules = [re.split(r"[<>=]", word)[0] for word in rest]
            self._seek(_PACKAGE_DIRS, [f"pkgconfig/{module}.pc" for module in modules])
        elif command == "find_package":
            lists = self._lists([first, *rest])
            self._seek(_PACKAGE_DIRS, _config_files(first), lists["PATH_SUFFIXES"])
        elif command in ("find_file", "find_path"):
            lists = self._lists(rest)
            self._seek(_HEADER_DIRS, lists["NAMES"], lists["PATH_SUFFIXES"])
        elif command == "find_library":
            lists = self._lists(rest)
            names = [spelling.format(name) for name in lists["NAMES"] for spelling in _LIBRARY_SPELLINGS]
            self._seek(_LIBRARY_DIRS, names, lists["PATH_SUFFIXES"])
        elif command == "find_program":
            self.programs.update(self._lists(rest)["NAMES"])

    def _lists(self, arguments: list[str]) -> dict[str, list[str]]:
        """The values of each keyword. The short form is a name, and then folders."""
        lists: dict[str, list[str]] = {keyword: [] for keyword in _LIST_KEYWORDS}
        current = lists["NAMES"]
        for word in arguments:
            if word in lists:
                current = lists[word]
            elif _OTHER_KEYWORD.fullmatch(word):
                current = []
            elif os.path.isabs(word):
                self.hints.add(os.path.normpath(word))
            else:
                current.append(word)
        return lists

    def _seek(self, folders: Iterable[str], names: list[str], suffixes: Iterable[str] = ()) -> None:
        # An absolute path is not searched for, and would put this machine's folders in the build record.
        names = [name for name in names if not os.path.isabs(name)]
        for folder in folders:
            for suffix in ("", *suffixes):
                self._names.update("/".join(filter(None, [folder, suffix, name])) for name in names)


def _config_files(package: str) -> list[str]:
    files = [f"{package}Config.cmake", f"{package.lower()}-config.cmake"]
    folders = ["", "cmake/"]
    for name in (package, package.lower()):
        folders += [f"{name}/", f"cmake/{name}/", f"{name}/cmake/"]
    return [folder + file for folder in folders for file in files]
