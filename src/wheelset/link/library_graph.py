"""The result of the analysis: every binary of a set, and where each of its dependencies is."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wheelset.host.errors import Problems
from wheelset.link.graph import Location, Node, Supplier, is_supplied_by
from wheelset.link.providers import Providers
from wheelset.link.search import Search
from wheelset.link.systems import System
from wheelset.link.tree import Tree
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet

if TYPE_CHECKING:
    from wheelset.link.dll_search.search import DllSearch


class NameConflict(NamedTuple):
    """On this machine `user` loads `file`, but another library of that name is bundled."""

    user: Node
    file: Path
    bundled: Node


@dataclass(eq=False, repr=False)
class LibraryGraph:
    wheel_set: WheelSet
    search: Search
    nodes: list[Node]
    """The binaries in the platform's format, then the libraries that would be bundled."""
    foreign: list[Node]
    """The binaries of other operating systems."""
    providers: dict[Wheel, Providers]
    opened: dict[str, Location] = field(default_factory=dict)
    """The libraries of `libraries.dlopen`."""
    preloaded: dict[str, Location] = field(default_factory=dict)
    """The libraries of `libraries.preload`."""
    conflicts: list[NameConflict] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    """Why some dependencies have no location, such as a wrong from-wheel rule."""

    @property
    def system(self) -> System:
        return self.search.system

    def nodes_of(self, wheel: Wheel) -> list[Node]:
        return [node for node in self.nodes if node.wheel is wheel]

    @property
    def writable_nodes(self) -> list[Node]:
        return [node for node in self.nodes if node.wheel not in self.wheel_set.read_only]

    def is_for_this_processor(self, node: Node) -> bool:
        return node.binary.has_code_for(self.system.platform.archs)

    @cached_property
    def essential(self) -> set[Node]:
        """Modules, programs and all that they load. Any other library is opened by the package's own code."""
        found: set[Node] = set()
        for node in self.writable_nodes:
            if node.is_entry_point:
                found.add(node)
                found.update(location for location in node.closure() if isinstance(location, Node))
        return found

    def is_unreached(self, node: Node, dependency: str) -> bool:
        """Whether the set holds this dependency, but neither a run path nor a loader leads to it."""
        if not isinstance(node.dependencies.get(dependency), Node):
            return False
        return (node, dependency) in self._unreached

    def comes_from_platform(self, node: Node, dependency: str) -> bool:
        if is_supplied_by(node.dependencies[dependency], Supplier.PLATFORM):
            return True
        # The dynamic loader falls back on the platform's library when it misses the set's copy.
        is_on_system = self.system.provides(dependency, None) or self.system.is_redistributable(dependency)
        return is_on_system and self.is_unreached(node, dependency)

    def is_unproven(self, node: Node, dependency: str) -> bool:
        """Whether the set holds this DLL, and no code that is certain to run leads Windows to it."""
        return self.system.format == "pe" and (node, dependency) in self._dll_search.unproven

    @cached_property
    def _unreached(self) -> set[tuple[Node, str]]:
        if self.system.format == "pe":
            missed = self._dll_search.unreached
        else:
            missed = Tree(self.nodes, self.system).unreached()
        known = self.search.known
        return {(node, name) for node, name in missed if self.system.file_name(name) not in known}

    @cached_property
    def _dll_search(self) -> DllSearch:
        # Only a Windows wheel needs it.
        from wheelset.link.dll_search.search import DllSearch

        return DllSearch(self.nodes, self.wheel_set, self.system)
