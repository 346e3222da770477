"""Looking for libraries on the machine that wheelset runs on."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import Binary, Describe, read_binary
from wheelset.link.graph import SITE, Node
from wheelset.link.systems import System
from wheelset.target import Target
from wheelset.wheel.content import Content, OnDisk


class FoundLibrary(NamedTuple):
    file: Path
    content: Content
    binary: Binary


class Machine:
    """`folders` are searched where the dynamic loader would search those of its variable, such as LD_LIBRARY_PATH.

    `default_dirs` replace the folders that it searches last. `listed` are those of the variable itself.
    `program_dir` is what macOS' @executable_path stands for.
    """

    def __init__(
        self,
        target: Target,
        system: System,
        folders: Sequence[Path | str] = (),
        default_dirs: Sequence[Path] | None = None,
        describe: Describe = read_binary,
        *,
        listed: Sequence[str] = (),
        program_dir: Path | None = None,
    ) -> None:
        self.target = target
        self._system = system
        self._folders = [str(folder) for folder in folders]
        self._listed = listed
        self._program_dir = program_dir
        self._given_dirs = default_dirs
        self.describe = describe
        # Many binaries ask for the same few libraries.
        self._read = cache(lambda file: describe(OnDisk(file), str(file)))

    @classmethod
    def with_search_variable(
        cls,
        target: Target,
        system: System,
        folders: Sequence[Path] = (),
        describe: Describe = read_binary,
        program_dir: Path | None = None,
    ) -> Machine:
        listed = [folder for folder in target.env.get(system.search_variable, "").split(os.pathsep) if folder]
        return cls(target, system, folders, describe=describe, listed=listed, program_dir=program_dir)

    @cached_property
    def default_dirs(self) -> list[str]:
        if self._given_dirs is not None:
            return [str(folder) for folder in self._given_dirs]
        return self._system.default_dirs(self.target)

    def locate(self, user: Node | None, dependency: str) -> FoundLibrary | None:
        """The library that `user` would get here. Without a user, the one that dlopen would get."""
        # A copy that may be bundled comes before the system's.
        for file in sorted(self._candidates(user, dependency), key=self._system.is_system_file):
            # A stub has the symbols to link against, and no code.
            if file.parent.name == "stubs":
                continue
            binary = self._read(file)
            if binary and self._fits(binary, user):
                file = Path(os.path.abspath(file))
                return FoundLibrary(file, OnDisk(file), binary)
        return None

    def read(self, file: Path | None) -> Binary | None:
        """None if there is no such binary here."""
        if file is None or not os.path.isfile(file):
            return None
        return self._read(file)

    def _candidates(self, user: Node | None, dependency: str) -> list[Path]:
        folders = [*self._folders, *self._system.toolchain_dirs(dependency, self.target), *self._listed]
        paths = []
        if user:
            chain = _chain_on_disk(user, self._system)
            if self._program_dir and not chain[-1][0].is_program:
                program = Binary(user.binary.format, user.binary.archs, is_program=True)
                chain.append((program, self._program_dir.as_posix()))
            paths = self._system.candidates(dependency, chain, folders)
        name = self._system.file_name(dependency)
        paths += [self._system.path_in(folder, name) for folder in (*folders, *self.default_dirs)]
        return [Path(path) for path in paths if not path.startswith(SITE) and os.path.isfile(path)]

    def _fits(self, library: Binary, user: Node | None) -> bool:
        if not library.has_code_for(self._system.platform.archs):
            return False
        return self._system.can_serve(library, user.binary if user else library)


def _chain_on_disk(node: Node | None, system: System) -> list[tuple[Binary, str]]:
    """A binary and those that loaded it, each with the folder where it lies now."""
    chain = []
    while node:
        folder = SITE
        if isinstance(node.entry.content, OnDisk):
            folder = system.origin_of(Path(node.entry.content.path)).as_posix()
        chain.append((node.binary, folder))
        node = node.loaded_by
    return chain
