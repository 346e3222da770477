"""The binaries of a set of wheels, and what the dynamic loader would find among them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.archive.parallel import map_largest_first
from wheelset.archive.reader import Zipped
from wheelset.binary import Binary, may_be_binary, read_binary
from wheelset.host import patterns
from wheelset.host.errors import Problems, WheelsetError
from wheelset.wheel.manifest import METADATA, Entry, installed_path, scheme_of
from wheelset.wheel.wheel import Wheel

if TYPE_CHECKING:
    from wheelset.link.systems import System

SITE = "{site}"


@lru_cache(4096)
def location_of(path: str) -> str:
    """A path in a tree whose roots are the install schemes, so that no run path leads from one to another."""
    return path if scheme_of(path) else f"{SITE}/{installed_path(path)}"


@dataclass(frozen=True)
class Provided:
    """In another distribution."""

    name: str
    distribution: str
    paths: tuple[str, ...]
    """Where it may be, relative to site-packages."""
    install: str
    optional: bool = False
    file: Path | None = None


@dataclass(frozen=True)
class Outside:
    """Left to the machine that runs the code."""

    name: str
    reason: str
    folder: Path | None = None
    """Where it is here, if the loader would not find it there by itself."""


PLATFORM, LISTED, UNBUNDLED, MISSING, DROPPED = (
    "the platform",
    "the system",
    "not bundled",
    "missing",
    "the interpreter",
)


@dataclass(eq=False)
class Node:
    wheel: Wheel
    entry: Entry
    binary: Binary
    homes: dict[str, Node | Provided | Outside] = field(default_factory=dict)
    bundled_from: Path | None = None
    loaded_by: Node | None = None

    @property
    def location(self) -> str:
        return location_of(self.entry.path)

    @property
    def folder(self) -> str:
        return self.location.rpartition("/")[0]

    @property
    def name(self) -> str:
        return posixpath.basename(self.entry.path)

    @property
    def module(self) -> str | None:
        """Its import name, if it is an extension module."""
        *folders, name = installed_path(self.entry.path).split("/")
        stem = name.partition(".")[0]
        parts = folders if stem == "__init__" else [*folders, stem]
        exported = parts and (
            parts[-1] in self.binary.modules or (self.binary.modules and not parts[-1].isascii())
        )
        return (
            ".".join(parts)
            if exported and name.endswith((".so", ".pyd")) and all(map(str.isidentifier, parts))
            else None
        )

    def closure(self) -> list[Node | Provided | Outside]:
        """All that it needs, each after what that needs."""
        order: list[Node | Provided | Outside] = []
        seen: set[object] = {self}
        stack = [(self, iter(self.homes.values()))]
        while stack:
            home = next((home for home in stack[-1][1] if home not in seen), None)
            if home is None:
                order.append(stack.pop()[0])
                continue
            seen.add(home)
            if isinstance(home, Node):
                stack.append((home, iter(home.homes.values())))
            else:
                order.append(home)
        return order[:-1]


def read_nodes(
    wheels: list[Wheel], ignore: list[str], threads: int, problems: Problems, verify: bool = True
) -> list[Node]:
    """With `verify`, the same pass compares every member of an archive with its RECORD."""

    def is_candidate(entry: Entry) -> bool:
        return (
            may_be_binary(entry.path, entry.content)
            and not entry.path.startswith(METADATA)
            and not patterns.matches(entry.moved_from or entry.path, ignore)
        )

    def read(pair: tuple[Wheel, Entry]) -> Binary | None:
        entry = pair[1]
        try:
            if verify and isinstance(entry.content, Zipped):
                entry.content.verify(keep=is_candidate(entry))
            return read_binary(entry.content, entry.path) if is_candidate(entry) else None
        except WheelsetError as error:
            problems.add(*error.problems[0])
            return None

    pairs = [
        (wheel, entry)
        for wheel in wheels
        for entry in wheel.manifest
        if (verify and isinstance(entry.content, Zipped)) or is_candidate(entry)
    ]
    # Only inflating takes long enough to be worth a thread.
    found = map_largest_first(
        read, pairs, lambda pair: pair[1].content.size * isinstance(pair[1].content, Zipped), threads
    )
    return sorted((Node(*pair, binary) for pair, binary in found if binary), key=lambda node: node.entry.path)


class Tree:
    """The set as it lies once it is installed in one place."""

    def __init__(self, nodes: list[Node], system: System) -> None:
        self.nodes, self._system = nodes, system
        self._at = {system.fold(node.location): node for node in nodes}
        self._files = {system.fold(node.name) for node in nodes}
        self._named: dict[str, list[Node]] = {}
        for node in nodes:
            for name in (
                {node.name, system.file_name(node.binary.soname or node.name)}
                if not node.binary.is_program
                else ()
            ):
                self._named.setdefault(system.fold(name), []).append(node)

    def named(self, need: str) -> list[Node]:
        return self._named.get(self._system.fold(self._system.file_name(need)), [])

    def find(self, need: str, chain: list[Node]) -> Node | None:
        """`chain` is the binary that has the need, then the one that loaded it, and so on."""
        places = (
            self._system.candidates(need, [(node.binary, node.folder) for node in chain])
            if self._may_hold(need)
            else ()
        )
        return next(filter(None, (self._at.get(self._system.fold(place)) for place in places)), None)

    def _may_hold(self, need: str) -> bool:
        """Most needs are the platform's, and not worth a search along every run path."""
        return self._system.fold(self._system.file_name(need)) in self._files

    def roots(self) -> list[Node]:
        """What is opened directly: modules, programs, and libraries that nothing links to."""
        needed = {
            found
            for node in self.nodes
            for need in node.binary.needed
            for found in self.named(need)
            if found is not node
        }
        return [node for node in self.nodes if node.module or node.binary.is_program or node not in needed]

    def load(self, root: Node) -> Iterator[tuple[Node, str, Node | None]]:
        """Every need that opening `root` meets, breadth first, with what serves it."""
        loaded, chains = {root.binary.soname or root.name: root}, {root: [root]}
        queue = [root]
        for node in queue:
            for need in node.binary.needed:
                # A library that is loaded already serves all who ask for its name.
                found = loaded.get(need) or self.find(need, chains[node])
                yield node, need, found
                if found and found not in chains:
                    loaded.setdefault(need, found)
                    loaded.setdefault(found.binary.soname or need, found)
                    chains[found] = [found, *chains[node]]
                    queue.append(found)

    def unreached(self) -> set[tuple[Node, str]]:
        """The needs that, from some root, no library of the set serves."""
        missed, visited = set(), set()
        for root in [*self.roots(), *self.nodes]:
            if root in visited and not (root.module or root.binary.is_program):
                continue
            visited.add(root)
            for node, need, found in self.load(root):
                visited.add(node)
                if found is None:
                    missed.add((node, need))
        return missed
