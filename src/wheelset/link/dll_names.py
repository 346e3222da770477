"""Which bundled DLLs cannot be given unique names."""

from __future__ import annotations

import re

from wheelset.binary.model import reading
from wheelset.binary.pe_strings import dlls_among_strings
from wheelset.host import report
from wheelset.link.graph import Node
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.programs import needs_launcher
from wheelset.link.systems.windows_dlls import has_delvewheel, is_visual_cxx_runtime
from wheelset.target.tools import DELVEWHEEL
from wheelset.wheel.manifest import scheme_of


def dlls_that_keep_names(graph: LibraryGraph, candidates: list[Node]) -> list[Node]:
    if not candidates:
        return []
    if not has_delvewheel():
        report.warn(
            "bundled DLLs keep their names, so another package in the process may supply its own in their place",
            f'run `pip install "delvewheel{DELVEWHEEL}"`, with which they get unique names',
        )
        return candidates
    # Every file that is built with Visual C++ may mention its runtime, and sharing an old one is the usual crash.
    by_name = {node.name.lower(): node for node in candidates if not is_visual_cxx_runtime(node.name.lower())}
    askers = _asking_by_name(graph, by_name) if by_name else {}
    for name, asker in askers.items():
        report.note(f"{by_name[name].name} keeps its name, since {asker} may ask for it at run time")
    return [by_name[name] for name in askers] + _needed_without_loader(graph, candidates)


def _needed_without_loader(graph: LibraryGraph, candidates: list[Node]) -> list[Node]:
    """Where neither a loader nor a launcher runs first, a binary can still get the system's copy of a runtime."""
    needed = set()
    for node in graph.writable_nodes:
        if (node.binary.is_program or scheme_of(node.path)) and not needs_launcher(node):
            needed.update(node.closure())
    return [node for node in candidates if node in needed and graph.system.is_redistributable(node.name)]


def _asking_by_name(graph: LibraryGraph, dlls: dict[str, Node]) -> dict[str, str]:
    """For each DLL that is named where no edit reaches, one file that does so."""
    askers: dict[str, str] = {}
    for node in graph.writable_nodes:
        # A DLL states its own name.
        others = {name for name, dll in dlls.items() if dll is not node}
        with reading(node.label):
            named = others & dlls_among_strings(node.entry.content)
        named |= others.intersection(map(str.lower, node.binary.forwards_to))
        askers |= dict.fromkeys(sorted(named), node.label)
    for wheel in graph.wheel_set.writable:
        for entry in wheel.manifest:
            if entry.path.endswith(".py"):
                askers |= dict.fromkeys(_named_in_python(entry.content.read(), dlls), entry.path)
    return askers


def _named_in_python(source: bytes, dlls: dict[str, Node]) -> list[str]:
    """In a string, or without the suffix as the argument of a function that opens libraries."""
    text = source.decode(errors="replace").lower()
    named = []
    for name in dlls:
        stem = name.removesuffix(".dll")
        whole = rf"""["'/\\]{re.escape(name)}["']"""
        opened = rf"""(dll|library|dlopen)\(\s*["']{re.escape(stem)}["']|[cn]dll\.{re.escape(stem)}\b"""
        if stem in text and re.search(f"{whole}|{opened}", text):
            named.append(name)
    return named
