"""Decides what a loader must do: which libraries to load, in which order, and from where."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from wheelset.binary import read_binary
from wheelset.config.model import Preload
from wheelset.link.graph import Location, Node, Outside, Provided
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.loader_data import Library, LoaderPlan, PartCheck, PreloadGroup, TorchCheck
from wheelset.link.options import LoaderOptions
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import installed_path
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel


class LoaderPlanner:
    """For one wheel of a set."""

    def __init__(self, wheel: Wheel, graph: LibraryGraph, options: LoaderOptions) -> None:
        self._wheel = wheel
        self._graph = graph
        self._options = options
        self._system = graph.system

    def plan(self, path: str, nodes: list[Node], *, primary: bool, load_all: bool = False) -> LoaderPlan:
        """The loader at `path`, which serves `nodes`.

        A `primary` loader also does what concerns the whole wheel. With `load_all`, the nodes that are libraries
        are loaded themselves, and not only what they depend on.
        """
        libraries = self._libraries(nodes, load_all)
        groups = []
        conflicting_dists = []
        if primary:
            libraries += self._opened_from_python()
            groups = [self._group(group) for group in self._graph.search.libraries.preload]
            conflicting_dists = list(self._options.conflicting_dists)
        preloaded = [library for group in groups for library in group.libraries]
        return LoaderPlan(
            name=self._wheel.id.name,
            version=self._wheel.id.version,
            depth=path.count("/") + 1,
            owns=self._init_beside(path) or path,
            conflicting_dists=conflicting_dists,
            torch=self._torch(nodes),
            parts=self._parts(libraries + preloaded, primary),
            groups=groups,
            libraries=libraries,
        )

    def _init_beside(self, path: str) -> str | None:
        init = f"{posixpath.dirname(path)}/__init__.py"
        for entry in self._wheel.manifest:
            if installed_path(entry.path) == init:
                return entry.path
        return None

    def _torch(self, nodes: list[Node]) -> TorchCheck | None:
        if self._options.always_import_torch and any(node.module for node in nodes):
            return self._options.torch
        for node in nodes:
            if not node.binary.is_program and any(map(_is_torch, node.closure())):
                return self._options.torch or TorchCheck()
        return None

    def _libraries(self, nodes: list[Node], load_all: bool) -> list[Library]:
        linked = {location for node in nodes for location in node.dependencies.values()}
        found: dict[tuple[str, bool], Library] = {}
        for node in nodes:
            if node in linked and not node.module:
                continue
            is_program = node.binary.is_program
            load_itself = load_all and not node.is_entry_point
            locations = node.closure()
            if load_itself:
                locations.append(node)
            required = load_itself or self._is_required_module(node)
            modules = (node.module,) if node.module else ()
            for library in self._to_load(locations, own_too=load_itself):
                known = found.get((library.name, is_program), library)
                found[library.name, is_program] = replace(
                    known,
                    modules=known.modules + modules,
                    required=known.required or required,
                    export=is_program,
                )
        return list(found.values())

    def _is_required_module(self, node: Node) -> bool:
        """Whether it is a module of this wheel that needs nothing that only an extra installs."""
        if not node.module or node.wheel is not self._wheel:
            return False
        for location in node.closure():
            if isinstance(location, Provided) and location.optional:
                return False
            if isinstance(location, Node) and self._wheel.siblings.get(location.wheel.id.name):
                return False
        return True

    def _opened_from_python(self) -> list[Library]:
        """If no binary calls dlopen, no run path helps, so these are loaded before Python asks for their names."""
        if any("dlopen" in node.binary.imports for node in self._graph.nodes):
            return []
        libraries = []
        for location in self._graph.opened.values():
            libraries += self._to_load([location], own_too=True)
        return libraries

    def _to_load(self, locations: list[Location], *, own_too: bool) -> list[Library]:
        """Those that need the loader's help. Where there are run paths, the wheel's own libraries do not."""
        has_run_paths = bool(self._system.origin)
        in_siblings = [
            location
            for location in locations
            if isinstance(location, Node) and location.wheel is not self._wheel
        ]
        # One of ours that a sibling's library needs must be loaded first, in case the two lie apart.
        needed_first = {location for node in in_siblings for location in node.closure()}
        libraries: list[Library] = []
        for location in locations:
            if isinstance(location, Provided):
                if not _is_torch(location):
                    libraries += self._with_dependencies(location, {location.name})
            elif isinstance(location, Outside):
                if location.folder and not has_run_paths:
                    path = (location.folder / location.name).as_posix()
                    libraries.append(Library(location.name, (path,), system=True))
            elif location in in_siblings:
                libraries.append(replace(Library.in_set(location), part=escape(location.wheel.id.name)))
            elif own_too or location in needed_first or not has_run_paths:
                libraries.append(Library.in_set(location))
        return libraries

    def _with_dependencies(self, provided: Provided, seen: set[str]) -> list[Library]:
        """Another distribution's library, after those that it takes from other distributions in turn."""
        providers = self._graph.providers[self._wheel]
        libraries: list[Library] = []
        for dependency in _dependencies_of(provided):
            name = self._system.file_name(dependency)
            if name in seen or self._system.provides(dependency, None):
                continue
            seen.add(name)
            other = providers.by_rule(name) or providers.by_requirement(name)
            if other and not _is_torch(other):
                libraries += self._with_dependencies(other, seen)
        return [*libraries, Library.in_distribution(provided)]

    def _group(self, group: Preload) -> PreloadGroup:
        libraries: list[Library] = []
        for name in group.libraries:
            location = self._graph.preloaded[name]
            if isinstance(location, Node):
                libraries += self._to_load([*location.closure(), location], own_too=True)
            elif isinstance(location, Provided):
                libraries += self._with_dependencies(location, {location.name})
            else:
                libraries.append(Library(location.name, system=True))
            libraries[-1] = replace(libraries[-1], preload=True)
        return PreloadGroup(group.name, group.global_, group.optional, libraries)

    def _parts(self, libraries: list[Library], primary: bool) -> dict[str, PartCheck]:
        always_installed = [name for name, extra in self._wheel.siblings.items() if extra is None]
        parts = {}
        for wheel in self._graph.wheel_set.wheels:
            key = escape(wheel.id.name)
            names = dict.fromkeys(library.name for library in libraries if library.part == key)
            required = primary and wheel.id.name in always_installed
            if names or required:
                parts[key] = PartCheck(
                    install=f"{wheel.id.name}=={wheel.id.version}",
                    files=", ".join(names) or "files",
                    build=wheel.record.build if wheel.record else "",
                    required=required,
                )
        return parts


def _is_torch(location: Location) -> bool:
    """torch's libraries are loaded by importing torch."""
    return isinstance(location, Provided) and location.distribution == "torch"


def _dependencies_of(provided: Provided) -> tuple[str, ...]:
    if provided.file is None or not provided.file.is_file():
        return ()
    binary = read_binary(OnDisk(provided.file), str(provided.file))
    return binary.needed if binary else ()


def merge_plans(earlier: LoaderPlan, plan: LoaderPlan) -> LoaderPlan:
    """What the earlier plan says stands, except about libraries that have moved to a part since."""
    moved = {library.name: library for library in plan.libraries if library.part}
    known = {library.name for library in earlier.libraries}
    added = [library for library in plan.libraries if library.name not in known]

    def updated(library: Library) -> Library:
        if library.name not in moved:
            return library
        return replace(library, part=moved[library.name].part, install=moved[library.name].install)

    return replace(
        earlier,
        torch=earlier.torch or plan.torch,
        parts=plan.parts | earlier.parts,
        groups=[replace(group, libraries=list(map(updated, group.libraries))) for group in earlier.groups],
        libraries=[*map(updated, earlier.libraries), *added],
    )
