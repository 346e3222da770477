"""Reads a repository's own files, for where git is not installed or cannot be asked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_SECTION = re.compile(r"\s*\[([^\]]*)\]")
_ASSIGNMENT = re.compile(r'\s*([\w-]+)\s*=((?:"[^"]*"|[^#;])*)')
_MAX_INCLUDE_DEPTH = 10

_INDEX_HEADER_SIZE = 12
_STAT_FIELDS_SIZE = 40
_EXTENDED_FLAG = 0x4000


class Repository:
    """The repository of one work tree: a clone, a submodule or a linked worktree."""

    def __init__(self, top: str, git_dir: Path) -> None:
        self.top = top
        self._git_dir = git_dir
        # Linked worktrees share the configuration and info/exclude, and each has its own index.
        self._common_dir = git_dir / _read(git_dir / "commondir").strip()

    @classmethod
    def at(cls, folder: str) -> Repository | None:
        """The repository whose work tree starts in this very folder."""
        if not os.path.exists(os.path.join(folder, ".git")):
            return None
        git_dir = Path(folder, ".git")
        if git_dir.is_file():
            git_dir = Path(folder, _read(git_dir).removeprefix("gitdir:").strip())
        if not os.path.lexists(git_dir / "HEAD"):
            return None
        return cls(folder, git_dir)

    @classmethod
    def around(cls, folder: str) -> Repository | None:
        """The nearest repository whose work tree holds this folder."""
        for top in (folder, *Path(folder).parents):
            if repository := cls.at(str(top)):
                return repository
        return None

    def exclude_files(self, env: Mapping[str, str]) -> list[Path]:
        """The files of patterns that hold in the whole work tree, the strongest first."""
        home = Path(env.get("HOME") or os.path.expanduser("~"))
        user_dir = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git")
        configs = [Path(env.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"))]
        if "GIT_CONFIG_GLOBAL" in env:
            configs.append(Path(env["GIT_CONFIG_GLOBAL"]))
        else:
            configs += [user_dir / "config", home / ".gitconfig"]
        configs += [self._common_dir / "config", self._git_dir / "config.worktree"]

        excludes_file = user_dir / "ignore"
        for config in configs:
            for key, value in _settings(config, home):
                if key == "core.excludesfile":
                    excludes_file = self.top / _in_home(value, home)
        return [self._common_dir / "info/exclude", excludes_file]

    def tracked(self) -> list[str]:
        """The paths in the index. A missing or damaged index has none."""
        hash_size = 20
        if ("extensions.objectformat", "sha256") in _settings(self._common_dir / "config", Path()):
            hash_size = 32
        paths: list[str] = []
        for index in (self._git_dir / "index", *self._git_dir.glob("sharedindex.*")):
            with suppress(OSError, ValueError, IndexError):
                paths += map(os.fsdecode, _index_paths(index.read_bytes(), hash_size))
        return paths


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _in_home(value: str, home: Path) -> Path:
    if value.startswith("~/"):
        return home / value.removeprefix("~/")
    return Path(value)


def _settings(config: Path, home: Path, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The keys and values of a configuration file, and of those that it includes without a condition."""
    section = ""
    for line in _read(config).splitlines():
        if header := _SECTION.match(line):
            section = header[1]
            line = line[header.end() :]
        assignment = _ASSIGNMENT.match(line)
        if assignment is None:
            continue
        key = f"{section}.{assignment[1]}".lower()
        value = assignment[2].strip().replace('"', "").replace("\\\\", "\\")
        if key == "include.path" and depth < _MAX_INCLUDE_DEPTH:
            yield from _settings(config.parent / _in_home(value, home), home, depth + 1)
        else:
            yield key, value


def _index_paths(data: bytes, hash_size: int) -> Iterator[bytes]:
    """See gitformat-index(5), versions 2 to 4."""
    if not data.startswith(b"DIRC"):
        return
    version = int.from_bytes(data[4:8], "big")
    count = int.from_bytes(data[8:12], "big")
    entry_at = _INDEX_HEADER_SIZE
    path = b""
    for _ in range(count):
        flags_at = entry_at + _STAT_FIELDS_SIZE + hash_size
        name_at = flags_at + 2
        if int.from_bytes(data[flags_at:name_at], "big") & _EXTENDED_FLAG:
            name_at += 2
        if version == 4:
            # A path is given as what to drop from the end of the one before, and what to add.
            dropped, name_at = _varint(data, name_at)
            end = data.index(b"\0", name_at)
            path = path[: len(path) - dropped] + data[name_at:end]
            entry_at = end + 1
        else:
            end = data.index(b"\0", name_at)
            path = data[name_at:end]
            entry_at = end + 8 - (end - entry_at) % 8
        yield path


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """A number in git's offset encoding, and where it ends."""
    value = data[offset] & 0x7F
    while data[offset] & 0x80:
        offset += 1
        value = (value + 1) << 7 | data[offset] & 0x7F
    return value, offset + 1
