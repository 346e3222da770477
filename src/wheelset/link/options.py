"""What the link stage is told."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from wheelset.link.descriptions import Descriptions
from wheelset.link.loader_data import TorchCheck
from wheelset.link.search import Search
from wheelset.link.systems import Patcher
from wheelset.target import Target


class Strip(Enum):
    NOTHING = auto()
    DISCARD_SYMBOLS = auto()
    KEEP_SYMBOLS = auto()
    """Strip, and return the symbols as debug files."""


class LoaderOptions(NamedTuple):
    torch: TorchCheck | None = None
    """What the loader compares the installed torch with."""
    always_import_torch: bool = False
    """Whether the modules use torch, even those that link to none of its libraries."""
    conflicting_dists: Sequence[str] = ()
    """How the names of the project's other flavours begin."""
    part_packages: Mapping[str, str] = {}
    """For each package that a part was moved to, the name of the wheel that holds it."""
    edit_init: bool = True
    """False where something other than __init__.py will run the loader."""
    namespace_packages: Sequence[str] = ()
    """The folders of packages whose __init__.py other distributions install too, so that it must stay as it is."""


class LinkOptions(NamedTuple):
    search: Search
    scratch: Path
    threads: int
    release: bool = True
    """The wheel must work on other machines, so no folder of this one may stay in a run path."""
    strip: Strip = Strip.NOTHING
    verify_members: bool = True
    """Whether to compare every member of a finished wheel with its hash in RECORD."""
    only_requested_tag: bool = False
    bundle_folder: str | None = None
    """Where bundled libraries go in the wheel. None is NAME.libs."""
    keep_run_paths: bool = False
    """Whether absolute entries stay in a run path, even in a release."""
    patcher: Patcher = Patcher.PATCHELF
    temporary_dirs: Sequence[Path] = ()
    """Folders that will not outlast the build."""
    loader: LoaderOptions = LoaderOptions()
    from_project: bool = False
    """Whether there is a pyproject.toml, for remedies to name and for the loaders to follow."""
    descriptions: Descriptions | None = None
    """Those from which the search's machine describes binaries, to be saved for the next build."""

    @property
    def target(self) -> Target:
        return self.search.machine.target
