"""Plans what must change so that a set loads: what to bundle, what to move, and how to edit each binary."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from wheelset.host.errors import Problems
from wheelset.link.changes import ChangePlanner
from wheelset.link.graph import Location, Node, Outside
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.options import LinkOptions
from wheelset.link.programs import needs_launcher, path_behind_launcher
from wheelset.link.systems import Change
from wheelset.wheel.manifest import Entry
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel


@dataclass
class Repairs:
    graph: LibraryGraph
    """A copy of the graph, with every binary at the path that it will have."""
    moved_programs: dict[Node, Entry] = field(default_factory=dict)
    """The programs that go behind a launcher, each with the entry that it leaves."""
    changes: dict[Node, Change] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)
    """Dependencies to which no run path can be written."""
    across_schemes: list[tuple[Node, str]] = field(default_factory=list)
    """Binaries that need a library in a folder of another install scheme, with that folder."""

    @property
    def bundled(self) -> list[Node]:
        return [node for node in self.graph.nodes if node.bundled_from]


def plan_repairs(graph: LibraryGraph, options: LinkOptions) -> Repairs:
    """Neither the graph nor its wheels are changed."""
    repairs = Repairs(_with_libraries_bundled(graph, options))
    for node in repairs.graph.writable_nodes:
        if needs_launcher(node):
            repairs.moved_programs[node] = node.entry
            node.entry = replace(node.entry, path=path_behind_launcher(node), executable=True)
    planner = ChangePlanner(repairs.graph, options)
    for node in repairs.graph.writable_nodes:
        with repairs.problems.collect():
            if change := planner.plan(node):
                repairs.changes[node] = change
    repairs.across_schemes = planner.across_schemes
    return repairs


def _with_libraries_bundled(graph: LibraryGraph, options: LinkOptions) -> LibraryGraph:
    copies: dict[Node, Node] = {}
    bundled: dict[tuple[Wheel, str], Node] = {}
    for node in graph.nodes:
        copy = replace(node)
        if node.bundled_from:
            copy.entry = replace(node.entry, path=_bundled_path(graph, node))
            # Two names that lead to one file are bundled once.
            copy = bundled.setdefault((node.wheel, copy.path), copy)
        copies[node] = copy

    def carried_over(location: Location) -> Location:
        if isinstance(location, Node):
            return copies[location]
        if isinstance(location, Outside) and options.release:
            return replace(location, file=None, folder=None)
        return location

    def all_carried_over(locations: dict[str, Location]) -> dict[str, Location]:
        return {name: carried_over(location) for name, location in locations.items()}

    nodes = list(dict.fromkeys(copies.values()))
    for node in nodes:
        node.dependencies = all_carried_over(node.dependencies)
    return replace(
        graph, nodes=nodes, opened=all_carried_over(graph.opened), preloaded=all_carried_over(graph.preloaded)
    )


def _bundled_path(graph: LibraryGraph, node: Node) -> str:
    return f"{escape(node.wheel.id.name)}.libs/{_bundled_name(graph, node)}"


def _bundled_name(graph: LibraryGraph, node: Node) -> str:
    assert node.bundled_from
    if graph.system.format == "pe":
        # Import tables are not edited, so a DLL keeps its name.
        return node.bundled_from.name
    if node.name in graph.search.libraries.dlopen:
        return node.name
    name = node.name
    if graph.system.format == "elf":
        name = node.bundled_from.resolve().name
    # The dynamic loader takes any loaded library of the same name, so the name must tell builds apart.
    stem, dot, rest = name.partition(".")
    return f"{stem}-{node.entry.content.sha256().hex()[:8]}{dot}{rest}"
