"""Turning folders on disk into entries, with a reason for every file that is left out."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import looks_binary
from wheelset.host import patterns, storage
from wheelset.host.errors import WheelsetError
from wheelset.produce.earlier_outputs import EarlierOutputs
from wheelset.produce.ignored import Ignored as Ignored
from wheelset.produce.ignored import looks_private
from wheelset.wheel.content import Content, OnDisk
from wheelset.wheel.manifest import Entry

EXCLUDED = "matches tool.wheelset.exclude"
IGNORED = "ignored by git"
GENERATED = "a build dir or a virtual environment"
OUTPUT = "the output of an earlier build"
_JUNK = frozenset(
    {"__pycache__", ".git", ".hg", ".svn", ".DS_Store", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
)
_GIT_FILES = frozenset({".gitignore", ".gitattributes"})
# A folder that holds one of these is a build dir or a virtual environment.
GENERATED_MARKERS = frozenset({patterns.BUILD_DIR_MARKER, "pyvenv.cfg", "CMakeCache.txt"})


class Skipped(NamedTuple):
    path: str
    """In the wheel. A folder's ends in a slash."""
    reason: str


class Collector:
    """Collects files as entries, and keeps a list of those that it left out."""

    def __init__(
        self,
        exclude: list[str],
        keep_dotfiles: bool = False,
        outputs: EarlierOutputs | None = None,
        is_generated: Callable[[str], bool] = lambda _: False,
        keeps_link: Callable[[str, str], bool] = lambda _link, _path: False,
    ) -> None:
        """`is_generated` tells whether the build wrote a file. `keeps_link` takes the links that are not followed."""
        self.keeps_link = keeps_link
        self.outputs = outputs
        self.is_generated = is_generated
        self.real_folder = cache(os.path.realpath)
        self._junk = _JUNK if keep_dotfiles else _JUNK | _GIT_FILES
        self._exclude = patterns.gitignore(exclude)
        self.skipped: list[Skipped] = []
        self.on_package_file: Callable[[Content], None] = lambda _: None
        """Is told of each file of a package as soon as it is listed."""

    def skip(self, path: str, reason: str) -> None:
        self.skipped.append(Skipped(path, reason))

    def is_junk(self, name: str) -> bool:
        return (
            name in self._junk or name.endswith((".pyc", ".pyo")) or name.startswith(storage.STAGING_PREFIX)
        )

    def excludes(self, path: str) -> bool:
        """Whether `exclude` matches a path in the wheel. If so, the path is noted as skipped."""
        if not self._exclude(path):
            return False
        self.skip(path, EXCLUDED)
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
        folder, name = os.path.split(source)
        place = _Place(str(source), os.path.join(self.real_folder(folder), name), path, is_linked=False)
        return _Walk(self, origin, inside, ignored).visit(place, ())


class _Place(NamedTuple):
    """A file or folder that a walk has come to."""

    source: str
    real: str
    """The same without links, which is how git knows it."""
    path: str
    """In the wheel."""
    is_linked: bool
    """Whether the walk has followed a link to get here."""


