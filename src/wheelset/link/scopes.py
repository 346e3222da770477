"""The libraries in which the dynamic loader would look for a binary's symbols, read as far as they are at hand."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from wheelset.binary import Binary
from wheelset.link.graph import Location, Node, Outside, Provided, Supplier
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.machine import Machine
from wheelset.link.search import Reach
from wheelset.link.systems import system_for
from wheelset.target.abi import STABLE_ABIS
from wheelset.target.installed import Distribution
from wheelset.target.python import abi_of_suffix
from wheelset.wheel.content import OnDisk

PYTHON = "libpython3"
# Every Python on glibc has these loaded, so a module finds their symbols without linking to them.
_LOADED_WITH_PYTHON = (
    "libc.so.6",
    "libm.so.6",
    "libpthread.so.0",
    "libdl.so.2",
    "libutil.so.1",
    "librt.so.1",
)


class Owner(Enum):
    SET = auto()
    DISTRIBUTION = auto()
    PLATFORM = auto()
    SYSTEM = auto()
    """It is on this machine, and a user's may be another version."""
    PYTHON = auto()


@dataclass(eq=False, repr=False)
class Library:
    name: str
    owner: Owner
    binary: Binary | None
    """None if it is not at hand."""
    distribution: Distribution | None = None
    node: Node | None = None
    dependencies: dict[str, Library] = field(default_factory=dict)
    """Filled in as they are asked for."""


class Scopes:
    """Each library is read once, and only if a lookup gets as far as it."""

    def __init__(self, graph: LibraryGraph) -> None:
        self._graph = graph
        self._search = graph.search
        self._describe = graph.search.machine.describe
        self._providers = graph.providers[graph.wheel_set.main]
        self._libraries: dict[object, Library] = {}

    def of_node(self, node: Node) -> Library:
        if node not in self._libraries:
            self._libraries[node] = Library(node.name, Owner.SET, node.binary, node=node)
        return self._libraries[node]

    def dependency(self, user: Library, name: str) -> Library:
        if name not in user.dependencies:
            if user.node:
                location = user.node.dependencies.get(name) or Outside(name, Supplier.NOBODY)
                user.dependencies[name] = self._at(location, user.node)
            else:
                user.dependencies[name] = self._beyond_the_set(user, name)
        return user.dependencies[name]

    def loaded_by(self, first: Library) -> Iterator[Library]:
        """A library and all that it loads, breadth first."""
        seen = {first}
        queue = [first]
        yield first
        for user in queue:
            for name in user.binary.needed if user.binary else ():
                library = self.dependency(user, name)
                if library not in seen:
                    seen.add(library)
                    queue.append(library)
                    yield library

    def of_root(self, root: Node) -> Iterator[Library]:
        """All that can define a symbol when `root` is opened: what the process has already, then what `root` loads."""
        if root.binary.is_program:
            yield from self.loaded_by(self.of_node(root))
            return
        yield self._python_for(root)
        yield from self.loaded_by(self.of_node(root))
        for group in self._search.libraries.preload:
            for name in group.libraries if group.global_ else ():
                if location := self._graph.preloaded.get(name):
                    yield from self.loaded_by(self._at(location, None))
        if self._graph.system.platform.libc == "musl":
            yield self.of_platform("libc.so")
            return
        for name in _LOADED_WITH_PYTHON:
            yield from self.loaded_by(self.of_platform(name))

    def of_distribution(self, distribution: Distribution, path: str) -> Library:
        key = (distribution.name, path)
        if key not in self._libraries:
            content = distribution.content(path)
            binary = self._describe(content, f"{path} of {distribution.name}") if content else None
            if binary and not self._is_for_the_platform(binary):
                binary = None
            self._libraries[key] = Library(posixpath.basename(path), Owner.DISTRIBUTION, binary, distribution)
        return self._libraries[key]

    def of_platform(self, name: str) -> Library:
        key = (Owner.PLATFORM, name)
        if key not in self._libraries:
            found = self._platform_machine and self._platform_machine.locate(None, name)
            self._libraries[key] = Library(name, Owner.PLATFORM, found.binary if found else None)
        return self._libraries[key]

    def _at(self, location: Location, user: Node | None) -> Library:
        if isinstance(location, Node):
            return self.of_node(location)
        if isinstance(location, Provided):
            return self._provided(location)
        if location.supplier is Supplier.INTERPRETER:
            return self._python
        if location.supplier is Supplier.NOBODY:
            return Library(location.name, Owner.SYSTEM, None)
        if location.supplier is not Supplier.PLATFORM:
            return self._on_this_machine(location.name, user, Owner.SYSTEM)
        if self._search.reach is Reach.MACHINE:
            # The wheel is for this machine, where a run path or a variable may lead to another build of the library.
            return self._on_this_machine(location.name, user, Owner.PLATFORM)
        return self.of_platform(location.name)

    def _provided(self, provided: Provided) -> Library:
        distribution = self._providers.at_hand(provided.distribution)
        if distribution is None or not provided.paths:
            return Library(provided.name, Owner.DISTRIBUTION, None)
        return self.of_distribution(distribution, provided.paths[0])

    def _beyond_the_set(self, user: Library, dependency: str) -> Library:
        """A dependency of another distribution's library, or of one on this machine."""
        name = self._graph.system.file_name(dependency)
        if user.distribution and (path := user.distribution.libraries.get(name)):
            return self.of_distribution(user.distribution, path)
        if user.owner is Owner.PLATFORM or self._graph.system.provides(dependency, None):
            return self.of_platform(name)
        if provided := self._providers.by_requirement(name):
            return self._provided(provided)
        return self._on_this_machine(name, None, Owner.SYSTEM)

    def _on_this_machine(self, name: str, user: Node | None, owner: Owner) -> Library:
        """A portable wheel is judged alike on every machine, so its user's libraries are not looked for."""
        found = None
        if self._search.reach >= Reach.MACHINE and self._graph.system.format == "elf":
            found = self._search.machine.locate(user, name)
        if found is None:
            return self.of_platform(name) if owner is Owner.PLATFORM else Library(name, owner, None)
        return self._libraries.setdefault(found.file, Library(name, owner, found.binary))

    @cached_property
    def _platform_machine(self) -> Machine | None:
        """This machine's libraries stand for the platform's, even those of another processor: the names are the same."""
        target = self._search.machine.target
        platform = self._graph.system.platform
        if platform.os != "linux" or target.host.os != "linux" or platform.libc != target.host.libc:
            return None
        return Machine(target, system_for(target.host), describe=self._describe)

    def _python_for(self, root: Node) -> Library:
        python = self._search.python
        if python and abi_of_suffix(root.name) not in (None, *STABLE_ABIS, python.abi):
            return Library(PYTHON, Owner.PYTHON, None)
        return self._python

    @cached_property
    def _python(self) -> Library:
        """Its API is in the shared library, or in the program if that is linked statically."""
        python = self._search.python
        for path in (python.library, python.executable) if python else ():
            binary = self._describe(OnDisk(path), path) if os.path.isfile(path) else None
            if binary and binary.exports.among({"Py_IncRef"}):
                return Library(PYTHON, Owner.PYTHON, binary)
        return Library(PYTHON, Owner.PYTHON, None)

    def _is_for_the_platform(self, binary: Binary) -> bool:
        system = self._graph.system
        return binary.format == system.format and binary.has_code_for(system.platform.archs)
