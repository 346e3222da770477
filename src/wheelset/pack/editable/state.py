"""The stored data of an editable install. `wheelset.runtime.editable_support` is its reader."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

from wheelset import runtime
from wheelset.pack.editable.layout import Layout
from wheelset.runtime.editable_support import stored

# The result of `stamp_of`. It stands in plain tuples below, since marshal refuses a NamedTuple.
Stamp = list[int]


@dataclass(frozen=True)
class WatchedSources:
    """What an import looks at to tell whether the binaries are stale. The names of the fields are the state's keys."""

    inputs: dict[str, tuple[Stamp, str]]
    """The stamp and digest of each file that the build read."""
    present: dict[str, bool]
    """The paths of which it only saw whether they exist."""
    folders: dict[str, tuple[Stamp, list[str]]]
    """The stamp and listing of each folder in which a new input may appear."""
    globs: list[str]
    """Regular expressions for the paths that would be new inputs."""
    search_dirs: list[str]
    search_names: list[str]
    """A file of one of these names in one of those folders would be a new input too."""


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

    root: str
    rebuild: bool
    layout: Layout
    packages: list[str]
    """The names of the packages at which a mapping starts."""
    loaders: dict[str, str]
    """The library loader to run before a package is imported, by the package's folder."""
    watched: WatchedSources
    command: RebuildCommand

    def write(self, path: Path) -> None:
        data = {
            "root": self.root,
            "home": str(path.parent),
            "rebuild": self.rebuild,
            "packages": self.packages,
            "loaders": self.loaders,
            "unshipped": self.layout.unshipped,
        }
        stored.write(str(path), data | self.layout.view_data() | vars(self.watched) | vars(self.command))


@dataclass(frozen=True)
class FinderPlan:
    """The `PLAN` of the installed finder module. The names of the fields are its keys."""

    name: str
    root: str
    tree: str
    state: str
    """The path of the `EditableState`."""
    names: list[str]
    """The top-level modules that it serves."""
    format: int = stored.FORMAT
    """Of the state. A finder without this key reads format 1."""

    def render(self) -> str:
        """The source of the finder module."""
        return runtime.render("editable", asdict(self))
