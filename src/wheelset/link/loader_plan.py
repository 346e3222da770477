"""Decides what a loader must do: which libraries to load, in which order, and from where."""

from __future__ import annotations

import posixpath

from wheelset.config.model import Preload
from wheelset.link.graph import Location, Node, Outside, Provided, Supplier, is_supplied_by
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.loader_data import Library, LoaderPlan, PartCheck, PreloadGroup, TorchCheck
from wheelset.link.options import LoaderOptions
from wheelset.wheel.manifest import installed_path, scheme_of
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
            libraries = _combined([*libraries, *self._opened_by_name(libraries)])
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
        for stored in (init, f"{{purelib}}/{init}", f"{{platlib}}/{init}"):
            if stored in self._wheel.manifest:
                return stored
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
        libraries: list[Library] = []
        for node in nodes:
            if node in linked and not node.module:
                continue
            if load_all and not node.is_entry_point:
                with_itself = self._to_load([*node.closure(), node], own_too=True)
                libraries += [library._replace(required=True) for library in with_itself]
            else:
                libraries += self._needed_by(node)
        return _combined(libraries)

    def _needed_by(self, node: Node) -> list[Library]:
        locations = node.closure()
        in_set = [location for location in locations if isinstance(location, Node)]
        has_run_paths = bool(self._system.origin)
        is_in_a_sibling = node.wheel is not self._wheel
        stays_in_its_wheel = all(location.wheel is node.wheel for location in in_set)
        if has_run_paths and stays_in_its_wheel and not node.is_entry_point:
            locations = [location for location in locations if not isinstance(location, Node)]
        paths_in_set = {(installed_path(location.path),) for location in in_set}
        modules = (node.module,) if node.module else ()
        required = self._is_required_module(node)
        return [
            library._replace(
                modules=modules,
                required=required,
                export=node.binary.is_program,
                on_run_path=has_run_paths and library.paths in paths_in_set,
            )
            for library in self._to_load(locations, own_too=is_in_a_sibling)
        ]

    def _is_required_module(self, node: Node) -> bool:
        """Whether it is a module of this wheel that needs nothing that only an extra or the user installs."""
        if not node.module or node.wheel is not self._wheel:
            return False
        for location in node.closure():
            if isinstance(location, Provided) and location.optional:
                return False
            if isinstance(location, Node) and self._wheel.siblings.get(location.wheel.id.name):
                return False
            name = location.name
            is_at_hand = self._system.is_interpreter(name) or self._system.is_redistributable(name)
            if is_supplied_by(location, Supplier.SYSTEM) and not is_at_hand:
                return False
        return True

    def _opened_by_name(self, linked: list[Library]) -> list[Library]:
        """The libraries of `libraries.dlopen` that must be loaded before anything asks for their names."""
        libraries = []
        for location in self._graph.opened.values():
            libraries += self._to_load([location], own_too=True)
        calls_dlopen = any("dlopen" in node.binary.imports for node in self._graph.nodes)
        if not calls_dlopen or not self._system.origin:
            return libraries
        # A binary that calls dlopen has a run path to them, which fails only if they lie in another site folder.
        linked_names = {library.name for library in linked}
        return [
            library._replace(on_run_path=library.name not in linked_names)
            for library in libraries
            if library.part or library.name in linked_names
        ]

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
            elif scheme_of(location.path) and not has_run_paths:
                # The loader knows only site-packages, so the package's own code must lead there.
                continue
            elif location in in_siblings:
                libraries.append(Library.in_set(location)._replace(part=escape(location.wheel.id.name)))
            elif own_too or location in needed_first or not has_run_paths:
                libraries.append(Library.in_set(location))
        return libraries

    def _with_dependencies(self, provided: Provided, seen: set[str]) -> list[Library]:
        """Another distribution's library, after those that it takes from other distributions in turn."""
        providers = self._graph.providers[self._wheel]
        libraries: list[Library] = []
        binary = self._graph.search.machine.read(provided.file)
        for dependency in binary.needed if binary else ():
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
            libraries[-1] = libraries[-1]._replace(preload=True)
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
                    state=wheel.record.state if wheel.record else "",
                )
        return parts


def _is_torch(location: Location) -> bool:
    """torch's libraries are loaded by importing torch."""
    return isinstance(location, Provided) and location.distribution == "torch"


def _combined(libraries: list[Library]) -> list[Library]:
    """One entry for each use of a library, at the place of the first."""
    found: dict[tuple[str, bool, bool], Library] = {}
    for library in libraries:
        first = found.get(library.key, library)
        found[library.key] = first._replace(
            modules=tuple(dict.fromkeys(first.modules + library.modules)),
            required=first.required or library.required,
            on_run_path=first.on_run_path and library.on_run_path,
        )
    return list(found.values())


def loading_at_once(plan: LoaderPlan) -> LoaderPlan:
    """For a loader that the project imports itself, and so at the moment when it wants the libraries."""
    at_once = [library._replace(modules=()) for library in plan.libraries]
    return plan._replace(libraries=_combined([*plan.libraries, *at_once]))


def merge_plans(earlier: LoaderPlan, plan: LoaderPlan) -> LoaderPlan:
    """What the earlier plan says stands, except about the libraries that are in a part now."""
    in_parts = {library.name: library for library in plan.libraries if library.part}
    current = {library.key: library for library in plan.libraries if library.part or library.on_run_path}
    known = {library.key for library in earlier.libraries}
    added = [library for library in plan.libraries if library.key not in known]

    def moved(library: Library) -> Library:
        if library.name not in in_parts:
            return library
        return library._replace(part=in_parts[library.name].part, install=in_parts[library.name].install)

    def updated(library: Library) -> Library:
        if library.modules and library.key in current:
            now = current[library.key]
            return now._replace(modules=tuple(dict.fromkeys(library.modules + now.modules)))
        return moved(library)

    return earlier._replace(
        torch=earlier.torch or plan.torch,
        parts=plan.parts | earlier.parts,
        groups=[group._replace(libraries=list(map(moved, group.libraries))) for group in earlier.groups],
        libraries=[*map(updated, earlier.libraries), *added],
    )
