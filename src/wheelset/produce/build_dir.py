"""The build dir, which wheelset alone writes to, locks while in use, and keeps between builds."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from wheelset.config.templates import BRACES, is_in_value
from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import Fingerprints
from wheelset.host.patterns import BUILD_DIR_MARKER, is_build_dir
from wheelset.host.user_cache import cache_dir
from wheelset.produce import build_times, stored
from wheelset.resolve.plan import Plan

FORMAT = 1
_DEFAULT = "build/wheelset"
_LOCK = "lock"
_COSTS = "costs.json"
# An editable install runs from its tree, so discarding a build must leave that in place.
_KEPT = (BUILD_DIR_MARKER, _LOCK, ".gitignore", "editable", build_times.FILE, _COSTS)


class _Marker(NamedTuple):
    """The project that a build dir was made for, and where the build dir then was."""

    project: str
    folder: str

    @classmethod
    def read(cls, root: Path) -> _Marker | None:
        data = storage.load_state(root / BUILD_DIR_MARKER, FORMAT)
        try:
            return cls(stored.value(data.get("project"), str), stored.value(data.get("folder"), str))
        except stored.DamagedState:
            return None

    def write(self, root: Path) -> None:
        storage.save_state(root / BUILD_DIR_MARKER, FORMAT, self._asdict())


class BuildDir:
    """The build dir of one variant, platform and build type.

    All Pythons share it, and so share the objects that do not depend on Python.
    """

    def __init__(self, plan: Plan, root: Path, *, is_read_only: bool = False) -> None:
        self._plan = plan
        self.project = plan.root
        self.root = root
        self.is_read_only = is_read_only
        self.times = build_times.BuildTimes(root)
        self.outdated: set[str] = set()
        """The files that would have been written or removed if this build dir were not read-only."""
        self.held_with = ExitStack()
        """Further locks, which are released with the build dir's."""

    @property
    def cmake(self) -> Path:
        return self.root / "cmake"

    @property
    def stage(self) -> Path:
        """Where CMake installs."""
        return self.root / "stage"

    @property
    def stage_before_install(self) -> Path:
        """What configuring and compiling wrote to the stage, while the stage itself also holds an install."""
        return self.root / "stage-before-install"

    @property
    def scratch(self) -> Path:
        """For temporary files. It exists only while the build dir is held."""
        return self.root / "scratch"

    @property
    def costs(self) -> Path:
        """The time and memory that steps took. It outlasts `fresh`, since a whole build gains most from it."""
        return self.root / _COSTS

    @property
    def mirror(self) -> Path:
        """Where an isolated build environment's headers and CMake files are kept."""
        return self.root / "env"

    @property
    def extensions(self) -> Path:
        stable = self._plan.stable_abi
        abi = stable.name if stable else self._plan.target.python.abi
        return self.root / "extensions" / abi

    def read_only(self) -> BuildDir:
        """The same build dir, for working out what a build would do without changing anything."""
        return BuildDir(self._plan, self.root, is_read_only=True)

    def at(self, folder: Path) -> BuildDir:
        """A writable build dir with the same layout in another folder."""
        return BuildDir(self._plan, folder)

    def is_current(self) -> bool:
        """Whether it exists and was made for this project at this place. If not, a build empties it."""
        return _Marker.read(self.root) == self._marker

    @property
    def _marker(self) -> _Marker:
        return _Marker(str(self.project), str(self.root))

    def write(self, path: Path, text: str) -> None:
        """Bring a generated file up to date, or only note that it is outdated if the build dir is read-only."""
        if not self.is_read_only:
            storage.write_if_changed(path, text)
        elif not path.is_file() or path.read_bytes() != text.encode(errors="surrogateescape"):
            self.outdated.add(str(path))

    def write_program(self, path: Path, text: str) -> None:
        """Like `write`, for an executable script."""
        if self.is_read_only:
            self.write(path, text)
        else:
            storage.write_program(path, text)

    def changed_files(self, fingerprints: Fingerprints) -> list[str]:
        """The tracked files that have changed, or that a build would change before it read them."""
        changed = fingerprints.changed()
        pending = self.outdated.intersection(fingerprints.saved).difference(changed)
        return changed + sorted(pending)

    def expand(self, text: str, target_paths: Mapping[str, str | Path]) -> str:
        """Fill in placeholders such as {build}, and those of the target."""
        values = {
            "build": self.root,
            "cmake": self.cmake,
            "cmake.platlib": self.stage / "platlib",
            "extensions": self.extensions / "lib",
            "project.dir": self._plan.root,
            **target_paths,
        }

        def replacement(match: re.Match[str]) -> str:
            if match[1] not in values or is_in_value(text, match):
                return match[0]
            return str(values[match[1]])

        return BRACES.sub(replacement, text)

    @contextmanager
    def hold(self, *, fresh: bool = False) -> Iterator[None]:
        """Lock the build dir and make it ready for a build. With `fresh`, earlier results are discarded."""
        assert not self.is_read_only
        self._refuse_foreign_folder()
        with storage.locked(self.root / _LOCK, str(self.root)):
            (self.root / BUILD_DIR_MARKER).touch()
            if self.scratch.exists():
                # The last build was killed outright, and its compilers may still be writing here.
                process.kill_marked(process.MARK, str(self.root))
                storage.remove_tree(self.scratch)
            if fresh:
                self._reset()
            elif not self.is_current():
                if _Marker.read(self.root):
                    report.step("building afresh: the project or its build dir has moved")
                self._reset()
            self.scratch.mkdir(exist_ok=True)
            try:
                with self.times.recording(), self.held_with:
                    yield
            finally:
                storage.remove_tree(self.scratch)

    def _refuse_foreign_folder(self) -> None:
        # One listing answers both questions, since `clean` may be removing the folder.
        try:
            names = set(os.listdir(self.root))
        except (FileNotFoundError, NotADirectoryError):
            return
        if names - {_LOCK} and BUILD_DIR_MARKER not in names:
            raise WheelsetError(
                f"{self.root} exists, and wheelset did not make it, so it cannot be the build dir",
                "move it away, or choose another folder with -C build-dir=DIR",
            )

    def _reset(self) -> None:
        _empty(self.root, _KEPT)
        (self.root / ".gitignore").write_text("*\n")
        self._marker.write(self.root)


