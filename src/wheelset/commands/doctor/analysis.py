"""Runs the library analysis on installed files, for the machine and the Python that will load them."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from wheelset.binary import read_binary
from wheelset.commands.doctor.installation import require
from wheelset.host.errors import Problems
from wheelset.link.analysis import analyze
from wheelset.link.finished import as_recorded
from wheelset.link.graph import Node, Supplier, is_supplied_by
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.machine import FoundLibrary, Machine
from wheelset.link.search import Reach, Search
from wheelset.link.systems import system_for
from wheelset.target import Target
from wheelset.wheel.build_record import ProvidedLibrary
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet


def analyze_installed(wheel_set: WheelSet, binaries: list[Node], target: Target) -> LibraryGraph:
    interpreter = _interpreter(wheel_set.main, target)
    # A DT_RPATH of the interpreter, as conda's has, serves all that it loads.
    nodes = [node if node.binary.is_program else replace(node, loaded_by=interpreter) for node in binaries]
    search = _search(wheel_set, target)
    graph = analyze(wheel_set, nodes, search)
    if holders := _undeclared_holders(graph, target):
        require(wheel_set.main, holders)
        graph = analyze(wheel_set, nodes, search)
    return graph


def _search(wheel_set: WheelSet, target: Target) -> Search:
    system = system_for(target.platform)
    search = Search(system, Machine.with_search_variable(target, system), Reach.MACHINE, runs_here=True)
    known: dict[str, ProvidedLibrary] = {}
    for wheel in wheel_set.wheels:
        known.update(as_recorded(search, wheel).known)
    return as_recorded(search, wheel_set.main)._replace(known=known, python=target.python)


def _undeclared_holders(graph: LibraryGraph, target: Target) -> list[str]:
    """The installed distributions that have what nothing else supplies. Many torch extensions do not require torch."""
    missing: set[str] = set()
    for node in graph.nodes:
        missing.update(
            name for name, found in node.dependencies.items() if is_supplied_by(found, Supplier.NOBODY)
        )
    if not missing:
        return []
    return [other.name for other in target.installed if not missing.isdisjoint(other.libraries)]


def _interpreter(wheel: Wheel, target: Target) -> Node | None:
    found = read_library(Path(os.path.realpath(target.python.executable)))
    if found is None:
        return None
    return node_of(found, wheel, None)


def read_library(file: Path) -> FoundLibrary | None:
    """None for a file that is absent or damaged too. Examining its own distribution reports that."""
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return None
    content = OnDisk(file)
    with Problems().collect():
        if binary := read_binary(content, str(file)):
            return FoundLibrary(file, content, binary)
    return None


def node_of(found: FoundLibrary, wheel: Wheel, loaded_by: Node | None) -> Node:
    """A file outside the distribution, in the form in which `Machine` follows run paths."""
    return Node(
        wheel, Entry(str(found.file), found.content, "this machine"), found.binary, loaded_by=loaded_by
    )


def preloaded_libraries(machine: Machine) -> list[FoundLibrary]:
    """Those of LD_PRELOAD. The dynamic loader skips what it cannot load."""
    found = []
    for word in re.findall(r"[^:\s]+", machine.target.env.get("LD_PRELOAD", "")):
        if "/" in word:
            found.append(read_library(Path(os.path.abspath(word))))
        else:
            found.append(machine.locate(None, word))
    return [library for library in found if library]
