"""Turning folders on disk into entries, with a reason for every file that is left out."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.host.text import read_text
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry

IGNORED = "ignored by git"
_DEBRIS = frozenset(
    {"__pycache__", ".git", ".hg", ".svn", ".DS_Store", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
)
_GIT_FILES = frozenset({".gitignore", ".gitattributes"})


class Ignored:
    """Which files of a project are not source. Without git, its .gitignore files are read all the same."""

    def __init__(self, root: Path, checkout: Checkout | None) -> None:
        self._root, self._checkout = os.path.join(root, ""), checkout
        self._listed: set[str] | None = None
        self._rules = cache(self._read_rules)

    def __call__(self, path: str, is_folder: bool = False) -> bool:
        """Whether this path or a folder above it is ignored."""
        if not path.startswith(self._root):
            return False
        parts = path[len(self._root) :].split(os.sep)
        return any(
            self._test("/".join(parts[:count]) + "/" * (is_folder or count < len(parts)))
            for count in range(1, len(parts) + 1)
        )

    def itself(self, path: str, is_folder: bool) -> bool:
        """For a walk, which has already asked about the folders above."""
        return path.startswith(self._root) and self._test(
            path[len(self._root) :].replace(os.sep, "/") + "/" * is_folder
        )

    def _test(self, path: str) -> bool:
        if self._checkout:
            if self._listed is None:
                self._listed = self._checkout.ignored(".")
            return path in self._listed
        for folder, rules in self._rules(path.rstrip("/").rpartition("/")[0]):
            if (verdict := rules(path[len(folder) :])) is not None:
                return verdict
        return False

    def _read_rules(self, folder: str) -> list[tuple[str, Callable[[str], bool | None]]]:
        """The rules that reach a folder, the nearest first."""
        above = self._rules(folder.rpartition("/")[0]) if folder else []
        file = os.path.join(self._root, folder, ".gitignore")
        if not os.path.isfile(file):
            return above
        return [(folder and folder + "/", patterns.gitignore(read_text(file).split("\n"))), *above]


class Collector:
    def __init__(self, exclude: list[str], keep_dotfiles: bool = False) -> None:
        self.debris = _DEBRIS if keep_dotfiles else _DEBRIS | _GIT_FILES
        self._exclude = patterns.gitignore(exclude)
        self.skipped: list[tuple[str, str]] = []

    def excludes(self, path: str) -> bool:
        if excluded := bool(self._exclude(path)):
            self.skipped.append((path, "matches tool.wheelset.exclude"))
        return excluded

    def collect(
        self,
        source: Path,
        path: str,
        origin: str,
        inside: Sequence[Path] | None,
        ignored: Ignored | None = None,
    ) -> Iterator[Entry]:
        """A file or a folder, to be placed at `path`. Links must stay `inside` these folders, if any are given."""
        return _Walk(self, origin, inside, ignored).visit(str(source), path, ())


class _Walk:
    def __init__(
        self, collector: Collector, origin: str, inside: Sequence[Path] | None, ignored: Ignored | None
    ) -> None:
        self._collector, self._origin, self._inside, self._ignored = collector, origin, inside, ignored

    def visit(self, source: str, path: str, parents: tuple[tuple[int, int], ...]) -> Iterator[Entry]:
        status = os.lstat(source)
        is_link = stat.S_ISLNK(status.st_mode)
        if not (
            os.path.isdir(source) if is_link else stat.S_ISDIR(status.st_mode)
        ) and self._collector.excludes(path):
            return
        real = self._follow(source) if is_link else None
        status = os.stat(real) if real else status
        if stat.S_ISREG(status.st_mode):
            yield Entry(
                path, OnDisk(source, status), self._origin, bool(status.st_mode & 0o100), real_path=real
            )
        elif not stat.S_ISDIR(status.st_mode):
            raise WheelsetError(
                f"{source} (from {self._origin}) is neither a file nor a folder", "remove it, or exclude it"
            )
        elif status.st_ino and (status.st_dev, status.st_ino) in parents:
            raise WheelsetError(
                f"the link {source} (from {self._origin}) leads back to a folder above it", "remove it"
            )
        else:
            yield from self._children(source, path and path + "/", (*parents, (status.st_dev, status.st_ino)))

    def _children(self, folder: str, prefix: str, parents: tuple[tuple[int, int], ...]) -> Iterator[Entry]:
        with os.scandir(folder) as scan:
            items = sorted(scan, key=lambda item: item.name)
        if parents[1:] and any(
            item.name in (patterns.BUILD_DIR_MARKER, "pyvenv.cfg", "CMakeCache.txt") for item in items
        ):
            self._collector.skipped.append((prefix, "a build dir or a virtual environment"))
            return
        for item in items:
            is_folder = item.is_dir(follow_symlinks=False)
            if item.name in self._collector.debris or item.name.endswith((".pyc", ".pyo")):
                self._collector.skipped.append(
                    (prefix + item.name + "/" * is_folder, "a cache or version control file")
                )
            elif self._ignored and self._ignored.itself(item.path, is_folder):
                self._collector.skipped.append((prefix + item.name + "/" * is_folder, IGNORED))
            else:
                yield from self.visit(item.path, prefix + item.name, parents)

    def _follow(self, link: str) -> str:
        try:
            real = os.path.realpath(link, strict=True)
        except OSError as error:
            fault = "leads nowhere" if isinstance(error, FileNotFoundError | NotADirectoryError) else "loops"
            raise WheelsetError(
                f"the link {link} (from {self._origin}) {fault}", "correct it, remove it, or exclude it"
            ) from None
        if self._inside is not None and not any(
            Path(real).is_relative_to(folder.resolve()) for folder in self._inside
        ):
            raise WheelsetError(
                f"the link {link} (from {self._origin}) leads out of the project, to {real}",
                "if that is meant, name it in a [[tool.wheelset.files]] rule",
            )
        return real