def build_dir_for(plan: Plan) -> BuildDir:
    """Choose a plan's build dir. Nothing is created until it is held."""
    return BuildDir(plan, _choose_parent(plan) / _folder_name(plan))


def build_roots(project_root: Path, chosen: str | None, env: Mapping[str, str]) -> list[Path]:
    """Where a project's build dirs may be. The second place serves a source tree that is read-only."""
    if chosen:
        return [Path(os.path.normpath(project_root / os.path.expanduser(chosen)))]
    key = hashlib.sha256(os.fsencode(project_root)).hexdigest()[:16]
    return [project_root / _DEFAULT, cache_dir(env) / "builds" / key]


def _choose_parent(plan: Plan) -> Path:
    roots = build_roots(plan.root, plan.settings.build_dir, plan.env)
    candidates = roots
    if plan.settings.precompiled:
        # Taking a precompiled wheel's binaries leaves no trace in the source tree.
        candidates = roots[-1:]
    for candidate in candidates:
        if _is_writable(candidate):
            return candidate
    return roots[0]


def _is_writable(folder: Path) -> bool:
    # On macOS and Windows, a Bazel project's BUILD file takes the name of the default folder.
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return existing.is_dir() and os.access(existing, os.W_OK)


def _folder_name(plan: Plan) -> str:
    settings = plan.settings
    words = [plan.compiled_as or "default", settings.target or plan.target.platform.tag]
    if plan.cell.torch:
        words.append(f"torch{plan.cell.torch}")
    if settings.build_type != "Release":
        words.append(settings.build_type.lower())
    if settings.precompiled:
        words.append("precompiled")
    if settings.prebuilt_part:
        words.append("thin")
    return "-".join(words)


def clean(
    project_root: Path, chosen: str | None, env: Mapping[str, str], rescue: Callable[[Path], None]
) -> list[Path]:
    """Remove this project's build dirs, each after `rescue` has taken out what is the user's. Returns those removed."""
    removed = []
    for root in build_roots(project_root, chosen, env):
        for folder in _build_dirs_in(root):
            if chosen and _belongs_to_another_project(folder, project_root):
                continue
            _remove_build_dir(folder, rescue)
            removed.append(folder)
    if not chosen:
        default = project_root / _DEFAULT
        for folder in (default, default.parent):
            with suppress(OSError):
                folder.rmdir()
    return removed


def _remove_build_dir(folder: Path, rescue: Callable[[Path], None]) -> None:
    """A build that waits for the lock may take the folder as soon as the lock file is gone, so that goes last."""
    lock = folder / _LOCK
    with storage.locked(lock, str(folder)):
        if (folder / "scratch").exists():
            # The last build was killed outright, and its compilers may still be writing here.
            process.kill_marked(process.MARK, str(folder))
        rescue(folder)
        # The marker outlives the rest, so that what an interrupted run leaves is still known to be ours.
        _empty(folder, (BUILD_DIR_MARKER, _LOCK))
        (folder / BUILD_DIR_MARKER).unlink(missing_ok=True)
        with suppress(OSError):
            lock.unlink()
            folder.rmdir()
    if os.name == "nt":
        # Windows removes no file that is open, be it by us or by a build that has taken the lock since.
        with suppress(OSError):
            lock.unlink()
            folder.rmdir()


def _build_dirs_in(root: Path) -> list[Path]:
    if not root.is_dir():
        return []
    return [folder for folder in sorted(root.iterdir()) if not folder.is_symlink() and is_build_dir(folder)]


def _belongs_to_another_project(folder: Path, project_root: Path) -> bool:
    marker = _Marker.read(folder)
    if marker is None or marker.project == str(project_root):
        return False
    return Path(marker.project).is_dir()


def _empty(folder: Path, kept: tuple[str, ...]) -> None:
    for path in folder.iterdir():
        if path.name not in kept:
            storage.remove_tree(path)
