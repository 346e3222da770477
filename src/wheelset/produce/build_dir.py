"""The build dir: ours alone, locked while in use, and kept between builds."""

from __future__ import annotations

import copy
import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.patterns import BUILD_DIR_MARKER, is_build_dir
from wheelset.host.user_cache import cache_dir
from wheelset.resolve.plan import Plan

FORMAT = 1
_DEFAULT = "build/wheelset"
_LOCK = "lock"
# An editable install runs from its tree, so discarding a build must leave that in place.
_KEPT = (BUILD_DIR_MARKER, _LOCK, ".gitignore", "editable")


def build_roots(project_root: Path, chosen: str | None, env: Mapping[str, str]) -> list[Path]:
    """Where a project's build dirs may be. The second place serves a source tree that is read-only."""
    if chosen:
        return [Path(os.path.normpath(project_root / os.path.expanduser(chosen)))]
    key = hashlib.sha256(os.fsencode(project_root)).hexdigest()[:16]
    return [project_root / _DEFAULT, cache_dir(env) / "builds" / key]


class BuildDir:
    """One per variant, platform and build type. All Pythons share it, and so share the core's objects."""

    def __init__(self, plan: Plan) -> None:
        settings, python = plan.settings, plan.target.python
        roots = build_roots(plan.root, settings.build_dir, plan.env)
        words = [
            plan.variant or "default",
            settings.target or plan.target.platform.tag,
            settings.build_type.lower() * (settings.build_type != "Release"),
            "precompiled" * bool(settings.precompiled),
            "thin" * bool(settings.prebuilt_part),
        ]
        # Taking a donor's binaries leaves no trace in the source tree.
        self.root = next(
            filter(_writable, roots[-1:] if settings.precompiled else roots), roots[0]
        ) / "-".join(filter(None, words))
        self._abi = "abi3" if plan.stable_abi else python.abi
        self._project, self._python = plan.root, python.executable
        self.is_read_only = False

    @property
    def cmake(self) -> Path:
        return self.root / "cmake"

    @property
    def stage(self) -> Path:
        return self.root / "stage"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @property
    def mirror(self) -> Path:
        return self.root / "env"

    @property
    def extensions(self) -> Path:
        return self.root / "extensions" / self._abi

    def read_only(self) -> BuildDir:
        other = copy.copy(self)
        other.is_read_only = True
        return other

    def at(self, folder: Path) -> BuildDir:
        other = copy.copy(self)
        other.root = folder
        other.is_read_only = False
        return other

    def is_current(self) -> bool:
        state = storage.load_state(self.root / BUILD_DIR_MARKER, FORMAT)
        return state == {"project": str(self._project), "folder": str(self.root)}

    def expand(self, text: str, python: str | None = None) -> str:
        places = {
            "{build}": self.root,
            "{cmake}": self.cmake,
            "{extensions}": self.extensions / "lib",
            "{python}": python or self._python,
        }
        for name, place in places.items():
            text = text.replace(name, str(place))
        return text

    @contextmanager
    def hold(self, *, fresh: bool = False) -> Iterator[None]:
        present = set(os.listdir(self.root)) if self.root.is_dir() else set()
        if present - {_LOCK} and not is_build_dir(self.root):
            raise WheelsetError(
                f"{self.root} exists, and wheelset did not make it",
                "move it away, or choose another build-dir",
            )
        with storage.locked(self.root / _LOCK, str(self.root)):
            marker = self.root / BUILD_DIR_MARKER
            marker.touch()
            if self.scratch.exists():
                # The last build was killed outright, and its compilers may still be writing here.
                process.kill_marked(process.MARK, str(self.root))
                storage.remove_tree(self.scratch)
            state = storage.load_state(marker, FORMAT)
            here = {"project": str(self._project), "folder": str(self.root)}
            if fresh or state != here:
                if state and not fresh:
                    report.step("building afresh: the project or its build dir has moved")
                _empty(self.root, _KEPT)
                (self.root / ".gitignore").write_text("*\n")
                storage.save_state(marker, FORMAT, here)
            self.scratch.mkdir(exist_ok=True)
            try:
                yield
            finally:
                storage.remove_tree(self.scratch)


def build_dir_for(plan: Plan) -> BuildDir:
    return BuildDir(plan)


def clean(project_root: Path, chosen: str | None, env: Mapping[str, str]) -> list[Path]:
    """Remove this project's build dirs, and nothing that we did not make."""
    removed = []
    for root in build_roots(project_root, chosen, env):
        for folder in sorted(root.iterdir()) if root.is_dir() else ():
            if folder.is_symlink() or not is_build_dir(folder):
                continue
            owner = storage.load_state(folder / BUILD_DIR_MARKER, FORMAT).get("project", str(project_root))
            if chosen and owner != str(project_root) and Path(owner).is_dir():
                continue
            with storage.locked(folder / _LOCK, str(folder)):
                _empty(folder, (BUILD_DIR_MARKER, _LOCK))
            storage.remove_tree(folder)
            removed.append(folder)
    for folder in () if chosen else (project_root / _DEFAULT, (project_root / _DEFAULT).parent):
        with suppress(OSError):
            folder.rmdir()
    return removed


def _empty(folder: Path, kept: tuple[str, ...]) -> None:
    for path in folder.iterdir():
        if path.name not in kept:
            storage.remove_tree(path)


def _writable(folder: Path) -> bool:
    # On macOS and Windows, a Bazel project's BUILD file takes the name of the default folder.
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return existing.is_dir() and os.access(existing, os.W_OK)
