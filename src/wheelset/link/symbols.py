"""Resolves every symbol that a set's binaries import, as the dynamic loader would. It changes nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from wheelset.binary import Binary
from wheelset.binary.demangle import demangle
from wheelset.link.doubts import Doubt, Doubts
from wheelset.link.graph import Node
from wheelset.link.known_libraries import may_define
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.scopes import Library, Owner, Scopes

# The platform tag answers for these: a tag allows a version only if every such system has all of its symbols.
_POLICY_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC|LIBATOMIC)_")


class Undefined(NamedTuple):
    """A symbol that nothing defines when `root` is opened."""

    user: Node
    """The binary that imports it."""
    root: Node
    """The module, program or library that is opened, and that loads the user."""
    name: str
    version: str | None
    doubts: frozenset[Doubt]
    """Why it may be defined after all. Without any, it is certain."""
    searched: tuple[Library, ...]
    defined_in: Library | None = None
    """A library that defines it, and that `root` does not load."""


def undefined_symbols(graph: LibraryGraph) -> list[Undefined]:
    """Weak symbols are optional. One that a library may define which is not at hand is not reported."""
    resolver = _Resolver(graph)
    found = resolver.in_flat_namespace() if graph.system.format == "elf" else resolver.in_named_libraries()
    return _without_allowed(found)


class _Resolver:
    def __init__(self, graph: LibraryGraph) -> None:
        self._graph = graph
        self._scopes = Scopes(graph)
        self._doubts = Doubts(graph, self._scopes)
        self._open: dict[tuple[Node, bool], set[str]] = {}
        # A library is asked about once for each binary that loads it.
        self._in_absent_versions = cache(self._find_in_absent_versions)

    def in_flat_namespace(self) -> list[Undefined]:
        """In ELF, any library that is loaded with a binary can define its symbols."""
        found: list[Undefined] = []
        for root in _roots(self._graph):
            for user in [root, *root.closure()]:
                if isinstance(user, Node) and (names := self._unresolved(user, root)):
                    found += self._describe(user, root, names, tuple(self._scopes.of_root(root)))
        return found

    def in_named_libraries(self) -> list[Undefined]:
        """In PE and Mach-O, an import names the one library that must define it."""
        found: list[Undefined] = []
        for user in self._graph.nodes:
            if user.wheel in self._graph.wheel_set.read_only and user not in self._graph.essential:
                continue
            by_library: dict[str, set[str]] = {}
            for name, binding in user.binary.bindings.items():
                if name not in user.binary.weak_imports and binding.library not in user.binary.weak:
                    by_library.setdefault(binding.library, set()).add(name)
            for dependency, names in by_library.items():
                library = self._scopes.dependency(self._scopes.of_node(user), dependency)
                searched = tuple(self._with_reexported(library, set()))
                found += self._describe(user, user, _not_defined(names, user.binary, searched), searched)
        return found

    def _with_reexported(self, library: Library, seen: set[Library]) -> Iterator[Library]:
        if library in seen:
            return
        seen.add(library)
        yield library
        for name in library.binary.exports.reexported if library.binary else ():
            yield from self._with_reexported(self._scopes.dependency(library, name), seen)

    def _unresolved(self, user: Node, root: Node) -> set[str]:
        """Most of a library's symbols are defined by what it loads itself, which holds for every root."""
        key = (user, root.binary.is_program)
        if key not in self._open:
            own_scope = self._scopes.loaded_by(self._scopes.of_node(user))
            names = self._to_resolve(user)
            # Python's symbols are left for the root's scope, so that they cause no library to be read.
            of_python = {name for name in names if name.startswith(("Py", "_Py"))}
            self._open[key] = of_python | _not_defined(names - of_python, user.binary, own_scope)
        names = _not_defined(self._open[key], user.binary, self._scopes.of_root(root))
        return names | self._in_absent_versions(user)

    def _to_resolve(self, user: Node) -> set[str]:
        binary = user.binary
        vouched_for = {key for key in binary.versions if self._is_vouched_for(user, *key)}
        of_platform = {name for name, binding in binary.bindings.items() if binding in vouched_for}
        return set(binary.imports - binary.weak_imports - of_platform)

    def _is_vouched_for(self, user: Node, dependency: str, version: str) -> bool:
        """Whether the platform tag, and not this machine's library, decides that a symbol version exists."""
        if self._graph.search.runs_here or dependency not in user.dependencies:
            return False
        if not self._graph.comes_from_platform(user, dependency):
            return False
        if _POLICY_VERSION.match(version):
            return True
        library = self._scopes.of_platform(dependency)
        if library.binary is None:
            return True
        # This machine's library may be older than the tag asks for.
        family = version.partition("_")[0]
        versions = library.binary.exports.versions
        return version not in versions and any(known.partition("_")[0] == family for known in versions)

    def _find_in_absent_versions(self, user: Node) -> set[str]:
        """The loader refuses a library that has versions and lacks a required one, whoever defines the symbols."""
        absent = set()
        for dependency, version in user.binary.versions:
            if self._is_vouched_for(user, dependency, version):
                continue
            binary = self._scopes.dependency(self._scopes.of_node(user), dependency).binary
            if binary and binary.exports.versions and version not in binary.exports.versions:
                absent.add((dependency, version))
        if not absent:
            return set()
        names = {name for name, binding in user.binary.bindings.items() if binding in absent}
        return names - user.binary.weak_imports

    def _describe(
        self, user: Node, root: Node, names: set[str], searched: tuple[Library, ...]
    ) -> Iterator[Undefined]:
        for name in sorted(names):
            binding = user.binary.bindings.get(name)
            doubts, defined_in = self._doubts.about(name, user, root, searched)
            yield Undefined(user, root, name, binding and binding.version, doubts, searched, defined_in)


