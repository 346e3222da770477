"""Which files git ignores. Each repository answers for its own: the project's, a submodule, a nested clone."""

from __future__ import annotations

import copy
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.host.git_files import Repository
from wheelset.host.ignore_files import IgnoreFiles

_PRIVATE_NAME = (
    r"(?i)\.env([._-].*|rc)?|[._]netrc|\.(pypirc|npmrc|pgpass|htpasswd|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)"
    r"|.*\.(env|key|pem|p12|pfx|jks|keystore|kdbx|token|secret)"
    r"|\.?(secrets?|credentials?|passwords?|token|local_settings)(\..*)?"
)
# The clock that dates files is coarse, and lags behind the one that we read.
_CLOCK_TICK_NS = 20_000_000


def looks_private(path: str) -> bool:
    """Whether a file's name is one that credentials are kept under. It is a guess, so it only breaks ties."""
    return re.fullmatch(_PRIVATE_NAME, os.path.basename(path)) is not None


class _Rules:
    """What one repository ignores below a folder. Paths are relative to that, and a folder's ends in a slash."""

    def __init__(self, folder: str, repository: Repository | None, env: Mapping[str, str]) -> None:
        top = repository.top if repository else folder
        self._files = IgnoreFiles(top, repository, env)
        self._prefix = os.path.join(folder, "").removeprefix(os.path.join(top, "")).replace(os.sep, "/")
        self._git = Checkout(Path(folder), env) if repository else None
        self._listed_at: int | None = None

    def ignores(self, path: str) -> bool:
        if self._listed_by_git is None:
            return self._files.ignores(self._prefix + path)
        return path in self._listed_by_git

    def ignores_with_folders(self, path: str) -> bool:
        """Like `ignores`, but the cause may be a folder above ours, of which git's list says nothing."""
        if self._git:
            with suppress(WheelsetError):
                return self._git.ignores(path or ".")
        return self._files.ignores(self._prefix + path)

    def tracks(self, path: str) -> bool:
        return self._files.tracks(self._prefix + path)

    def singles_out(self, path: str) -> bool:
        return self._files.singles_out(self._prefix + path)

    def listed_before(self, time_ns: int) -> bool:
        return self._listed_at is not None and self._listed_at - _CLOCK_TICK_NS <= time_ns

    @cached_property
    def _listed_by_git(self) -> set[str] | None:
        """None if git is not installed, or will not read this repository."""
        if self._git is None:
            return None
        started = time.time_ns()
        try:
            paths = self._git.ignored(".")
        except WheelsetError:
            return None
        self._listed_at = started
        return paths


class _Folder(NamedTuple):
    rules: _Rules
    prefix: str
    """Its path as those rules spell it."""
    is_ignored: bool


class Ignored:
    """Which files of a project are not source. Without git, the files that git would read are read all the same."""

    def __init__(self, root: Path, checkout: Checkout | None, env: Mapping[str, str] = os.environ) -> None:
        self._root = str(root)
        self._root_prefix = os.path.join(root, "")
        self._checkout = checkout
        self._env = checkout.env if checkout else env
        self._folder = cache(self._find_folder)
        self._named_outside: set[str] = set()
        self._wanted_prefix: str | None = None

    def __call__(self, path: str, is_folder: bool = False) -> bool:
        """Whether a path in the project, or a folder above it, is ignored."""
        return path.startswith(self._root_prefix) and self.covers(path, is_folder)

    def covers(self, path: str, is_folder: bool = False) -> bool:
        """The same for a path anywhere."""
        if not is_folder:
            return self.covers_file(path, *os.path.split(path))
        return not self._is_wanted(path) and self._folder(path).is_ignored

    def covers_file(self, path: str, parent: str, name: str) -> bool:
        """For a walk, which has split the path already."""
        if self._is_wanted(path):
            return self._is_stray_secret(parent, name)
        folder = self._folder(parent)
        return folder.is_ignored or folder.rules.ignores(folder.prefix + name)

    def within(self, source: Path) -> Ignored:
        """What to leave out of a folder that the configuration names.

        Such a folder is wanted even if git ignores it. All that it loses then are the files that a rule
        singles out and whose names look private.
        """
        real = os.path.realpath(source)
        if not real.startswith(self._root_prefix):
            self._named_outside.add(real)
        if not self.covers(real, os.path.isdir(real)):
            return self
        other = copy.copy(self)
        other._wanted_prefix = os.path.join(real, "")
        return other

    def catch_up(self, folder: str, status: os.stat_result) -> bool:
        """Forget git's answers if a folder has changed since they were given, and say whether it has."""
        if not self._folder(folder).rules.listed_before(status.st_mtime_ns):
            return False
        self._folder.cache_clear()
        return True

    def is_tracked(self, path: str) -> bool:
        """Whether git tracks this file, or any file in this folder."""
        parent, name = os.path.split(path)
        folder = self._folder(parent)
        return folder.rules.tracks(folder.prefix + name)

    def is_tracked_with_project(self, path: Path) -> bool:
        """The same, if every clone of the project has it."""
        if self._checkout is None or not path.is_relative_to(self._checkout.work_tree):
            return False
        return self.is_tracked(str(path))

    def _is_wanted(self, path: str) -> bool:
        return self._wanted_prefix is not None and (path + os.sep).startswith(self._wanted_prefix)

    def _is_stray_secret(self, parent: str, name: str) -> bool:
        if not looks_private(name):
            return False
        folder = self._folder(parent)
        return folder.rules.singles_out(folder.prefix + name) and not folder.rules.tracks(
            folder.prefix + name
        )

    def _find_folder(self, path: str) -> _Folder:
        if path == self._root:
            return _Folder(self._project_rules(), "", is_ignored=False)
        repository = Repository.at(path)
        if not path.startswith(self._root_prefix):
            if repository:
                return _Folder(_Rules(path, repository, self._env), "", is_ignored=False)
            if self._starts_a_search(path):
                return self._outside_folder(path)
        parent, name = os.path.split(path)
        above = self._folder(parent)
        prefix = f"{above.prefix}{name}/"
        is_ignored = above.is_ignored or above.rules.ignores(prefix)
        if repository:
            return _Folder(_Rules(path, repository, self._env), "", is_ignored)
        return _Folder(above.rules, prefix, is_ignored)

    def _starts_a_search(self, path: str) -> bool:
        """Git lists no more than it must, since the work tree around a project may be a whole home folder."""
        is_above_project = self._root_prefix.startswith(os.path.join(path, ""))
        if is_above_project or path == os.path.dirname(path):
            return True
        return path in self._named_outside and Repository.around(path) is not None

    def _outside_folder(self, path: str) -> _Folder:
        repository = Repository.around(path)
        rules = _Rules(path, repository, self._env)
        return _Folder(rules, "", repository is not None and rules.ignores_with_folders(""))

    def _project_rules(self) -> _Rules:
        repository = Repository.around(self._root)
        rules = _Rules(self._root, repository, self._env)
        if self._checkout or repository is None or repository.top == self._root:
            return rules
        if rules.ignores_with_folders("pyproject.toml") and not rules.tracks(""):
            # It merely lies in somebody else's work tree, as an unpacked sdist in a build folder does.
            return _Rules(self._root, None, self._env)
        return rules
