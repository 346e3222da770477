"""Which file each installed file is a copy of, and whether it was meant to be copied.

install(DIRECTORY) copies whatever lies in a folder, and knows nothing of git or of wheelset's own outputs.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import looks_binary
from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.replies import Installer
from wheelset.produce.ignored import Ignored, looks_private
from wheelset.produce.sources import GENERATED, GENERATED_MARKERS, IGNORED, OUTPUT
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import Entry

_CODE_SUFFIXES = (".py", ".pyi", ".cmake", ".pc", *HEADER_SUFFIXES, *SOURCE_SUFFIXES)


class _Original(NamedTuple):
    path: str
    real: str
    """The same without the links that lead to its folder, which is how git knows it."""
    ignored: Ignored
    is_listed: bool = False
    """Whether the install() rule lists this very file."""


class Copies:
    def __init__(self, project: CMakeProject, installers: list[Installer], prefix: str) -> None:
        """`prefix` is the folder that relative destinations start from."""
        self._project = project
        self._build = project.build
        self._real_folder = self._build.collector.real_folder
        self._root_prefix = os.path.join(self._build.plan.root, "")
        self._build_prefix = os.path.join(self._real_folder(self._build.build_dir.root), "")
        self._unexplained: list[str] = []
        self._unwanted_folders: dict[str, tuple[str, str]] = {}
        """The installed folders that are left out as a whole, each with its source and the reason."""
        self._originals: dict[str, list[_Original]] = {}
        for installer in installers:
            for source, name in zip(installer.copied, installer.names, strict=True):
                staged = os.path.normpath(os.path.join(prefix, installer.destination, name))
                for copy, original in self._copies_of(source, staged):
                    self._originals.setdefault(self._real(copy), []).append(original)

    def sift(self, entries: list[Entry]) -> list[Entry]:
        """The entries that belong in the wheel. A plain copy of a project's file is read from the project."""
        kept = [entry for entry in entries if self._admit(entry)]
        if self._unexplained:
            report.warn(
                "CMake installs these files, so they are packed, "
                "although git ignores them and this build did not generate them:"
                + listing(self._unexplained),
                "name them in install(FILES) if that is meant, and in tool.wheelset.exclude if it is not",
            )
        return kept

    def _copies_of(self, source: Path, staged: str) -> Iterator[tuple[str, _Original]]:
        real = self._real(str(source))
        if real.startswith(self._build_prefix):
            return
        if source.is_dir():
            folder = _Original(str(source), self._real_folder(source), self._build.ignored.within(source))
            yield from self._copies_below(folder, staged)
        else:
            yield staged, _Original(str(source), real, self._build.ignored, is_listed=True)

    def _copies_below(self, folder: _Original, staged: str) -> Iterator[tuple[str, _Original]]:
        if not os.path.isdir(staged):
            return
        with os.scandir(folder.path) as scan:
            items = list(scan)
        for item in items:
            child = folder._replace(path=item.path, real=os.path.join(folder.real, item.name))
            copy = os.path.join(staged, item.name)
            if not item.is_dir(follow_symlinks=False):
                yield copy, child
            elif os.path.isdir(copy) and (reason := self._why_not_folder(child.real)):
                self._unwanted_folders[self._real(copy)] = (child.real, reason)
            else:
                yield from self._copies_below(child, copy)

    def _why_not_folder(self, path: str) -> str | None:
        # The copy may lack the marker, if a PATTERN chose the files.
        if not GENERATED_MARKERS.isdisjoint(os.listdir(path)):
            return GENERATED
        outputs = self._build.collector.outputs
        if outputs and outputs.is_output_folder(path, os.stat(path)):
            return OUTPUT
        return None

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)

    def _admit(self, entry: Entry) -> bool:
        assert isinstance(entry.content, OnDisk)
        staged = self._real(entry.content.path)
        original = self._original_of(staged, entry)
        if original is None and (reason := self._why_not_in_its_folder(staged)):
            self._build.collector.skip(entry.path, reason)
            return False
        behind_link = None
        if entry.real_path:
            behind_link = self._original_of(entry.real_path, entry)
        for file in (original, behind_link):
            if file and (reason := self._why_not(file, entry)):
                self._build.collector.skip(entry.path, reason)
                return False
        if original and not entry.real_path:
            self._read_from_project(entry, original)
        return True

    def _why_not_in_its_folder(self, staged: str) -> str | None:
        if not self._unwanted_folders:
            return None
        for folder in map(str, Path(staged).parents):
            if folder not in self._unwanted_folders:
                continue
            source, reason = self._unwanted_folders[folder]
            # Another rule may have installed a target to the same place.
            if os.path.lexists(source + staged.removeprefix(folder)):
                return reason
        return None

    def _original_of(self, staged: str, entry: Entry) -> _Original | None:
        """None for a file that the build made, or has changed since it was copied."""
        if not staged.startswith(self._build_prefix):
            # An installed link leads back into the project.
            return _Original(staged, staged, self._build.ignored)
        # A later rule's file has replaced an earlier one's, unless a PATTERN left it out.
        for original in reversed(self._originals.get(staged, ())):
            if os.path.islink(original.path) and entry.real_path:
                return original
            if os.path.isfile(original.path) and same_bytes(OnDisk(original.path), entry.content):
                return original
        return None

    def _why_not(self, original: _Original, entry: Entry) -> str | None:
        outputs = self._build.collector.outputs
        if outputs and outputs.is_output(original.real, is_named=original.is_listed):
            return OUTPUT
        # An sdist has been filtered already.
        if self._build.plan.project.sdist or not original.ignored.covers(original.real):
            return None
        if self._is_meant(original):
            return None
        # Code that a script made before the build is far more common than code that holds a secret,
        # and a wheel without it would not work.
        if not looks_private(original.path) and _is_code_or_binary(entry):
            self._unexplained.append(entry.path)
            return None
        return IGNORED

    def _is_meant(self, original: _Original) -> bool:
        """Whether a build made this ignored file, or CMake's files ask for it."""
        name = os.path.basename(original.path)
        is_made = os.path.exists(original.real) and self._build.collector.is_generated(original.real)
        if looks_private(name):
            # It may have been edited while a build ran, or have been found by a glob, or be named only to be read.
            return name in self._words and (is_made or original.is_listed)
        if is_made or original.is_listed:
            return True
        # A tool may leave alone what it made for an earlier build dir.
        suffix = os.path.splitext(name)[1]
        if name in self._words or (suffix and f"*{suffix}" in self._words):
            return True
        return self._lies_in_named_folder(original)

    def _lies_in_named_folder(self, original: _Original) -> bool:
        """Whether CMake's files name the ignored folder that holds it, as they do one that they download into."""
        for folder in Path(original.real).parents:
            if not original.ignored.covers(str(folder), is_folder=True):
                break
            if f"{folder.parent.name}/{folder.name}" in self._words:
                return True
        return False

    @cached_property
    def _words(self) -> set[str]:
        """The file names and globs in the project's CMake files, and each folder with the one above it."""
        words = set()
        for path in self._project.file_api().configure_inputs():
            if not path.endswith(("CMakeLists.txt", ".cmake")) or not os.path.isfile(path):
                continue
            text = os.fsdecode(Path(path).read_bytes())
            text = re.sub(r"#.*|(?:PATTERN|REGEX)\s+\S+\s+EXCLUDE", "", text)
            for word in re.findall(r'[^\s"();=]+', text):
                parts = word.split("/")
                words.add(parts[-1])
                words.update(map("/".join, pairwise(parts)))
        return words

    def _read_from_project(self, entry: Entry, original: _Original) -> None:
        """So that editing the file needs no native build."""
        if not original.path.startswith(self._root_prefix) or looks_binary(entry.path, entry.content):
            return
        if not self._build.ignored(original.path) and not self._build.ignored(original.real):
            entry.content = OnDisk(original.path)
            entry.copy_of = original.path.removeprefix(self._root_prefix).replace(os.sep, "/")


def _is_code_or_binary(entry: Entry) -> bool:
    # An editor's swap file is binary too, and is hidden.
    if os.path.basename(entry.path).startswith("."):
        return False
    return entry.path.endswith(_CODE_SUFFIXES) or b"\0" in entry.content.read_at(0, 8000)