@dataclass(eq=False, repr=False)
class _Walk:
    collector: Collector
    origin: str
    inside: Sequence[Path] | None
    ignored: Ignored | None
    has_caught_up: bool = False

    def visit(self, place: _Place, parents: tuple[os.stat_result, ...]) -> Iterator[Entry]:
        source = place.source
        status = os.lstat(source)
        is_link = stat.S_ISLNK(status.st_mode)
        is_folder = stat.S_ISDIR(status.st_mode) or (is_link and os.path.isdir(source))
        if not is_folder and self.collector.excludes(place.path):
            return

        if is_link and is_folder and self.collector.keeps_link(source, place.path):
            return

        target = None
        if is_link:
            target = self._follow(source)
            status = os.stat(target)
            place = place._replace(real=target, is_linked=True)

        if stat.S_ISREG(status.st_mode):
            if entry := self._entry(place, status, is_named=not parents):
                entry.real_path = target
                yield entry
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
        outputs = self.collector.outputs
        if parents and outputs and outputs.is_output_folder(place.real, status):
            self.collector.skip(_prefix_of(place.path), "the output folder")
            return
        yield from self._children(place, (*parents, status))

    def _entry(self, file: _Place, status: os.stat_result, is_named: bool) -> Entry | None:
        content = OnDisk(file.source, status)
        if reason := self._why_not(file, content, is_named):
            self.collector.skip(file.path, reason)
            return None
        return Entry(file.path, content, self.origin, bool(status.st_mode & stat.S_IXUSR))

    def _why_not(self, file: _Place, content: OnDisk, is_named: bool) -> str | None:
        outputs = self.collector.outputs
        if outputs and outputs.is_output(file.real, is_named=is_named):
            return OUTPUT
        if not file.is_linked or not self.ignored or not self.ignored.covers(file.real):
            return None
        # A link is a usual way to put what was built elsewhere into a package.
        is_built = looks_binary(file.path, content) or self.collector.is_generated(file.real)
        if is_built and not looks_private(file.real):
            return None
        return IGNORED

    def _children(self, folder: _Place, parents: tuple[os.stat_result, ...]) -> Iterator[Entry]:
        with os.scandir(folder.source) as scan:
            items = sorted(scan, key=attrgetter("name"))
        prefix = _prefix_of(folder.path)
        is_top = len(parents) == 1
        markers = {patterns.BUILD_DIR_MARKER} if is_top else GENERATED_MARKERS
        if any(item.name in markers for item in items):
            self.collector.skip(prefix, GENERATED)
            return
        # A step of the build may have written here since git was asked. Nothing writes during a walk.
        if self.ignored and not self.has_caught_up:
            self.has_caught_up = self.ignored.catch_up(folder.real, parents[-1])
        real_prefix = os.path.join(folder.real, "")
        for item in items:
            child = _Place(item.path, real_prefix + item.name, prefix + item.name, folder.is_linked)
            is_folder = item.is_dir(follow_symlinks=False)
            if self.collector.is_junk(item.name):
                self.collector.skip(_marked(child.path, is_folder), "a cache or version control file")
            elif self._is_ignored(child, item.name, is_folder, folder):
                self.collector.skip(_marked(child.path, is_folder), IGNORED)
            elif not item.is_file(follow_symlinks=False):
                yield from self.visit(child, parents)
            elif self.collector.excludes(child.path):
                continue
            elif entry := self._entry(child, os.lstat(child.source), is_named=False):
                yield entry

    def _is_ignored(self, child: _Place, name: str, is_folder: bool, parent: _Place) -> bool:
        if self.ignored is None:
            return False
        if is_folder:
            is_covered = self.ignored.covers(child.real, is_folder=True)
        else:
            is_covered = self.ignored.covers_file(child.real, parent.real, name)
        if not is_covered:
            return False
        # Where a link leads into an ignored folder, each file is judged when it is visited.
        return not (parent.is_linked and self.ignored.covers(parent.real, is_folder=True))

    def _follow(self, link: str) -> str:
        subject = f"the link {link} (from {self.origin})"
        hint = "correct it, remove it, or exclude it"
        try:
            real = os.path.realpath(link, strict=True)
        except (FileNotFoundError, NotADirectoryError):
            raise WheelsetError(f"{subject} points to a file that does not exist", hint) from None
        except OSError:
            raise WheelsetError(f"{subject} is part of a loop of symbolic links", hint) from None
        if not self._is_inside(Path(real)):
            raise WheelsetError(
                f"{subject} leads out of the project, to {real}",
                "if that is meant, name it in a [[tool.wheelset.files]] rule",
            )
        return real

    def _is_inside(self, real: Path) -> bool:
        if self.inside is None:
            return True
        if any(real.is_relative_to(folder.resolve()) for folder in self.inside):
            return True
        return self.ignored is not None and self.ignored.is_tracked_with_project(real)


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
