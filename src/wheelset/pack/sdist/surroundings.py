"""What an sdist takes from above the project's folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.git import Checkout
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce.ignored import Ignored, looks_private
from wheelset.produce.inputs.tree import is_specific
from wheelset.produce.references.found import Reference, Use
from wheelset.produce.references.words import NATIVE_SUFFIXES
from wheelset.produce.sources import GENERATED_MARKERS
from wheelset.resolve.plan import SdistPlan

# A script may read what no file was seen to name, and so little costs nothing.
_SMALL = 1 << 20


class Surroundings:
    """The folders around a project whose files may be published with it."""

    def __init__(self, plan: SdistPlan, ignored: Ignored) -> None:
        self._root = plan.project.root
        self._checkout = plan.checkout
        self._ignored = ignored
        self.left_out: list[Path] = []
        """The large parts of a source folder that nothing refers to."""
        self.top = self._root
        if plan.checkout:
            self.top = plan.checkout.work_tree
        else:
            self.top = [self._root, *filter(is_specific, self._root.parents)][-1]
        globs = [glob for glob in (*plan.sources, *plan.required, *plan.include) if not os.path.isabs(glob)]
        self._named = {patterns.split_at_wildcard(self._root, glob)[0].resolve() for glob in globs}

    @property
    def is_empty(self) -> bool:
        """Whether nothing outside the project's folder can get in."""
        return all(path.is_relative_to(self._root) for path in (self.top, *self._named))

    def holds(self, path: str) -> bool:
        """Whether a path is the repository's, or lies where the configuration leads."""
        real = Path(os.path.realpath(path))
        if ".git" in real.parts:
            return False
        return real.is_relative_to(self.top) or not self._named.isdisjoint([real, *real.parents])

    def files_for(self, reference: Reference) -> list[Path]:
        """The files that come along with a reference to a path above the project."""
        path = Path(reference.source)
        if not path.is_dir():
            # An #include may name its file by a macro.
            if path.name.endswith(NATIVE_SUFFIXES) and reference.source == reference.path:
                return self._headers_in(path.parent)
            return []
        if path not in self._root.parents:
            return self._files_in(path)
        if reference.use is Use.BUILT:
            return list(self._small_parts_of(path))
        if reference.use is Use.SEARCHED:
            return self._headers_in(path)
        return []

    def _headers_in(self, folder: Path) -> list[Path]:
        if folder in self._root.parents:
            files = [file for child in folder.iterdir() if child.is_file() for file in self._files_in(child)]
        else:
            files = self._files_in(folder)
        return [file for file in files if file.name.endswith(HEADER_SUFFIXES)]

    def _small_parts_of(self, folder: Path) -> Iterator[Path]:
        for child in sorted(folder.iterdir()):
            if child in self._root.parents:
                yield from self._small_parts_of(child)
            elif child != self._root and not child.name.startswith("."):
                files = self._files_in(child)
                if sum(file.stat().st_size for file in files) <= _SMALL:
                    yield from files
                else:
                    self.left_out.append(child)

    def _files_in(self, path: Path) -> list[Path]:
        """The tracked ones, or where git tracks nothing, those that it would not ignore."""
        if path not in self._listed:
            if self._checkout and path.resolve() == path and path.is_relative_to(self.top):
                files: Iterable[Path] = self._tracked.get(path, [])
            else:
                files = self._unignored(path)
            self._listed[path] = [file for file in files if self._may_come_along(file)]
        return self._listed[path]

    def _may_come_along(self, file: Path) -> bool:
        return file.exists() and not is_secret(file.name) and (not file.is_symlink() or self.holds(str(file)))

    @cached_property
    def _listed(self) -> dict[Path, list[Path]]:
        return {}

    @cached_property
    def _tracked(self) -> dict[Path, list[Path]]:
        """The tracked files at or below each path."""
        assert self._checkout
        below: dict[Path, list[Path]] = {}
        for name in Checkout(self.top, self._checkout.env).tracked():
            file = self.top / name
            for path in (file, *file.parents[: name.count("/")]):
                below.setdefault(path, []).append(file)
        return below

    def _unignored(self, path: Path, is_top: bool = True) -> Iterator[Path]:
        is_folder = path.is_dir() and (is_top or not path.is_symlink())
        if path.name in (".git", "__pycache__") or self._ignored.covers(str(path), is_folder):
            return
        if not is_folder:
            yield path
        elif not any((path / marker).exists() for marker in GENERATED_MARKERS):
            for child in sorted(path.iterdir()):
                yield from self._unignored(child, is_top=False)


def is_secret(name: str) -> bool:
    """A parser's token.h has such a name, and is none."""
    return looks_private(name) and not name.endswith((*NATIVE_SUFFIXES, ".py", ".rs", ".go", ".cmake"))
