"""Plans what must change so that a set loads: what to bundle, what to move, and how to edit each binary."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from wheelset.host.errors import Problems
from wheelset.link.bundled_names import bundled_paths
from wheelset.link.changes import ChangePlanner
from wheelset.link.graph import Location, Node, Outside
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.options import LinkOptions
from wheelset.link.programs import needs_launcher, path_behind_launcher
from wheelset.link.search import Reach
from wheelset.link.systems import Change
from wheelset.wheel.manifest import Entry, scheme_of
from wheelset.wheel.wheel import Wheel


@dataclass(eq=False, repr=False)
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
    repairs.across_schemes = planner.across_schemes + _dlls_across_schemes(repairs.graph)
    return repairs


def _dlls_across_schemes(graph: LibraryGraph) -> list[tuple[Node, str]]:
    """The loader and the launchers lead only from site-packages to there, and a launcher also to {scripts}."""
    if graph.system.format != "pe" or graph.search.reach is Reach.SET:
        return []
    found = []
    for node in graph.writable_nodes:
        if not node.is_entry_point:
            continue
        for name, library in node.dependencies.items():
            if not isinstance(library, Node) or scheme_of(library.path) == scheme_of(node.path):
                continue
            is_launched = node.path == path_behind_launcher(node) and scheme_of(library.path) == "{scripts}"
            is_missed = graph.is_unreached(node, name) and not graph.comes_from_platform(node, name)
            if is_missed and not is_launched:
                found.append((node, library.folder))
    return found


def _with_libraries_bundled(graph: LibraryGraph, options: LinkOptions) -> LibraryGraph:
    copies: dict[Node, Node] = {}
    placed: dict[tuple[Wheel, str], Node] = {}
    paths = bundled_paths(graph, options)
    for node in graph.nodes:
        copy = replace(node)
        if node.bundled_from:
            copy.entry = replace(node.entry, path=paths[node])
        # Two names that lead to one file are bundled once, and what an earlier repair bundled is not bundled again.
        copies[node] = placed.setdefault((node.wheel, copy.path), copy)

    def carried_over(location: Location) -> Location:
        if isinstance(location, Node):
            return copies[location]
        if isinstance(location, Outside) and options.release:
            return location._replace(file=None, folder=None)
        return location

    def all_carried_over(locations: dict[str, Location]) -> dict[str, Location]:
        return {name: carried_over(location) for name, location in locations.items()}

    nodes = list(dict.fromkeys(copies.values()))
    for node in nodes:
        node.dependencies = all_carried_over(node.dependencies)
    return replace(
        graph, nodes=nodes, opened=all_carried_over(graph.opened), preloaded=all_carried_over(graph.preloaded)
    )
