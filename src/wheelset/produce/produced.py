"""What producers return: entries, and what was read to make them."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from pathlib import Path

from wheelset.config.model import Scalar
from wheelset.host.fingerprints import UNSETTLED
from wheelset.wheel.build_record import ProvidedLibrary
from wheelset.wheel.manifest import Entry

_VERSION_USES = ("", "release", "full")


def most_version_use(first: str, second: str) -> str:
    return max(first, second, key=_VERSION_USES.index)


@dataclass(eq=False, repr=False)
class Lookups:
    """Where compilers, linkers and CMake searched for files. One that appears there may take another's place."""

    folders: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    """What they looked for, beyond the headers that they read."""
    found: set[str] = field(default_factory=set)
    """The files of such names that were there, and were not read."""

    def add(self, other: Lookups) -> None:
        self.folders |= other.folders
        self.names |= other.names
        self.found |= other.found


@dataclass(eq=False, repr=False)
class Produced:
    entries: list[Entry] = field(default_factory=list)
    overrides: dict[str, Entry | None] = field(default_factory=dict)
    """By path in the wheel, what takes the place of any producer's entry. With None, the path stays empty."""
    inputs: dict[str, str] = field(default_factory=dict)
    """Digests by absolute path."""
    prebuilt: dict[str, str] = field(default_factory=dict)
    """The same for binaries that were only picked up. A checkout need not have them."""
    uncertain: set[str] = field(default_factory=set)
    """The inputs that were not seen to be read, and may not have been. A checkout need not have them."""
    templates: dict[str, str] = field(default_factory=dict)
    """The same for the templates of generated files. They have no bearing on the binaries."""
    generated: set[str] = field(default_factory=set)
    """The files outside the build dir that the build itself wrote. They are not sources, though it may read them."""
    configured: set[str] = field(default_factory=set)
    """The inputs that were read before anything was compiled, and so whichever part is built."""
    variables: set[str] = field(default_factory=set)
    """The variables that the project's own build files read."""
    watched: list[str] = field(default_factory=list)
    """Globs, relative to the project, in which a new file would be a new input."""
    suspected: list[str] = field(default_factory=list)
    """The same where that is only a guess. A precompiled wheel is refused on it, and nothing is built again."""
    installed: list[str] = field(default_factory=list)
    """Globs of the files that CMake installs as they are."""
    globs: dict[str, list[str]] = field(default_factory=dict)
    """The absolute patterns that the build expanded, or paths that it tested, with what each then matched."""
    lookups: Lookups = field(default_factory=Lookups)
    library_dirs: list[Path] = field(default_factory=list)
    """Where the linker found libraries."""
    version_use: str = ""
    """How much of the version is compiled in: "", "release" or "full"."""
    build_type: str = ""
    """The one that CMake settled on."""
    toolkits: dict[str, str] = field(default_factory=dict)
    options: dict[str, Scalar] = field(default_factory=dict)
    """The options that configuring decided."""
    provided: dict[str, ProvidedLibrary] = field(default_factory=dict)
    """The libraries that a precompiled wheel's build found in other distributions."""
    started: int = field(default_factory=time.time_ns)

    def apply_overrides(self) -> None:
        self.entries = [entry for entry in self.entries if entry.path not in self.overrides]
        self.entries += filter(None, self.overrides.values())

    def add(self, other: Produced) -> None:
        self.entries += other.entries
        self.overrides |= other.overrides
        for path, digest in other.inputs.items():
            if self.inputs.setdefault(path, digest) != digest:
                # It changed between two producers that both read it.
                self.inputs[path] = UNSETTLED
        self.prebuilt |= other.prebuilt
        self.uncertain |= other.uncertain
        self.templates |= other.templates
        self.generated |= other.generated
        self.configured |= other.configured
        self.variables |= other.variables
        self.watched += other.watched
        self.suspected += other.suspected
        self.installed += other.installed
        self.globs |= other.globs
        self.lookups.add(other.lookups)
        self.library_dirs += other.library_dirs
        self.version_use = most_version_use(self.version_use, other.version_use)
        self.build_type = other.build_type or self.build_type
        self.toolkits |= other.toolkits
        self.options |= other.options
        self.provided |= other.provided