def _roots(graph: LibraryGraph) -> list[Node]:
    """What is opened directly: modules, programs, and the libraries that none of those loads."""
    nodes = [node for node in graph.writable_nodes if graph.is_for_this_processor(node)]
    linked = {location for node in graph.nodes for location in node.dependencies.values()}
    roots = [node for node in nodes if node.is_entry_point]
    covered = set(graph.essential)
    # Libraries that nothing links to come first. What is left after them are cycles, and those of read-only wheels.
    for node in sorted(nodes, key=lambda node: node in linked):
        if node not in covered:
            roots.append(node)
            covered.update(location for location in node.closure() if isinstance(location, Node))
    return roots


def _not_defined(names: set[str], user: Binary, scope: Iterable[Library]) -> set[str]:
    """The names that no library of the scope defines, or may define."""
    remaining = set(names)
    libraries = iter(scope)
    while remaining and (library := next(libraries, None)):
        remaining -= _defined_by(library, remaining, user)
    return remaining


def _defined_by(library: Library, names: set[str], user: Binary) -> set[str]:
    if library.binary is user and user.format == "elf":
        return set()
    if library.binary is None:
        return {name for name in names if user.format != "elf" or _may_define(library, name, user)}
    exports = library.binary.exports
    if user.format != "elf":
        return {name for name in names if exports.defines(name, None)}
    candidates = exports.among(names)
    if not exports.versions:
        return candidates
    defined = set()
    for name in candidates:
        binding = user.bindings.get(name)
        if exports.defines(name, binding and binding.version):
            defined.add(name)
    return defined


def _may_define(unread: Library, name: str, user: Binary) -> bool:
    if binding := user.bindings.get(name):
        # glibc moves symbols between its libraries, so only the kind of library need agree.
        is_named = binding.library.rpartition("/")[2] == unread.name
        return is_named or (unread.owner is not Owner.PYTHON and may_define(unread.name, name))
    return may_define(unread.name, name)


def _without_allowed(found: list[Undefined]) -> list[Undefined]:
    """`libraries.allow-undefined`, which each wheel's record holds, matches a name as it is or demangled."""
    globs = {glob for item in found for glob in _allowed_in(item)}
    if not globs:
        return found
    readable = demangle({item.name for item in found})

    def is_allowed(item: Undefined) -> bool:
        # A function's name is matched with its parameters and without them.
        spellings = (item.name, readable[item.name], readable[item.name].partition("(")[0])
        return any(
            spelling == glob or fnmatchcase(spelling, glob)
            for glob in _allowed_in(item)
            for spelling in spellings
        )

    return [item for item in found if not is_allowed(item)]


def _allowed_in(item: Undefined) -> list[str]:
    records = (item.user.wheel.record, item.root.wheel.record)
    return [glob for record in records if record for glob in record.allow_undefined]
