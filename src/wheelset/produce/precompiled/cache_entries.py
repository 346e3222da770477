"""The entry.json that describes each folder of the download cache."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage

ENTRY_FILE = "entry.json"
_FORMAT = 1


class Validator(NamedTuple):
    """The response headers that tell whether a file has changed on its server. It is stored as a list."""

    etag: str | None
    last_modified: str | None
    size: int
    """0 if the server gave none."""

    def proves_unchanged(self, earlier: Validator) -> bool:
        return bool(self.etag or self.last_modified) and self == earlier


@dataclass(frozen=True)
class DownloadEntry:
    """Describes a folder that holds one downloaded file."""

    sha256: str
    validator: Validator

    @classmethod
    def read(cls, folder: Path) -> DownloadEntry | None:
        """None if it is missing or damaged."""
        stored = storage.load_state(folder / ENTRY_FILE, _FORMAT)
        try:
            return cls(stored["sha256"], Validator(*stored["validator"]))
        except (KeyError, TypeError):
            return None

    def write(self, folder: Path) -> None:
        stored = {"sha256": self.sha256, "validator": list(self.validator)}
        storage.save_state(folder / ENTRY_FILE, _FORMAT, stored)


@dataclass(frozen=True)
class UnpackedEntry:
    """Describes a folder that holds the wheels of one archive."""

    wheels: dict[str, str]
    """SHA-256 digests by file name."""

    @classmethod
    def read(cls, folder: Path) -> UnpackedEntry | None:
        """None if it is missing or damaged."""
        wheels = storage.load_state(folder / ENTRY_FILE, _FORMAT).get("wheels")
        if not isinstance(wheels, dict):
            return None
        return cls(wheels)

    def write(self, folder: Path) -> None:
        storage.save_state(folder / ENTRY_FILE, _FORMAT, {"wheels": self.wheels})
