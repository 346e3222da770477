"""What differs between Linux, macOS and Windows."""

from __future__ import annotations

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import Binary
from wheelset.target import Platform, Target
from wheelset.wheel.content import Content

Chain = Sequence[tuple[Binary, str]]
"""A binary and its folder, then the one that loaded it, and so on."""

Use = tuple[str, Binary, Sequence[str]]
"""A binary's path, the binary, and those of its dependencies that the platform provides."""


class Patcher(Enum):
    """The program that edits an ELF file whose new names do not fit in it."""

    PATCHELF = "patchelf"
    LIEF = "lief-patchelf"
    NONE = "none"
    """ELF files may not be edited at all."""


@dataclass
class Change:
    """The edits to make to one binary. False if there are none."""

    run_path: list[str] | None = None
    """None keeps the run path, and an empty list removes it."""
    soname: str | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    """The new name of each dependency that gets one."""
    dropped: list[str] = field(default_factory=list)
    """The dependencies to remove."""
    clear_stack: bool = False
    """Whether to make the stack non-executable."""

    def __bool__(self) -> bool:
        if self.run_path is not None:
            return True
        return bool(self.soname or self.renamed or self.dropped or self.clear_stack)


class TagFinding(NamedTuple):
    tag: str
    reason: str | None = None
    """What rules out an older tag."""


class System(ABC):
    """An operating system's dynamic loader, binary format and platform tags."""

    format: str
    origin = ""
    """How a run path names the binary's own folder. Empty where there are no run paths."""
    search_variable: str
    """The environment variable that adds folders to the loader's search."""
    loads_one_of_each_name = True
    """False if libraries of one name in different folders are different libraries to the loader."""
    may_bundle_own_libraries = False
    """Whether a library that the platform provides is bundled if it is asked for by name."""

    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        # Each program of a wheel asks again about the run paths of the same libraries.
        self.expand = cache(self._expand)

    def fold(self, path: str) -> str:
        """The form in which the loader compares paths."""
        return path

    def file_name(self, dependency: str) -> str:
        return posixpath.basename(dependency)

    def need_for(self, file_name: str) -> str:
        """The dependency by which a binary names a file that its run path leads to."""
        return file_name

    def need_when_preloaded(self, dependency: str, file_name: str, library: Binary | None) -> str:
        """The dependency by which a binary gets a library that has been loaded by its path. `library` is that one, if it is at hand."""
        return self.need_for(file_name)

    def uses_run_path(self, dependency: str) -> bool:
        return "/" not in dependency

    def is_platform_folder(self, entry: str) -> bool:
        """Whether a run path needs this absolute entry to find some of the platform's libraries."""
        return False

    def leads_to_platform(self, dependency: str, user: Binary | None) -> bool:
        """Whether the way in which it is linked says that it is the platform's, whatever else has its name."""
        return False

    def origin_of(self, file: Path) -> Path:
        """The folder from which a file's relative run paths start."""
        return file.parent

    def new_soname(self, binary: Binary, file_name: str, *, bundled: bool, finished: bool) -> str | None:
        """The name that a library must give itself, or None if its own will do."""
        if bundled and self.origin:
            return self.need_for(file_name)
        return None

    def is_relative(self, entry: str) -> bool:
        """Whether a run path entry or a dependency starts from the folder of a binary."""
        if not self.origin:
            return False
        return entry == self.origin or entry.startswith(self.origin + "/")

    def _expand(self, entry: str, folder: str) -> str | None:
        """The folder that a run path entry names. None if that depends on the working directory."""
        if self.is_relative(entry):
            _, _, rest = entry.partition("/")
            return posixpath.normpath(posixpath.join(folder, rest.lstrip("/")))
        if entry.startswith("/"):
            return entry
        return None

    @abstractmethod
    def candidates(self, dependency: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        """The paths that the loader tries before its default folders. `between` stands for its search variable."""

    @abstractmethod
    def default_dirs(self, target: Target) -> list[str]:
        """The folders of this machine in which to look for a library last."""

    @abstractmethod
    def provides(self, dependency: str, tag: str | None) -> bool:
        """Whether every machine with this platform tag has the library. None is the newest tag."""

    @abstractmethod
    def is_c_library(self, dependency: str) -> bool:
        """Whether the dependency is part of the C library, whose version no user can choose."""

    @abstractmethod
    def is_interpreter(self, dependency: str) -> bool:
        """Whether the dependency is Python's own library."""

    @abstractmethod
    def rewrite(
        self,
        content: Content,
        binary: Binary,
        change: Change,
        copy: Path,
        target: Target,
        patcher: Patcher = Patcher.PATCHELF,
    ) -> Content:
        """The changed binary. `copy` is a free path for a private copy, should one be needed."""

    @abstractmethod
    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        """Write the stripped binary to `copy`, and its debug symbols to `symbols` if that is given."""

    @abstractmethod
    def best_tag(self, uses: Sequence[Use]) -> TagFinding:
        """The most portable platform tag that these binaries meet."""

    @abstractmethod
    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        """Why these binaries would not run everywhere that the tag promises."""

    def warn_of_coarse_tag(self, tag: str, uses: Sequence[Use], target: Target) -> None:  # noqa: B027
        """Say so if installers will take the wheel for machines that no tag can rule out."""

    def spellings(self, tags: Sequence[str]) -> list[str]:
        """The tags, each with its legacy aliases."""
        return list(tags)

    def path_in(self, folder: str, name: str) -> str:
        """The file of this machine that the loader would take for a name in a folder."""
        return os.path.join(folder, name)

    def toolchain_dirs(self, dependency: str, target: Target) -> list[str]:
        """Where the compiler keeps a runtime library that its search variable may lead to an older copy of."""
        return []

    def is_redistributable(self, dependency: str) -> bool:
        """Whether most machines have the library, though the platform does not promise it."""
        return False

    def is_never_loaded(self, dependency: str, user_name: str) -> bool:
        """Whether a weak dependency of the binary with this file name is known to go unused."""
        return False

    def is_system_file(self, file: Path) -> bool:
        """Whether a file lies where the system and its drivers keep theirs, from where nothing is bundled."""
        return False

    def can_serve(self, library: Binary, user: Binary) -> bool:
        """Whether `user` can load `library` on each of the platform's architectures that it is built for."""
        if library.format != user.format:
            return False
        required_archs = set(user.archs) & set(self.platform.archs)
        return required_archs.issubset(library.archs)
