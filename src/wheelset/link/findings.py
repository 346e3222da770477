"""What is notable in a library graph. How grave each finding is depends on the command that asks."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from wheelset.link.analysis import can_use
from wheelset.link.graph import Location, Node, Outside, Provided, Supplier
from wheelset.link.library_graph import LibraryGraph
from wheelset.wheel.wheel import Wheel


class Kind(Enum):
    OTHER_SYSTEM = auto()
    """The binary is for another operating system."""
    OTHER_PROCESSOR = auto()
    EXECUTABLE_STACK = auto()
    DEFECT = auto()
    """The dynamic loader refuses it until it has been edited."""
    OUTSIDE_RUN_PATH = auto()
    """Its run path names a folder of the build machine, or depends on the working directory."""

    MISSING = auto()
    NOT_BUNDLED = auto()
    """The dependency was found only on this machine."""
    UNDECLARED = auto()
    """It belongs to an installed distribution that the wheel does not require."""
    IN_UNREQUIRED_WHEEL = auto()
    """It is in a wheel of the set that need not be installed."""
    UNREACHED = auto()
    """It is in the set, but nothing leads the dynamic loader to it."""
    UNPROVEN = auto()
    """It is a DLL of the set, which is found only if code that cannot be followed sees to that."""
    LIBPYTHON = auto()
    FROM_REQUIREMENT = auto()
    FROM_SYSTEM = auto()


UNMET = (Kind.MISSING, Kind.NOT_BUNDLED, Kind.UNDECLARED)
_KIND_OF_SUPPLIER = {
    Supplier.NOBODY: Kind.MISSING,
    Supplier.THIS_MACHINE: Kind.NOT_BUNDLED,
    Supplier.INTERPRETER: Kind.LIBPYTHON,
    Supplier.SYSTEM: Kind.FROM_SYSTEM,
}


class BinaryFinding(NamedTuple):
    kind: Kind
    node: Node


class DependencyFinding(NamedTuple):
    kind: Kind
    wheel: Wheel
    user: Node | None
    """None for a library that the configuration names."""
    dependency: str
    location: Location


Finding = BinaryFinding | DependencyFinding


def findings(graph: LibraryGraph) -> list[Finding]:
    """About the wheels that are not read-only."""
    read_only = graph.wheel_set.read_only
    found: list[Finding] = [
        BinaryFinding(Kind.OTHER_SYSTEM, node) for node in graph.foreign if node.wheel not in read_only
    ]
    main = graph.wheel_set.main
    if main not in read_only:
        found += _about_dependencies(graph, main, None, graph.preloaded | graph.opened)
    for node in graph.writable_nodes:
        found += _about_binary(graph, node)
        found += _about_dependencies(graph, node.wheel, node, node.dependencies)
    return found


def outside_run_path(graph: LibraryGraph, node: Node) -> tuple[str, ...]:
    """The entries of a binary's run path that do not start from the binary or from its program."""
    entries = dict.fromkeys(node.binary.run_path)
    outside = [entry for entry in entries if not graph.system.is_relative(entry) and entry[:1] != "@"]
    return tuple(entry for entry in outside if not graph.system.is_platform_folder(entry))


def _about_binary(graph: LibraryGraph, node: Node) -> Iterator[BinaryFinding]:
    if not set(node.binary.archs) >= set(graph.system.platform.archs):
        yield BinaryFinding(Kind.OTHER_PROCESSOR, node)
    if node.binary.executable_stack:
        yield BinaryFinding(Kind.EXECUTABLE_STACK, node)
    if node.binary.defects:
        yield BinaryFinding(Kind.DEFECT, node)
    if outside_run_path(graph, node):
        yield BinaryFinding(Kind.OUTSIDE_RUN_PATH, node)


def _about_dependencies(
    graph: LibraryGraph, wheel: Wheel, user: Node | None, locations: dict[str, Location]
) -> Iterator[DependencyFinding]:
    for dependency, location in locations.items():
        if kind := _kind_of(graph, wheel, user, dependency, location):
            yield DependencyFinding(kind, wheel, user, dependency, location)


def _kind_of(
    graph: LibraryGraph, wheel: Wheel, user: Node | None, dependency: str, location: Location
) -> Kind | None:
    if isinstance(location, Provided):
        return Kind.FROM_REQUIREMENT if location.declared else Kind.UNDECLARED
    if isinstance(location, Outside):
        return _KIND_OF_SUPPLIER.get(location.supplier)
    if not can_use(wheel, location.wheel):
        return Kind.IN_UNREQUIRED_WHEEL
    if location.bundled_from:
        return Kind.NOT_BUNDLED
    if user and graph.is_unreached(user, dependency) and not graph.comes_from_platform(user, dependency):
        return Kind.UNREACHED
    if user and graph.is_unproven(user, dependency) and not graph.is_unreached(user, dependency):
        return Kind.UNPROVEN if user in graph.essential else None
    return None
