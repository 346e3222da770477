"""What every producer returns: entries, and what it read to make them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelset.host import patterns
from wheelset.wheel.manifest import Entry


@dataclass
class Produced:
    entries: list[Entry] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)
    """Digests by absolute path."""
    prebuilt: dict[str, str] = field(default_factory=dict)
    """The same for binaries that were only picked up. A checkout need not have them."""
    watched: list[str] = field(default_factory=list)
    """Globs, relative to the project, in which a new file would be a new input."""
    library_dirs: list[Path] = field(default_factory=list)
    """Where the linker found libraries."""
    version_use: str = ""
    """How much of the version is compiled in: nothing, "release" or "full"."""
    toolkits: dict[str, str] = field(default_factory=dict)
    donor: Mapping[str, Any] | None = None
    """The record of the wheel whose binaries these are: empty if it has none."""
    provided: dict[str, list[str]] = field(default_factory=dict)
    """For libraries that a donor found in other distributions: the distribution, and the path in it."""

    def add(self, other: Produced) -> None:
        self.entries += other.entries
        self.inputs |= other.inputs
        self.prebuilt |= other.prebuilt
        self.watched += other.watched
        self.library_dirs += other.library_dirs
        self.version_use = min(filter(None, (self.version_use, other.version_use)), default="")
        self.toolkits |= other.toolkits


def globs_beside(root: Path, paths: Iterable[Path], suffixes: Iterable[str] = ()) -> list[str]:
    """Globs for files like these of the project, or with `suffixes`, in the same top folders."""
    found = set()
    for path in paths:
        top, *below = path.relative_to(root).parts
        found |= {f"{top}/**/*{suffix}" if below else f"*{suffix}" for suffix in suffixes or [path.suffix]}
    return sorted(found)


def list_watched(root: Path, globs: Iterable[str]) -> list[str]:
    """The project's files that match, as relative paths."""
    paths = (
        path for glob in globs for path in patterns.expand_files(root, [glob]) if path.is_relative_to(root)
    )
    return sorted({os.path.relpath(path, root).replace(os.sep, "/") for path in paths})
