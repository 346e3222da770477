"""A compile in terms that are the same for every Python, and the evidence that it gave an object."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage
from wheelset.produce import stored
from wheelset.produce.extensions.dialects import Gnu
from wheelset.produce.inputs.command_lines import CommandReader
from wheelset.produce.inputs.search import Search
from wheelset.produce.toolchain.identity import SEARCH_VARIABLES, folders_in

FORMAT = 1

# With these, an object holds its own path or has files beside it.
_BOUND_TO_OUTPUT = (
    "coverage",
    "-fprofile-arcs",
    "-fprofile-generate",
    "-gsplit-dwarf",
    "-frecord-gcc-switches",
)
# nvcc's line tables heed no prefix map.
_UNMAPPED_PATHS = ("-lineinfo", "--generate-line-info", "-G", "--device-debug")


class Evidence(NamedTuple):
    """What an object was made from. Paths are portable."""

    digest: str
    """Of the object."""
    read: dict[str, str]
    """Each file's digest."""
    probed: list[str]
    """The names that those files gave to __has_include."""
    unread: list[str]
    """The other files that the compiler's searches could have found. With the same ones, it finds the same."""

    @classmethod
    def load(cls, file: Path) -> Evidence | None:
        data = storage.load_state(file, FORMAT)
        try:
            return cls(
                stored.value(data.get("digest"), str),
                stored.dict_of(data.get("read"), str),
                stored.list_of(data.get("probed"), str),
                stored.list_of(data.get("unread"), str),
            )
        except stored.DamagedState:
            return None

    def save(self, file: Path) -> None:
        storage.save_state(file, FORMAT, self._asdict())


class PortableCompile:
    """Its folders are of three kinds.

    Python's and the build dir are private: an object that reads from them is not shared. Installed packages lie
    elsewhere for each Python, and are named by a placeholder. All others are the same for every Python.
    """

    def __init__(self, dialect: Gnu, output: Path, prefix: list[str], command: list[str]) -> None:
        self._dialect = dialect
        self._build = build = dialect.build
        self._command = command
        self.output = output
        self._sites = {f"{{site{index}}}": os.path.join(site, "") for index, site in enumerate(dialect.sites)}
        private = [*build.target.python.include_dirs, str(build.build_dir.root)]
        self._private = tuple(os.path.join(folder, "") for folder in private)

        compilers = [command[0], *(value for flag, value in pairwise(command) if flag == "-ccbin")]
        words = list(filter(None, map(self._portable_word, prefix + command)))
        facts = [words, build.toolchain.identity(*compilers), build.toolchain.env.get("SOURCE_DATE_EPOCH")]
        self.key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
        """Two compiles with one key differ only in those folders."""

    def _portable_word(self, word: str) -> str | None:
        dialect = self._dialect
        if word.startswith("-I"):
            folder = self.portable(os.path.join(self._build.plan.root, word.removeprefix("-I"), ""))
            if folder.startswith(self._private):
                return None
            return f"-I{folder}"
        is_site_map = word.endswith(tuple(map(dialect.site_map, dialect.sites)))
        if is_site_map or f"-ffile-prefix-map={self._build.build_dir.root}=" in word:
            return None
        return word.replace(dialect.path(self.output), self.output.name)

    def portable(self, path: str) -> str:
        for placeholder, site in self._sites.items():
            if path.startswith(site):
                return placeholder + path.removeprefix(site)
        return path

    def actual(self, path: str) -> str:
        placeholder = path[: path.find("}") + 1]
        if placeholder in self._sites:
            return self._sites[placeholder] + path.removeprefix(placeholder)
        return path

    def can_share(self, read: Collection[str]) -> bool:
        """Whether an object that was made of these portable paths is the same for each Python that has them."""
        if any(flag in word for flag in _BOUND_TO_OUTPUT for word in self._command if word.startswith("-")):
            return False
        if any(path.startswith(self._private) for path in read):
            return False
        return self._hides_sites() or not any(path.startswith("{site") for path in read)

    def _hides_sites(self) -> bool:
        if any(flag in self._command for flag in _UNMAPPED_PATHS):
            return False
        maps = map(self._dialect.site_map, self._dialect.sites)
        return all(any(word.endswith(flag) for word in self._command) for flag in maps)

    def folders(self, read: Iterable[str]) -> set[str]:
        """Those that the compiler searches."""
        root = self._build.plan.root
        folders = CommandReader(str(root)).read_words(self._command).search_dirs
        folders += folders_in(SEARCH_VARIABLES, self._build.toolchain.env, root)
        return {*folders, *map(os.path.dirname, read)}

    def unread(self, read: Collection[str], probed: Iterable[str]) -> list[str]:
        """`read` holds actual paths."""
        found = Search.run(self.folders(read), probed, read).found
        return sorted(map(self._comparable, found))

    def _comparable(self, path: str) -> str:
        path = self.portable(path)
        for folder in self._private:
            if path.startswith(folder):
                return "{private}" + path.removeprefix(folder)
        return path
