"""The binaries of a set of wheels, and the places where their dependencies can be."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import Binary
from wheelset.wheel.manifest import Entry, installed_path, scheme_of
from wheelset.wheel.wheel import Wheel

SITE = "{site}"


@lru_cache(4096)
def tree_path(path: str) -> str:
    """A wheel's path in a tree with a root for each install scheme, so that no run path leads from one to another."""
    if scheme_of(path):
        return path
    return f"{SITE}/{installed_path(path)}"


class Provided(NamedTuple):
    """A library in another distribution."""

    name: str
    distribution: str
    paths: tuple[str, ...]
    """Where it may be, relative to site-packages. Empty if the distribution is only known to ship it."""
    install: str
    """The requirement that installs it."""
    optional: bool = False
    file: Path | None = None
    """Where it is on this machine."""
    declared: bool = True
    """False if the wheel does not require the distribution."""


class Supplier(Enum):
    PLATFORM = auto()
    """Every machine with the wheel's platform tag has it."""
    SYSTEM = auto()
    """The user installs it: a driver, MPI, or whatever the project leaves to them."""
    INTERPRETER = auto()
    """It is libpython, whose symbols the process has already."""
    THIS_MACHINE = auto()
    NOBODY = auto()


class Unbundled(Enum):
    """Why a library is left to the user's system, though nobody asked for that."""

    OPTIONAL = auto()
    """It was not found, and its user loads without it."""
    REDISTRIBUTABLE = auto()
    """It was not found, and most machines have it."""
    IN_SYSTEM_FOLDER = auto()
    IGNORED = auto()
    """It was not found, and that was declared acceptable for any library."""


class Outside(NamedTuple):
    """A library that no distribution holds."""

    name: str
    supplier: Supplier
    file: Path | None = None
    """Where it is on this machine, if it was looked for."""
    folder: Path | None = None
    """The file's folder, if the dynamic loader would not search there by itself."""
    unbundled: Unbundled | None = None


@dataclass(eq=False, repr=False)
class Node:
    """A binary of the set, or a library of this machine that would be bundled into `wheel`."""

    wheel: Wheel
    entry: Entry
    binary: Binary
    dependencies: dict[str, Location] = field(default_factory=dict)
    """Where each library that it links to is, by the name that it asks for."""
    bundled_from: Path | None = None
    loaded_by: Node | None = None
    """For a bundled library, the first binary that asked for it."""

    @property
    def path(self) -> str:
        return self.entry.path

    @property
    def tree_path(self) -> str:
        return tree_path(self.path)

    @property
    def folder(self) -> str:
        return self.tree_path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def label(self) -> str:
        """What messages call it."""
        return str(self.bundled_from or self.path)

    @property
    def module(self) -> str | None:
        """Its import name, if it is an extension module."""
        *parts, name = installed_path(self.path).split("/")
        stem = name.partition(".")[0]
        if stem != "__init__":
            parts.append(stem)
        if not parts or not name.endswith((".so", ".pyd")) or not all(map(str.isidentifier, parts)):
            return None
        # The init function of a module whose name is not ASCII has that name in punycode.
        is_encoded = self.binary.modules and not parts[-1].isascii()
        if parts[-1] in self.binary.modules or is_encoded:
            return ".".join(parts)
        return None

    @property
    def is_entry_point(self) -> bool:
        """Whether users import or run it, as opposed to a library."""
        return bool(self.module) or self.binary.is_program

    def closure(self) -> list[Location]:
        """All that it depends on, each after its own dependencies."""
        order: list[Location] = []
        seen: set[Location] = {self}
        stack = [(self, iter(self.dependencies.values()))]
        while stack:
            node, remaining = stack[-1]
            location = next((location for location in remaining if location not in seen), None)
            if location is None:
                order.append(node)
                stack.pop()
                continue
            seen.add(location)
            if isinstance(location, Node):
                stack.append((location, iter(location.dependencies.values())))
            else:
                order.append(location)
        return order[:-1]


Location = Node | Provided | Outside


def is_supplied_by(location: Location, supplier: Supplier) -> bool:
    return isinstance(location, Outside) and location.supplier is supplier
