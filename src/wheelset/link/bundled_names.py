"""The paths that bundled libraries get in a wheel."""

from __future__ import annotations

import hashlib
import json
from typing import NamedTuple

from wheelset.link.graph import Location, Node
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.options import LinkOptions
from wheelset.link.search import matches_any
from wheelset.wheel.names import escape


class _Original(NamedTuple):
    """A library to bundle, as it is on this machine."""

    name: str
    sha256: str


def bundled_paths(graph: LibraryGraph, options: LinkOptions) -> dict[Node, str]:
    bundled = [node for node in graph.nodes if node.bundled_from]
    names = _bundled_names(graph, bundled)
    paths = {}
    for node in bundled:
        folder = options.bundle_folder or f"{escape(node.wheel.id.name)}.libs"
        paths[node] = f"{folder}/{names[node]}"
    return paths


def _bundled_names(graph: LibraryGraph, bundled: list[Node]) -> dict[Node, str]:
    unchanged = _keeping_their_names(graph, bundled)
    originals: dict[Location, _Original] = {node: _original_of(graph, node) for node in bundled}
    names = {}
    for node in bundled:
        if node in unchanged:
            assert node.bundled_from
            names[node] = node.bundled_from.name
        else:
            needed = {originals[other] for other in node.closure() if other in originals}
            names[node] = _hashed_name(originals[node], needed, graph.system.format)
    return names


def _keeping_their_names(graph: LibraryGraph, bundled: list[Node]) -> list[Node]:
    opened = graph.opened.values()
    globs = graph.search.libraries.keep_names
    unchanged = [node for node in bundled if node in opened or matches_any(node.name, globs)]
    if graph.system.format == "pe":
        # Only a Windows wheel needs its reader.
        from wheelset.link.dll_names import dlls_that_keep_names

        unchanged += dlls_that_keep_names(graph, [node for node in bundled if node not in unchanged])
    return unchanged


def _original_of(graph: LibraryGraph, node: Node) -> _Original:
    assert node.bundled_from
    name = node.bundled_from.name
    if graph.system.format != "pe":
        name = node.bundled_from.resolve().name
    return _Original(name, node.entry.content.sha256().hex())


def _hashed_name(library: _Original, needed: set[_Original], binary_format: str) -> str:
    """The dynamic loader takes any loaded library of the same name, so the name must tell builds apart.

    The library that it takes is already bound to its own dependencies, so theirs count too, however indirect.
    """
    digest = library.sha256
    if others := sorted(needed - {library}):
        digest = hashlib.sha256(json.dumps([digest, others]).encode()).hexdigest()
    if binary_format == "pe":
        # As long as delvewheel's, by which tools such as freezers know a bundled DLL.
        stem, _, suffix = library.name.rpartition(".")
        return f"{stem}-{digest[:32]}.{suffix}"
    stem, dot, rest = library.name.partition(".")
    return f"{stem}-{digest[:8]}{dot}{rest}"
