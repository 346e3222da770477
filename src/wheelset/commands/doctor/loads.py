"""Which file each dependency gets on this machine, beside the one that the analysis says it should get."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from wheelset.commands.doctor.analysis import node_of, preloaded_libraries, read_library
from wheelset.host.errors import Problems
from wheelset.link.graph import Location, Node, Provided
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.loader_data import LoaderPlan
from wheelset.link.machine import FoundLibrary, Machine
from wheelset.wheel.content import OnDisk


@dataclass(frozen=True)
class Load:
    """One library that opening `root` needs."""

    root: Node
    user: Node
    dependency: str
    location: Location | None
    """What the analysis says. None if `user` is outside the distribution."""
    shipped: FoundLibrary | None
    """The copy in the distribution, or in one that it requires."""
    usual: FoundLibrary | None
    """What the dynamic loader would find if no variable were set."""
    actual: FoundLibrary | None
    """What it finds."""
    variable: str
    """The variable that would make those two differ."""

    @property
    def is_redirected(self) -> bool:
        return self.actual is not None and (self.usual is None or self.usual.file != self.actual.file)


def absent_versions(load: Load) -> list[str]:
    """The symbol versions for which the loader refuses what it finds. It lets a library without any pass."""
    if load.actual is None or not load.actual.binary.exports.versions:
        return []
    required = {version for library, version in load.user.binary.versions if library == load.dependency}
    return sorted(required - load.actual.binary.exports.versions)


def roots_of(graph: LibraryGraph) -> list[Node]:
    """What is opened directly: modules, programs, and libraries that nothing links to."""
    nodes = [node for node in graph.nodes if graph.is_for_this_processor(node)]
    linked = {location for node in nodes for location in node.dependencies.values() if location is not node}
    return [node for node in nodes if node.is_entry_point or node not in linked]


class Loads:
    def __init__(self, graph: LibraryGraph, loaders: list[LoaderPlan], damage: Problems) -> None:
        """Libraries on the search path that cannot be read go to `damage`."""
        self._graph = graph
        self._damage = damage
        self._on_run_path = {
            library.name for loader in loaders for library in loader.libraries if library.on_run_path
        }
        self._machine = graph.search.machine
        self._usual_machine = Machine(self._machine.target, graph.system)
        self._located: dict[object, FoundLibrary | None] = {}
        self._read = cache(read_library)
        self._nodes = {_file_of(node): node for node in graph.nodes}
        self.preloaded = preloaded_libraries(self._machine)

    def of(self, root: Node) -> Iterator[Load]:
        """Breadth first, as the dynamic loader goes. A name that is loaded already is not looked for again."""
        loaded = {root.binary.soname or root.name}
        if root.loaded_by:
            loaded.update(root.loaded_by.binary.needed)
        queue = [root]
        for user in queue:
            for dependency in user.binary.needed:
                if dependency in loaded:
                    continue
                loaded.add(dependency)
                load = self._load(root, user, dependency)
                yield load
                if found := _followed(load):
                    loaded.add(found.binary.soname or dependency)
                    queue.append(self._node(found, user))

    def _load(self, root: Node, user: Node, dependency: str) -> Load:
        location = user.dependencies.get(dependency)
        shipped = self._shipped(location)
        usual = self._locate(self._usual_machine, user, dependency)
        variable = self._graph.system.search_variable
        actual = usual
        if preloaded := next((found for found in self.preloaded if found.binary.soname == dependency), None):
            variable = "LD_PRELOAD"
            actual = preloaded
        elif shipped and self._is_opened_by_path(dependency, usual):
            usual = shipped
            actual = shipped
        elif self._machine.target.env.get(variable):
            actual = self._locate(self._machine, user, dependency)
        return Load(root, user, dependency, location, shipped, usual, actual, variable)

    def _is_opened_by_path(self, dependency: str, usual: FoundLibrary | None) -> bool:
        """A generated loader does so with another distribution's library, unless a run path leads there."""
        if usual and dependency in self._on_run_path:
            return False
        return dependency in self._graph.search.known

    def _shipped(self, location: Location | None) -> FoundLibrary | None:
        if isinstance(location, Node):
            return FoundLibrary(_file_of(location), location.entry.content, location.binary)
        if not isinstance(location, Provided):
            return None
        files = [location.file] if location.file else []
        for site in self._machine.target.python.site_dirs:
            files += [Path(site, path) for path in location.paths]
        return next(filter(None, map(self._read, files)), None)

    def _locate(self, machine: Machine, user: Node, dependency: str) -> FoundLibrary | None:
        """Hundreds of modules ask for the same few libraries, and `Machine` would read them each time."""
        key = (machine, dependency, tuple(_run_paths(user)))
        if key not in self._located:
            self._located[key] = None
            with self._damage.collect():
                self._located[key] = machine.locate(user, dependency)
        return self._located[key]

    def _node(self, found: FoundLibrary, user: Node) -> Node:
        if own := self._nodes.get(found.file):
            return replace(own, loaded_by=user)
        return node_of(found, user.wheel, user)


def _followed(load: Load) -> FoundLibrary | None:
    if load.is_redirected:
        return load.actual
    return load.shipped or load.actual


def _file_of(node: Node) -> Path:
    assert isinstance(node.entry.content, OnDisk)
    return Path(node.entry.content.path)


def _run_paths(user: Node) -> Iterator[object]:
    """All that decides where a binary's dependencies are looked for."""
    yield _file_of(user).parent
    node: Node | None = user
    while node:
        if node.binary.run_path or node is user:
            yield _file_of(node).parent, node.binary.run_path, node.binary.passes_run_path_on
        node = node.loaded_by
