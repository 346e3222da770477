"""Turning folders on disk into entries, with a reason for every file that is left out."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.host.text import read_text
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry

IGNORED = "ignored by git"
_JUNK = frozenset(
    {"__pycache__", ".git", ".hg", ".svn", ".DS_Store", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
)
_GIT_FILES = frozenset({".gitignore", ".gitattributes"})
# A folder that holds one of these is a build dir or a virtual environment.
_GENERATED_MARKERS = frozenset({patterns.BUILD_DIR_MARKER, "pyvenv.cfg", "CMakeCache.txt"})


class _IgnoreFile(NamedTuple):
    """The rules of one .gitignore."""

    prefix: str
    """Its folder with a final slash, or nothing at the top of the project."""
    ignores: Callable[[str], bool | None]
    """Returns None for a path that no rule matches."""


class Ignored:
    """Which files of a project are not source. Without git, its .gitignore files are read all the same."""

    def __init__(self, root: Path, checkout: Checkout | None) -> None:
        self._root = os.path.join(root, "")
        self._checkout = checkout
        self._ignore_files = cache(self._read_ignore_files)

    def __call__(self, path: str, is_folder: bool = False) -> bool:
        """Whether this path or a folder above it is ignored."""
        if not path.startswith(self._root):
            return False
        *folders, name = path.removeprefix(self._root).split(os.sep)
        prefix = ""
        for folder in folders:
            prefix += folder + "/"
            if self._matches(prefix):
                return True
        return self._matches(_marked(prefix + name, is_folder))

    def itself(self, path: str, is_folder: bool) -> bool:
        """Whether this very path is ignored. A walk has already asked about the folders above it."""
        if not path.startswith(self._root):
            return False
        relative = path.removeprefix(self._root).replace(os.sep, "/")
        return self._matches(_marked(relative, is_folder))

    def _matches(self, path: str) -> bool:
        if self._checkout:
            return path in self._listed_by_git
        folder = path.rstrip("/").rpartition("/")[0]
        for file in self._ignore_files(folder):
            verdict = file.ignores(path.removeprefix(file.prefix))
            if verdict is not None:
                return verdict
        return False

    @cached_property
    def _listed_by_git(self) -> set[str]:
        assert self._checkout
        return self._checkout.ignored(".")

    def _read_ignore_files(self, folder: str) -> list[_IgnoreFile]:
        """The files whose rules apply in a folder, the nearest first."""
        above = []
        if folder:
            above = self._ignore_files(folder.rpartition("/")[0])
        path = os.path.join(self._root, folder, ".gitignore")
        if not os.path.isfile(path):
            return above
        rules = patterns.gitignore(read_text(path).split("\n"))
        return [_IgnoreFile(_prefix_of(folder), rules), *above]


class Skipped(NamedTuple):
    path: str
    """In the wheel. A folder's ends in a slash."""
    reason: str


class Collector:
    """Collects files as entries, and keeps a list of those that it left out."""

    def __init__(self, exclude: list[str], keep_dotfiles: bool = False) -> None:
        self._junk = _JUNK if keep_dotfiles else _JUNK | _GIT_FILES
        self._exclude = patterns.gitignore(exclude)
        self.skipped: list[Skipped] = []

    def skip(self, path: str, reason: str) -> None:
        self.skipped.append(Skipped(path, reason))

    def is_junk(self, name: str) -> bool:
        return name in self._junk or name.endswith((".pyc", ".pyo"))

    def excludes(self, path: str) -> bool:
        """Whether `exclude` matches a path in the wheel. If so, the path is noted as skipped."""
        if not self._exclude(path):
            return False
        self.skip(path, "matches tool.wheelset.exclude")
        return True

    def collect(
        self,
        source: Path,
        path: str,
        origin: str,
        inside: Sequence[Path] | None,
        ignored: Ignored | None = None,
    ) -> Iterator[Entry]:
        """The entries of a file or folder placed at `path`. Links must stay `inside` these folders, if given."""
        return _Walk(self, origin, inside, ignored).visit(str(source), path, ())


@dataclass
class _Walk:
    collector: Collector
    origin: str
    inside: Sequence[Path] | None
    ignored: Ignored | None

    def visit(self, source: str, path: str, parents: tuple[os.stat_result, ...]) -> Iterator[Entry]:
        status = os.lstat(source)
        is_link = stat.S_ISLNK(status.st_mode)
        is_folder = stat.S_ISDIR(status.st_mode) or (is_link and os.path.isdir(source))
        if not is_folder and self.collector.excludes(path):
            return

        real = None
        if is_link:
            real = self._follow(source)
            status = os.stat(real)

        if stat.S_ISREG(status.st_mode):
            executable = bool(status.st_mode & stat.S_IXUSR)
            yield Entry(path, OnDisk(source, status), self.origin, executable, real_path=real)
            return
        if not stat.S_ISDIR(status.st_mode):
            raise WheelsetError(
                f"{source} (from {self.origin}) is neither a file nor a folder", "remove it, or exclude it"
            )
        # Some file systems give every folder the inode number 0.
        if status.st_ino and any(os.path.samestat(status, parent) for parent in parents):
            raise WheelsetError(
                f"the link {source} (from {self.origin}) leads back to a folder above it", "remove it"
            )
        yield from self._children(source, _prefix_of(path), (*parents, status))

    def _children(self, folder: str, prefix: str, parents: tuple[os.stat_result, ...]) -> Iterator[Entry]:
        with os.scandir(folder) as scan:
            items = sorted(scan, key=lambda item: item.name)
        is_top = len(parents) == 1
        if not is_top and any(item.name in _GENERATED_MARKERS for item in items):
            self.collector.skip(prefix, "a build dir or a virtual environment")
            return
        for item in items:
            path = prefix + item.name
            is_folder = item.is_dir(follow_symlinks=False)
            if self.collector.is_junk(item.name):
                self.collector.skip(_marked(path, is_folder), "a cache or version control file")
            elif self.ignored and self.ignored.itself(item.path, is_folder):
                self.collector.skip(_marked(path, is_folder), IGNORED)
            else:
                yield from self.visit(item.path, path, parents)

    def _follow(self, link: str) -> str:
        subject = f"the link {link} (from {self.origin})"
        hint = "correct it, remove it, or exclude it"
        try:
            real = os.path.realpath(link, strict=True)
        except (FileNotFoundError, NotADirectoryError):
            raise WheelsetError(f"{subject} leads nowhere", hint) from None
        except OSError:
            raise WheelsetError(f"{subject} loops", hint) from None
        if not self._is_inside(Path(real)):
            raise WheelsetError(
                f"{subject} leads out of the project, to {real}",
                "if that is meant, name it in a [[tool.wheelset.files]] rule",
            )
        return real

    def _is_inside(self, real: Path) -> bool:
        if self.inside is None:
            return True
        return any(real.is_relative_to(folder.resolve()) for folder in self.inside)


def _marked(path: str, is_folder: bool) -> str:
    """A path as git lists it, with a final slash on a folder."""
    if is_folder:
        return path + "/"
    return path


def _prefix_of(folder: str) -> str:
    """What the paths in a folder start with. The top folder is the empty string."""
    if folder:
        return folder + "/"
    return ""
