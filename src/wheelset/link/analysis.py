"""Says where each dependency of a set's binaries is. It changes nothing, and reports nothing."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from wheelset.host.errors import Problems
from wheelset.link.graph import Location, Node, Outside, Supplier, Unbundled
from wheelset.link.library_graph import LibraryGraph, NameConflict
from wheelset.link.machine import FoundLibrary
from wheelset.link.providers import Providers
from wheelset.link.search import DRIVERS, MPI, Reach, Search, matches_any
from wheelset.link.tree import Tree
from wheelset.wheel.content import same_bytes
from wheelset.wheel.manifest import Entry
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet


def analyze(wheel_set: WheelSet, binaries: list[Node], search: Search) -> LibraryGraph:
    """`binaries` are those that `read_set` found in the set."""
    nodes = [replace(node, dependencies={}) for node in binaries if _can_count(node, wheel_set, search)]
    graph = LibraryGraph(
        wheel_set,
        search,
        nodes=[node for node in nodes if node.binary.format == search.system.format],
        foreign=[node for node in nodes if node.binary.format != search.system.format],
        providers={wheel: Providers(wheel, wheel_set, search) for wheel in wheel_set.wheels},
    )
    tree = Tree(list(graph.nodes), search.system)
    # Parts come first, so that a library that a part bundles serves the main wheel too.
    for wheel in wheel_set.wheels:
        _Locator(graph, tree, wheel).locate_all()
    return graph


def _can_count(node: Node, wheel_set: WheelSet, search: Search) -> bool:
    """A folder of wheels may hold the same part for several processors, and only one of them will be installed."""
    return node.binary.has_code_for(search.system.platform.archs) or node.wheel not in wheel_set.read_only


def can_use(wheel: Wheel, other: Wheel) -> bool:
    """Whether `other` is certain to be installed when a binary of `wheel` is loaded."""
    return other is wheel or other.id.name in wheel.siblings


class _Locator:
    """Finds the dependencies of one wheel's binaries."""

    def __init__(self, graph: LibraryGraph, tree: Tree, wheel: Wheel) -> None:
        self._graph = graph
        self._tree = tree
        self._wheel = wheel
        self._search = graph.search
        self._system = graph.system
        self._providers = graph.providers[wheel]
        self._reach = graph.search.reach
        self._problems = graph.problems
        if wheel in graph.wheel_set.read_only:
            self._reach = min(self._reach, Reach.REQUIREMENTS)
            self._problems = Problems()

    def locate_all(self) -> None:
        graph = self._graph
        is_main = self._wheel is graph.wheel_set.main
        if is_main:
            for name in self._search.libraries.dlopen:
                with self._problems.collect():
                    graph.opened[name] = self._locate(None, name)
        # The list grows meanwhile, by the libraries to bundle.
        for node in graph.nodes:
            if node.wheel is self._wheel and graph.is_for_this_processor(node):
                self._locate_dependencies(node)
        if is_main:
            self._locate_preloads()

    def _locate_dependencies(self, node: Node) -> None:
        for dependency in node.binary.needed:
            with self._problems.collect():
                node.dependencies[dependency] = self._locate(node, dependency)

    def _locate_preloads(self) -> None:
        """A library that is only preloaded is never bundled."""
        for group in self._search.libraries.preload:
            for name in group.libraries:
                with self._problems.collect():
                    self._graph.preloaded[name] = (
                        self._in_set(None, name)
                        or self._providers.by_rule(name)
                        or self._providers.by_requirement(name)
                        or Outside(name, Supplier.SYSTEM)
                    )

    def _locate(self, user: Node | None, dependency: str) -> Location:
        """The one order in which every command looks. `user` is None for a library that is opened by name."""
        name = self._system.file_name(dependency)
        if user and (on_run_path := self._tree.find(dependency, [user])):
            return on_run_path
        if self._system.leads_to_platform(dependency, user.binary if user else None):
            return Outside(dependency, Supplier.PLATFORM)
        if self._is_left_to_the_user(dependency):
            return self._on_users_system(user, dependency)
        if self._system.is_interpreter(dependency):
            return self._interpreter(user, name)
        if found := self._in_set(user, dependency) or self._providers.by_rule(name):
            return found
        if self._system.provides(dependency, self._search.platform_tag):
            return self._included_anyway(user, dependency) or Outside(dependency, Supplier.PLATFORM)
        if self._reach is Reach.SET or self._is_never_sought(user, dependency):
            return Outside(name, Supplier.SYSTEM)
        if provided := self._providers.by_requirement(name):
            return provided
        if matches_any(name, MPI):
            return self._on_users_system(user, dependency)
        if user and self._search.use_tables and (expected := self._providers.by_expectation(user, name)):
            return expected
        return self._on_this_machine(user, dependency)

    def _included_anyway(self, user: Node | None, dependency: str) -> Node | None:
        """A library of the platform that the project asks for by name."""
        if user or not self._system.may_bundle_own_libraries or self._reach < Reach.BUNDLE:
            return None
        found = self._on_this_machine(None, dependency)
        return found if isinstance(found, Node) else None

    def _is_never_sought(self, user: Node | None, dependency: str) -> bool:
        if matches_any(self._system.file_name(dependency), DRIVERS):
            return True
        if self._system.is_redistributable(dependency) and self._reach < Reach.BUNDLE:
            return True
        if user is None or dependency not in user.binary.weak:
            return False
        return self._system.is_never_loaded(dependency, user.name)

    def _is_left_to_the_user(self, dependency: str) -> bool:
        name = self._system.file_name(dependency)
        # The platform tag is a promise about the C library, so no pattern can take that out of it.
        if self._system.is_c_library(dependency):
            return False
        if matches_any(name, self._search.excluded) or self._is_in_excluded_folder(dependency):
            return True
        return matches_any(name, self._search.libraries.system) and not self._tree.named(dependency)

    def _is_in_excluded_folder(self, path: str) -> bool:
        return matches_any(path, [glob for glob in self._search.excluded if "/" in glob])

    def _interpreter(self, user: Node | None, name: str) -> Outside:
        """A library takes Python's symbols from the process. A program needs the file."""
        if user and not user.binary.is_program and self._reach > Reach.SET:
            return Outside(name, Supplier.INTERPRETER)
        return Outside(name, Supplier.SYSTEM)

    def _in_set(self, user: Node | None, dependency: str) -> Node | None:
        name = self._system.file_name(dependency)
        if bundled := self._bundled_already(user, dependency):
            return bundled
        candidates = self._tree.named(dependency)
        if not candidates:
            return None
        usable = [node for node in candidates if can_use(self._wheel, node.wheel)]
        if not usable:
            return candidates[0]
        here = user.tree_path if user else ""

        def closeness(node: Node) -> tuple[bool, bool, int]:
            shared = posixpath.commonprefix([node.tree_path, here])
            return self._graph.is_for_this_processor(node), node.name == name, len(shared)

        return max(usable, key=closeness)

    def _bundled_already(self, user: Node | None, dependency: str) -> Node | None:
        fold = self._system.fold
        name = fold(self._system.file_name(dependency))
        namesakes = [
            node
            for node in self._graph.nodes
            if node.bundled_from and fold(node.name) == name and can_use(self._wheel, node.wheel)
        ]
        if not namesakes:
            return None
        found = user and self._search.machine.locate(user, dependency)
        if not user or not found:
            return namesakes[0]
        for node in namesakes:
            if found.file == node.bundled_from or same_bytes(found.content, node.entry.content):
                return node
        if not self._system.loads_one_of_each_name:
            return None
        self._graph.conflicts.append(NameConflict(user, found.file, namesakes[0]))
        return namesakes[0]

    def _on_users_system(self, user: Node | None, dependency: str) -> Outside:
        """An install build is for this machine, so it may be given a run path to where the library is here."""
        name = self._system.file_name(dependency)
        found = None
        if self._reach is Reach.MACHINE and not matches_any(name, DRIVERS):
            found = self._search.machine.locate(user, dependency)
        return self._outside(name, Supplier.SYSTEM, found)

    def _on_this_machine(self, user: Node | None, dependency: str) -> Location:
        name = self._system.file_name(dependency)
        found = None
        if self._reach >= Reach.MACHINE:
            found = self._search.machine.locate(user, dependency)
        if found is None:
            return self._not_found(user, dependency)
        if self._is_in_excluded_folder(found.file.as_posix()):
            return Outside(name, Supplier.SYSTEM)
        if self._system.is_system_file(found.file):
            return Outside(name, Supplier.SYSTEM, found.file, unbundled=Unbundled.IN_SYSTEM_FOLDER)
        if provided := self._providers.by_file(found.file):
            return provided
        if self._reach is Reach.MACHINE:
            return self._outside(name, Supplier.THIS_MACHINE, found)
        # Planning the repairs gives it its place in the wheel.
        entry = Entry(name, found.content, f"bundling {found.file}", executable=True, native=True)
        node = Node(self._wheel, entry, found.binary, bundled_from=found.file, loaded_by=user)
        self._graph.nodes.append(node)
        return node

    def _not_found(self, user: Node | None, dependency: str) -> Outside:
        name = self._system.file_name(dependency)
        if user and self._system.is_redistributable(dependency):
            return Outside(name, Supplier.SYSTEM, unbundled=Unbundled.REDISTRIBUTABLE)
        if user and dependency in user.binary.weak:
            return Outside(name, Supplier.SYSTEM, unbundled=Unbundled.OPTIONAL)
        if self._search.ignore_missing:
            return Outside(name, Supplier.SYSTEM, unbundled=Unbundled.IGNORED)
        return Outside(name, Supplier.NOBODY)

    def _outside(self, name: str, supplier: Supplier, found: FoundLibrary | None) -> Outside:
        if found is None:
            return Outside(name, supplier)
        if str(found.file.parent) in self._search.machine.default_dirs:
            return Outside(name, supplier, found.file)
        return Outside(name, supplier, found.file, found.file.parent)
