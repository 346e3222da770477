"""What the dynamic loader finds among a set's binaries, once the set is installed in one place."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from wheelset.link.graph import Node
from wheelset.link.systems import System


class Tree:
    def __init__(self, nodes: list[Node], system: System) -> None:
        self._nodes = nodes
        self._system = system
        # The same few names are asked about for every way in which each binary can be loaded.
        self._file_name = cache(self._fold_file_name)
        self._by_path = {system.fold(node.tree_path): node for node in nodes}
        self._file_names = {system.fold(node.name) for node in nodes}
        self._by_name: dict[str, list[Node]] = {}
        for node in nodes:
            if node.binary.is_program:
                continue
            soname = system.file_name(node.binary.soname or node.name)
            for name in {node.name, soname}:
                self._by_name.setdefault(system.fold(name), []).append(node)

    def named(self, dependency: str) -> list[Node]:
        """The libraries with that file name or soname, wherever they lie."""
        return self._by_name.get(self._file_name(dependency), [])

    def find(self, dependency: str, chain: list[Node]) -> Node | None:
        """Follow the run paths. `chain` is the binary that asks, then the one that loaded it, and so on."""
        # Most dependencies are the platform's, and not worth a search along every run path.
        if self._file_name(dependency) not in self._file_names:
            return None
        links = [(node.binary, node.folder) for node in chain]
        for path in self._system.candidates(dependency, links):
            if found := self._by_path.get(self._system.fold(path)):
                return found
        return None

    def unreached(self) -> set[tuple[Node, str]]:
        """The dependencies on the set's libraries that are missed when some binary is opened first."""
        # The others are the platform's as a rule, and would be met again from every root.
        sought = {node: self._on_the_set(node) for node in self._nodes}
        missed: set[tuple[Node, str]] = set()
        visited: set[Node] = set()
        for root in [*self._roots(), *self._nodes]:
            if root in visited and not root.is_entry_point:
                continue
            visited.add(root)
            for node, dependency, found in self._load(root, sought):
                visited.add(node)
                if found is None:
                    missed.add((node, dependency))
        return missed

    def _on_the_set(self, node: Node) -> list[str]:
        """The dependencies that a library of the set is meant to serve, or could serve."""
        return [
            name
            for name in node.binary.needed
            if isinstance(node.dependencies.get(name), Node) or self._file_name(name) in self._file_names
        ]

    def _fold_file_name(self, dependency: str) -> str:
        return self._system.fold(self._system.file_name(dependency))

    def _roots(self) -> list[Node]:
        """What is opened directly: modules, programs, and libraries that nothing links to."""
        linked: set[Node] = set()
        for node in self._nodes:
            for dependency in node.binary.needed:
                linked.update(other for other in self.named(dependency) if other is not node)
        return [node for node in self._nodes if node.is_entry_point or node not in linked]

    def _load(self, root: Node, sought: dict[Node, list[str]]) -> Iterator[tuple[Node, str, Node | None]]:
        """Every sought dependency that opening `root` meets, breadth first, with the library that serves it."""
        loaded = {root.binary.soname or root.name: root}
        chains = {root: [root]}
        queue = [root]
        for node in queue:
            for dependency in sought[node]:
                # A library that is loaded already serves all who ask for its name.
                found = loaded.get(dependency) or self.find(dependency, chains[node])
                yield node, dependency, found
                if found and found not in chains:
                    loaded.setdefault(dependency, found)
                    loaded.setdefault(found.binary.soname or dependency, found)
                    chains[found] = [found, *chains[node]]
                    queue.append(found)
