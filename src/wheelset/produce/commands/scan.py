"""The stamps of the files in some folders, to compare before and after a command."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from wheelset.host.fingerprints import changed_at
from wheelset.host.patterns import BUILD_DIR_MARKER
from wheelset.produce.generated.record import link_stamp

_SKIPPED_NAMES = frozenset(
    {
        ".git", ".hg", ".svn", ".jj", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox",
        ".idea", ".vscode", ".vs", ".DS_Store", ".env",
    }
)  # fmt: skip
_SKIPPED_STARTS = (".#", ".wheelset-")
_SKIPPED_ENDS = ("~", ".swp", ".swx", ".kept")
_FOREIGN_MARKERS = frozenset({BUILD_DIR_MARKER, "pyvenv.cfg", "conda-meta"})
# The clock that dates files ticks this coarsely at most.
_TICK_NS = 20_000_000


@dataclass
class Scan:
    files: dict[str, list[int]] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    cmake_dirs: set[str] = field(default_factory=set)
    """CMake's build dirs. They are looked into only if the command made or names them."""
    caches: set[str] = field(default_factory=set)
    """The folders with a CACHEDIR.TAG, such as cargo's. Their tools keep them up to date."""
    clones: set[str] = field(default_factory=set)

    def written_since(self, before: Scan) -> list[str]:
        return [path for path, stamp in self.files.items() if before.files.get(path) != stamp]

    def wait_for_clock(self) -> None:
        """Return once any write is sure to change a stamp."""
        newest = max(map(changed_at, self.files.values()), default=0)
        remaining = min(newest + _TICK_NS - time.time_ns(), _TICK_NS)
        if remaining > 0:
            time.sleep(remaining / 1e9)


def scan(
    roots: Iterable[str], files: Iterable[str], skipped: Collection[str], made: Collection[str] | None
) -> Scan:
    """Stamp `files`, and all below `roots`. Of CMake's build dirs, it opens those in `made`; all, if that is None."""
    found = Scan()
    roots = set(roots)
    pending = list(roots)
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                items = list(listing)
        except OSError:
            continue
        found.folders.add(folder)
        names = {item.name for item in items}
        if folder not in roots:
            if not names.isdisjoint(_FOREIGN_MARKERS):
                continue
            is_cmake_dir = "CMakeCache.txt" in names and "CMakeLists.txt" not in names
            if is_cmake_dir and made is not None and folder not in made:
                found.cmake_dirs.add(folder)
                continue
        if "CACHEDIR.TAG" in names:
            found.caches.add(folder)
        if ".git" in names:
            found.clones.add(folder)
        for item in items:
            if _is_skipped(item.name) or item.path in skipped or item.path in roots:
                continue
            with suppress(OSError):
                if item.is_dir(follow_symlinks=False):
                    pending.append(item.path)
                elif item.is_symlink() or item.is_file():
                    status = item.stat(follow_symlinks=False)
                    found.files[item.path] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    for path in files:
        if stamp := link_stamp(path):
            found.files[path] = stamp
    return found


def _is_skipped(name: str) -> bool:
    return name in _SKIPPED_NAMES or name.startswith(_SKIPPED_STARTS) or name.endswith(_SKIPPED_ENDS)


def prefixes(folders: Iterable[str]) -> tuple[str, ...]:
    """What the paths below these folders start with."""
    return tuple(os.path.join(folder, "") for folder in folders)
