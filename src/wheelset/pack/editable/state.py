"""The stored data of an editable install. `wheelset.runtime.editable` is its reader."""

from __future__ import annotations

import marshal
from dataclasses import asdict, dataclass
from pathlib import Path

from wheelset import runtime
from wheelset.host import storage

_FORMAT = 1
_MARSHAL_VERSION = 4

# The result of `stamp_of`. It stands in plain tuples below, since marshal refuses a NamedTuple.
Stamp = list[int]


@dataclass(frozen=True)
class WatchedSources:
    """What an import looks at to tell whether the binaries are stale."""

    inputs: dict[str, tuple[Stamp, str]]
    """The stamp and digest of each file that the build read."""
    folders: dict[str, tuple[Stamp, list[str]]]
    """The stamp and listing of each folder in which a new source may appear."""
    suffixes: list[str]
    """The suffixes that make a new file a source."""


@dataclass(frozen=True)
class RebuildCommand:
    """How to repeat the build, whatever the variables of the importing process are."""

    arguments: list[str]
    env: dict[str, str]
    unset: list[str]
    """The variables that a rebuild must not inherit."""


@dataclass(frozen=True)
class EditableState:
    """What the last build left in the build dir. It changes without a new install."""

    rebuild: bool
    copies: dict[str, str]
    """The source of each file in the tree that is a copy and not a link."""
    loaders: dict[str, list[str]]
    """The library loaders to run before a package is imported, by package."""
    excluded: list[str]
    """The modules that the project has and the wheel leaves out."""
    watched: WatchedSources
    command: RebuildCommand

    def write(self, path: Path) -> None:
        stored = {
            "format": _FORMAT,
            "rebuild": self.rebuild,
            "copies": self.copies,
            "loaders": self.loaders,
            "excluded": self.excluded,
            "inputs": self.watched.inputs,
            "folders": self.watched.folders,
            "suffixes": self.watched.suffixes,
            "arguments": self.command.arguments,
            "env": self.command.env,
            "unset": self.command.unset,
        }
        storage.write_atomically(path, marshal.dumps(stored, _MARSHAL_VERSION))


@dataclass(frozen=True)
class FinderPlan:
    """The `PLAN` of the installed finder module. The names of the fields are its keys."""

    name: str
    root: str
    tree: str
    state: str
    """The path of the `EditableState`."""
    names: list[str]
    """The modules whose import makes the finder bring the tree up to date."""
    packages: dict[str, str]
    """The source folder of each package."""

    def render(self) -> str:
        """The source of the finder module."""
        return runtime.render("editable", asdict(self))
