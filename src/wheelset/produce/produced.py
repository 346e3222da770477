"""What producers return: entries, and what was read to make them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from wheelset.config.model import Scalar
from wheelset.host import patterns
from wheelset.wheel.build_record import ProvidedLibrary
from wheelset.wheel.manifest import Entry

_VERSION_USES = ("", "release", "full")


@dataclass
class Produced:
    entries: list[Entry] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)
    """Digests by absolute path."""
    prebuilt: dict[str, str] = field(default_factory=dict)
    """The same for binaries that were only picked up. A checkout need not have them."""
    generated: set[str] = field(default_factory=set)
    """The files outside the build dir that the build itself wrote. They are not sources, though it may read them."""
    variables: set[str] = field(default_factory=set)
    """The variables that the project's own build files read."""
    watched: list[str] = field(default_factory=list)
    """Globs, relative to the project, in which a new file would be a new input."""
    library_dirs: list[Path] = field(default_factory=list)
    """Where the linker found libraries."""
    version_use: str = ""
    """How much of the version is compiled in: "", "release" or "full"."""
    toolkits: dict[str, str] = field(default_factory=dict)
    options: dict[str, Scalar] = field(default_factory=dict)
    """The options that configuring decided."""
    provided: dict[str, ProvidedLibrary] = field(default_factory=dict)
    """The libraries that a precompiled wheel's build found in other distributions."""

    def add(self, other: Produced) -> None:
        self.entries += other.entries
        self.inputs |= other.inputs
        self.prebuilt |= other.prebuilt
        self.generated |= other.generated
        self.variables |= other.variables
        self.watched += other.watched
        self.library_dirs += other.library_dirs
        self.version_use = max(self.version_use, other.version_use, key=_VERSION_USES.index)
        self.toolkits |= other.toolkits
        self.options |= other.options
        self.provided |= other.provided


def globs_beside(root: Path, paths: Iterable[Path], suffixes: Iterable[str] = ()) -> list[str]:
    """Globs for files like these of the project, or with `suffixes`, in the same top folders."""
    globs: set[str] = set()
    for path in paths:
        top, *below = path.relative_to(root).parts
        folder = f"{top}/**/" if below else ""
        globs.update(f"{folder}*{suffix}" for suffix in suffixes or [path.suffix])
    return sorted(globs)


def list_watched(root: Path, globs: Iterable[str]) -> list[str]:
    """The project's files that match, as relative paths."""
    found = set()
    for glob in globs:
        for path in patterns.expand_files(root, [glob]):
            if path.is_relative_to(root):
                found.add(path.relative_to(root).as_posix())
    return sorted(found)
