"""What differs between Linux, macOS and Windows."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import Binary
from wheelset.target import Platform, Target
from wheelset.wheel.content import Content

Chain = Sequence[tuple[Binary, str]]
"""A binary and its folder, then the one that loaded it, and so on."""

Use = tuple[str, Binary, Sequence[str]]
"""A binary's path, the binary, and those of its needs that the platform serves."""


@dataclass
class Change:
    run_path: list[str] | None = None
    soname: str | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    clear_stack: bool = False

    def __bool__(self) -> bool:
        return self.run_path is not None or bool(
            self.soname or self.renamed or self.dropped or self.clear_stack
        )


class TagFinding(NamedTuple):
    tag: str
    reason: str | None = None
    """What keeps it from being older."""


class System(ABC):
    format: str
    origin = ""
    """How a run path names the binary's own folder. Empty where there are no run paths."""
    search_variable: str

    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        # Each program of a wheel asks again about the run paths of the same libraries.
        self.expand = cache(self._expand)

    def fold(self, path: str) -> str:
        return path

    def file_name(self, need: str) -> str:
        return posixpath.basename(need)

    def need_for(self, file_name: str) -> str:
        """How a binary asks for a file that its run path leads to."""
        return file_name

    def new_soname(self, binary: Binary, file_name: str, *, bundled: bool, finished: bool) -> str | None:
        """The name that a library must give itself, if that matters."""
        return self.need_for(file_name) if bundled and self.origin else None

    def is_relative(self, entry: str) -> bool:
        return bool(self.origin) and (entry + "/").startswith(self.origin + "/")

    def _expand(self, entry: str, folder: str) -> str | None:
        """The folder that a run path entry names. None if that depends on the working directory."""
        if self.is_relative(entry):
            return posixpath.normpath(posixpath.join(folder, entry.partition("/")[2].lstrip("/")))
        return entry if entry.startswith("/") else None

    @abstractmethod
    def candidates(self, need: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        """Where the loader looks before its default folders. `between` stands for its search variable."""

    @abstractmethod
    def default_dirs(self, target: Target) -> list[str]: ...

    @abstractmethod
    def provides(self, need: str, tag: str | None) -> bool:
        """Whether every machine with this platform tag has the library. None is the newest."""

    @abstractmethod
    def is_interpreter(self, need: str) -> bool: ...

    @abstractmethod
    def rewrite(
        self, content: Content, binary: Binary, change: Change, copy: Path, target: Target
    ) -> Content:
        """The changed binary. `copy` is a free path for a private copy, should one be needed."""

    @abstractmethod
    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None: ...

    @abstractmethod
    def best_tag(self, uses: Sequence[Use]) -> TagFinding: ...

    @abstractmethod
    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        """Why these binaries would not run everywhere that the tag promises."""

    def spellings(self, tags: Sequence[str]) -> list[str]:
        return list(tags)

    def can_serve(self, library: Binary, user: Binary) -> bool:
        return library.format == user.format and set(library.archs) >= set(user.archs) & set(
            self.platform.archs
        )

    def package_names(
        self, files: Sequence[Path], env: Mapping[str, str]
    ) -> dict[Path, tuple[str, str, str]]:
        """The system package that each file came from: name, version and package URL."""
        return {}
