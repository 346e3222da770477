"""The record of which files builds wrote, and how sure that is."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage
from wheelset.host.fingerprints import digest_of
from wheelset.produce import stored

FORMAT = 1
NO_COMMAND = ""
"""The owner of what CMake and Ninja write."""


class Claim(str, Enum):
    """How far a file is a build's own. A file that appears while a command runs may have come from an editor."""

    CERTAIN = "certain"
    """It may be deleted."""
    LIKELY = "likely"
    """It may be set aside during a run, and is put back unless the run makes it again."""
    POSSIBLE = "possible"
    """It appeared during a run, and nothing else ties it to the build. It stays where it is."""
    REWRITTEN = "rewritten"
    """It was there before the command wrote to it. It stays where it is."""

    @property
    def allows_moving(self) -> bool:
        return self in (Claim.CERTAIN, Claim.LIKELY)


class Product(NamedTuple):
    """A file as a build left it."""

    owner: str
    """The key of the command that wrote it last."""
    claim: Claim
    stamp: list[int]
    digest: str
    """Empty for objects and the like, which are many and large, and which nobody edits."""
    is_stale: bool = False
    """Whether its owner has stopped making it."""

    def is_at(self, path: str) -> bool:
        """Whether nobody has changed the file."""
        stamp = link_stamp(path)
        if not stamp:
            return False
        if stamp == self.stamp:
            return True
        if self.digest:
            return link_digest(path) == self.digest
        # A new hard link changes only the status-change time.
        return stamp[:2] == self.stamp[:2]

    def has_content_of(self, other: Product) -> bool:
        if self.digest:
            return self.digest == other.digest
        return self.stamp[:2] == other.stamp[:2]


def link_stamp(path: str) -> list[int]:
    """Like `stamp_of`, but of a symbolic link itself."""
    try:
        status = os.lstat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def link_digest(path: str) -> str:
    if os.path.islink(path):
        return f"link to {os.readlink(path)}"
    return digest_of(path)


def read_products(data: object) -> dict[str, Product]:
    products = {}
    for path, row in stored.value(data, dict).items():
        owner, claim, stamp, digest, is_stale = stored.row(row, 5)
        if claim not in list(Claim):
            raise stored.DamagedState
        products[path] = Product(
            owner=stored.value(owner, str),
            claim=Claim(claim),
            stamp=stored.list_of(stored.row(stamp, 3), int),
            digest=stored.value(digest, str),
            is_stale=stored.value(is_stale, bool),
        )
    return products


class Record:
    """What is known of a source tree. Of a file that it does not list, nothing is."""

    def __init__(self, folder: Path, files: Mapping[str, Product], made_folders: Mapping[str, str]) -> None:
        self.folder = folder
        self.files = dict(files)
        self.made_folders = dict(made_folders)
        """The folders that appeared while commands ran, each with its owner."""
        self._saved = (dict(files), dict(made_folders))

    @classmethod
    def read(cls, folder: Path) -> Record:
        """A missing or damaged record reads as empty."""
        data = storage.load_state(folder / "files.json", FORMAT)
        try:
            return cls(folder, read_products(data.get("files")), stored.dict_of(data.get("folders"), str))
        except stored.DamagedState:
            return cls(folder, {}, {})

    def write(self) -> None:
        if (self.files, self.made_folders) == self._saved:
            return
        data = {"files": self.files, "folders": self.made_folders}
        storage.save_state(self.folder / "files.json", FORMAT, data)
        self._saved = (dict(self.files), dict(self.made_folders))

    def remove_empty_folders(self, owner: str, spared: Collection[str] = ()) -> None:
        """Remove the empty folders that a command made. A script may take one for finished work."""
        for folder in sorted(self.made_folders, reverse=True):
            if self.made_folders[folder] != owner or folder in spared:
                continue
            with suppress(OSError):
                os.rmdir(folder)
            if not os.path.isdir(folder):
                del self.made_folders[folder]
