"""Analysing a finished wheel, which has no project to say how its libraries are meant to be found."""

from __future__ import annotations

from collections.abc import Sequence

from wheelset.host.errors import Problems
from wheelset.link.analysis import analyze
from wheelset.link.binaries import read_set
from wheelset.link.findings import UNMET, DependencyFinding, findings
from wheelset.link.graph import Node
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.loader_data import LOADER, read_plan
from wheelset.link.machine import Machine
from wheelset.link.search import Reach, Search
from wheelset.link.systems import TagFinding, system_for
from wheelset.link.systems.base import Use
from wheelset.target import Platform, Target, resources
from wheelset.target.installed import Distribution
from wheelset.wheel.build_record import ProvidedLibrary
from wheelset.wheel.names import requirement_name
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet

SYSTEM_OF_FORMAT = {"elf": "linux", "macho": "macos", "pe": "windows"}


def examine(
    wheel_set: WheelSet,
    target: Target,
    damage: Problems,
    excluded: Sequence[str] = (),
    against: Sequence[Distribution] = (),
) -> LibraryGraph:
    """Where the main wheel's libraries would come from on a user's machine. What cannot be read goes to `damage`."""
    binaries = read_set(wheel_set, resources.cpu_limit(), damage)
    return examine_binaries(wheel_set, binaries, target, damage, excluded, against)


def examine_binaries(
    wheel_set: WheelSet,
    binaries: list[Node],
    target: Target,
    damage: Problems,
    excluded: Sequence[str] = (),
    against: Sequence[Distribution] = (),
) -> LibraryGraph:
    """The same, for binaries that have been read already."""
    wheel = wheel_set.main
    system = system_for(_real_platform(wheel, [node for node in binaries if node.wheel is wheel]))
    # Only a wheel that claims no portability may count on this machine's libraries.
    reach = Reach.MACHINE if wheel.id.tag.platform.startswith("linux_") else Reach.REQUIREMENTS
    search = Search(
        system, Machine(target, system), reach, excluded=excluded, use_tables=True, against=against
    )
    graph = analyze(wheel_set, binaries, as_recorded(search, wheel))
    for message, hint in graph.problems.found:
        damage.add(message, hint)
    return graph


def as_recorded(search: Search, wheel: Wheel) -> Search:
    """A search that also knows what the wheel's tag, build record and loaders say."""
    known = _libraries_of_loaders(wheel)
    left_to_the_system: list[str] = []
    if wheel.record:
        known |= wheel.record.provided
        left_to_the_system = wheel.record.system
    system = [name for name in left_to_the_system if name not in known]
    optional = [name for name in left_to_the_system if name in known]
    python = search.machine.target.python
    is_for_this_python = python.abi in wheel.id.tag.abi.split(".") and python.implementation == "cpython"
    return search._replace(
        excluded=[*search.excluded, *system],
        known=known,
        optional=optional,
        python=python if is_for_this_python else None,
    )


def stated_platform(wheel: Wheel) -> Platform | None:
    """The platform of the wheel's first platform tag. None for `any`."""
    for tag in wheel.id.tag.platform.split("."):
        if platform := Platform.from_tag(tag):
            return platform
    return None


def unmet_dependencies(graph: LibraryGraph) -> list[str]:
    """What modules and programs need, and neither the set, a requirement nor the platform supplies."""
    unmet = []
    for finding in findings(graph):
        if not isinstance(finding, DependencyFinding) or finding.kind not in UNMET:
            continue
        if finding.user in graph.essential:
            unmet.append(f"{finding.user.path} needs {finding.dependency}")
    return unmet


def platform_uses(graph: LibraryGraph, nodes: list[Node]) -> list[Use]:
    uses: list[Use] = []
    for node in nodes:
        from_platform = [name for name in node.dependencies if graph.comes_from_platform(node, name)]
        uses.append((node.path, node.binary, from_platform))
    return uses


def best_tag(graph: LibraryGraph) -> TagFinding | None:
    """The most portable tag that fits the wheel as it is. None if it has no binaries."""
    if not graph.writable_nodes:
        return None
    platform = graph.system.platform
    if platform.os == "linux" and (unmet := unmet_dependencies(graph)):
        return TagFinding(platform.tag, unmet[0])
    nodes = [node for node in graph.writable_nodes if graph.is_for_this_processor(node)]
    return graph.system.best_tag(platform_uses(graph, nodes))


def _real_platform(wheel: Wheel, nodes: list[Node]) -> Platform:
    """The stated platform, unless no binary is for it."""
    stated = stated_platform(wheel)
    systems = {SYSTEM_OF_FORMAT[node.binary.format] for node in nodes}
    libc = next((node.binary.libc for node in nodes if node.binary.libc), None)
    if stated and (not nodes or stated.os in systems):
        # A plain linux tag does not say which C library it means.
        if libc and stated.os == "linux" and stated.version == (0, 0):
            return stated._replace(libc=libc)
        return stated
    if not nodes:
        return Platform("linux", "x86_64")
    binary = max(nodes, key=lambda node: bool(node.module)).binary
    return Platform(SYSTEM_OF_FORMAT[binary.format], binary.archs[0], libc or "glibc")


def _libraries_of_loaders(wheel: Wheel) -> dict[str, ProvidedLibrary]:
    """What a wheel's loaders and launchers take from other distributions, its parts included."""
    found = {}
    for entry in wheel.manifest:
        if not _may_be_loader(wheel, entry.path):
            continue
        plan = read_plan(entry)
        if plan is None:
            continue
        for library in plan.libraries:
            if library.install and library.paths and library.paths[0] not in wheel.manifest:
                found[library.name] = ProvidedLibrary(requirement_name(library.install), library.paths[0])
    return found


def _may_be_loader(wheel: Wheel, path: str) -> bool:
    if path.endswith(f"/{LOADER}.py") or path.startswith("{scripts}/"):
        return True
    # `libraries.loader` can put it anywhere, but only in a wheel that wheelset built.
    return path.endswith(".py") and (wheel.generator or "").startswith("wheelset")
