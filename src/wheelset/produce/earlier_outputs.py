"""Tells the output folder, and what earlier builds wrote, from the files that a walk is meant to pack."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from wheelset.config.project import STAMP_FILE, Project
from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.produce.ignored import Ignored
from wheelset.wheel.index_files import HTML_PAGE, JSON_PAGE, SITE_FILE, has_index_page
from wheelset.wheel.names import escape

_SUFFIXES = (".whl", ".tar.gz", ".debug.zip", "-variants.json")
_INDEX_PAGES = (HTML_PAGE, JSON_PAGE, SITE_FILE)
_INDEXED_SUFFIXES = (*_SUFFIXES, ".whl.metadata")
_ENDINGS = (*_INDEX_PAGES, *_INDEXED_SUFFIXES)


class EarlierOutputs:
    """Paths that it is asked about must be free of links."""

    def __init__(self, project: Project, names: Iterable[str], folder: Path | None, ignored: Ignored) -> None:
        """`names` are those of the distributions that are being built."""
        self._project = project
        self._names = {escape(name) for name in (project.name, project.base_name, *names)}
        self._folder = folder
        self._ignored = ignored

    def is_output_folder(self, path: str, status: os.stat_result) -> bool:
        """Whether this is the output folder, and is there for nothing else."""
        if not self._is_the_folder(path, status) or self._holds_sources(path):
            return False
        if others := [name for name in sorted(os.listdir(path)) if not _is_at_home_in_output_folder(name)]:
            report.warn(
                f"{path} is the output folder, so these files in it are left out:" + listing(others),
                "if they belong in the distribution, choose another folder with -o",
            )
        return True

    def is_output(self, path: str, *, is_named: bool) -> bool:
        """Whether a build wrote this file. One that a rule names is wanted, unless it is in the output folder."""
        if not path.endswith(_ENDINGS):
            return False
        if not is_named and self._is_of_an_index(path):
            return True
        if not path.endswith(_SUFFIXES):
            return False
        folder, name = os.path.split(path)
        distribution = re.split(r"-(?=\d)", name)[0].lower()
        if self._is_the_folder(folder, os.stat(folder)):
            return self._is_output_in_folder(path, distribution)
        # An earlier build may have had another output folder, and pip moves a hook's wheel to one of its own.
        if is_named or self._project.sdist or distribution not in self._names:
            return False
        return not self._ignored.is_tracked(path) and (not name.endswith(".tar.gz") or _is_our_sdist(path))

    def _is_of_an_index(self, path: str) -> bool:
        """File by file, since an index may share its folder with others, such as a manual's."""
        folder, _, name = path.rpartition(os.sep)
        if self._project.sdist or not (name in _INDEX_PAGES or name.endswith(_INDEXED_SUFFIXES)):
            return False
        return has_index_page(Path(folder)) and not self._ignored.is_tracked(path)

    def _is_output_in_folder(self, path: str, distribution: str) -> bool:
        if distribution in self._names:
            return True
        # Variants and parts have other names, but a project's own archives may lie here too.
        if path.endswith(".tar.gz"):
            return _is_our_sdist(path)
        is_of_the_family = distribution.startswith(tuple(f"{name}_" for name in self._names))
        return is_of_the_family or not self._ignored.is_tracked(path)

    def _is_the_folder(self, path: str, status: os.stat_result) -> bool:
        if self._folder is None or self._status is None or not os.path.samestat(status, self._status):
            return False
        # Some file systems give every folder the inode number 0.
        return bool(status.st_ino) or path == os.path.realpath(self._folder)

    @cached_property
    def _status(self) -> os.stat_result | None:
        if self._folder is None or not self._folder.is_dir():
            return None
        return self._folder.stat()

    def _holds_sources(self, folder: str) -> bool:
        if self._project.root.is_relative_to(folder) or any(Path(folder).rglob("*.py")):
            return True
        names = [name for name in os.listdir(folder) if not _is_at_home_in_output_folder(name)]
        return any(self._ignored.is_tracked(os.path.join(folder, name)) for name in names)


def _is_at_home_in_output_folder(name: str) -> bool:
    return name.startswith(".") or name.endswith(_SUFFIXES)


def _is_our_sdist(path: str) -> bool:
    """A project may keep the sources of the library that it wraps, under the same name as its own sdist."""
    # Few builds get here, and the others should not pay for these.
    import tarfile
    import zlib

    try:
        with tarfile.open(path, "r|gz") as archive:
            return any(member.name.partition("/")[2] == STAMP_FILE for member in archive)
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        return False
