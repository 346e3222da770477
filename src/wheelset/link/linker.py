"""The link stage for a set of wheels."""

from __future__ import annotations

from dataclasses import dataclass, field

from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.link import graph, tags
from wheelset.link.edits import Editor
from wheelset.link.graph import Node, Outside, Provided, Tree, read_nodes
from wheelset.link.homes import Homes
from wheelset.link.loaders import Loaders
from wheelset.link.programs import declare_launchers, move_behind_launcher
from wheelset.link.rules import LinkRules
from wheelset.link.sbom import write_sbom
from wheelset.link.systems import System, TagFinding, system_for
from wheelset.wheel.content import Content
from wheelset.wheel.manifest import scheme_of
from wheelset.wheel.wheel import Wheel


@dataclass
class Linked:
    """One wheel after linking. Its manifest has been edited in place."""

    wheel: Wheel
    nodes: list[Node] = field(default_factory=list)
    platform: TagFinding | None = None
    loaders: list[str] = field(default_factory=list)
    symbols: dict[str, Content] = field(default_factory=dict)
    """Debug files, by their paths in a debugger's folder."""

    @property
    def provided(self) -> dict[str, list[str]]:
        homes = (home for node in self.nodes for home in node.homes.values())
        return {home.name: [home.distribution, home.paths[0]] for home in homes if isinstance(home, Provided)}

    @property
    def left_to_the_system(self) -> set[str]:
        homes = (home for node in self.nodes for home in node.homes.values())
        return {
            home.name
            for home in homes
            if (isinstance(home, Outside) and home.reason == graph.LISTED)
            or (isinstance(home, Provided) and home.optional)
        }


def link(wheels: list[Wheel], rules: LinkRules) -> list[Linked]:
    """`wheels` has each part after those that it needs, and the main wheel last."""
    system, problems = system_for(rules.platform), Problems()
    if rules.platform_tag and rules.release:
        tags.check_requested(rules.platform_tag, rules.platform)
    nodes = _own_nodes(
        read_nodes(wheels, rules.libraries.ignore, rules.threads, problems, rules.verify_members),
        rules,
        system,
        problems,
    )
    problems.raise_any()
    finders = []
    for wheel in wheels:
        finders.append(Homes(wheel, wheels, nodes, rules, system))
        finders[-1].find_all(
            problems if wheel.id.name not in rules.frozen else Problems(), is_main=wheel is wheels[-1]
        )
    problems.raise_any()
    results = {
        wheel.id.name: Linked(wheel, [node for node in nodes if node.wheel is wheel])
        for wheel in wheels
        if wheel.id.name not in rules.frozen
    }
    for result in results.values():
        for node in result.nodes:
            move_behind_launcher(node)
        declare_launchers(result.wheel)
    editor = Editor(rules, system, Tree(nodes, system).unreached())
    for homes in (homes for homes in finders if homes.wheel.id.name in results):
        result = results[homes.wheel.id.name]
        _edit(result, homes, editor, rules, problems)
        write_sbom(
            result.wheel, [node for node in result.nodes if node.bundled_from], system, rules.target.env
        )
        result.loaders = Loaders(homes, wheels, nodes, rules, system).add()
        with problems.collect():
            # A wheel of headers or of Python files can be no more portable than the set that it belongs to.
            result.platform = (
                None
                if rules.only_siblings
                else tags.platform_tag(result.nodes or _needed_nodes(result.wheel, nodes), rules, system)
            )
    problems.raise_any()
    return list(results.values())


def _needed_nodes(wheel: Wheel, nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node.wheel.id.name in wheel.siblings]


def _own_nodes(nodes: list[Node], rules: LinkRules, system: System, problems: Problems) -> list[Node]:
    """Another system's binaries are data, unless they can only be a mistake."""
    own = [node for node in nodes if node.binary.format == system.format]
    ignore = (
        "if it is only data, list it in libraries.ignore"
        if rules.from_project
        else "if it is only data, pass --ignore with its path"
    )
    for node in nodes:
        if node in own and not set(node.binary.archs) >= set(rules.platform.archs):
            problems.add(
                f"{node.entry.path} is built for {' and '.join(node.binary.archs)}, and the wheel is for {rules.platform.arch}",
                ignore,
            )
        elif node not in own and (node.module or (not own and not node.binary.is_program)):
            problems.add(
                f"{node.entry.path} is not a binary for {rules.platform.os}",
                f"set target to its platform; {ignore}",
            )
    return own


def _edit(result: Linked, homes: Homes, editor: Editor, rules: LinkRules, problems: Problems) -> None:
    opened = [home.folder for home in homes.opened if isinstance(home, Node)]
    opened += [
        graph.location_of(home.paths[0]).rpartition("/")[0]
        for home in homes.opened
        if isinstance(home, Provided)
    ]
    for node in result.nodes:
        with problems.collect():
            if rules.strip and (symbols := editor.strip(node)):
                build_id = node.binary.build_id
                result.symbols[
                    f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
                    if build_id
                    else f"{node.entry.path}.debug"
                ] = symbols
            editor.apply(node, editor.plan(node, _opens_from(node, result.nodes, opened, rules)))
            if node.binary.executable_stack and not node.binary.is_program and not rules.only_siblings:
                remedy = (
                    "write libraries.clear-execstack = true"
                    if rules.from_project
                    else "pass --clear-execstack"
                )
                report.warn(
                    f"{node.entry.path} asks for an executable stack, and glibc 2.41 refuses to load such a library",
                    f"if it does not need one, {remedy}",
                )


def _opens_from(node: Node, nodes: list[Node], opened: list[str], rules: LinkRules) -> list[str]:
    """The folders in which a binary may open libraries by name. It expects plug-ins to lie beside it."""
    if "dlopen" not in node.binary.imports or scheme_of(node.entry.path):
        return []
    beside = (other for other in nodes if other.folder == node.folder and other is not node)
    has_plug_ins = any(not other.module and not other.binary.is_program for other in beside)
    return [*opened, *[node.folder] * (has_plug_ins and rules.release and not node.bundled_from)]
