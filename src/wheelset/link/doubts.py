"""Why a symbol that no linked library defines may be defined all the same when its binary is loaded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property

from wheelset.binary.demangle import family_of
from wheelset.link.graph import Node
from wheelset.link.known_libraries import is_system_symbol, may_load_globally
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.scopes import Library, Owner, Scopes
from wheelset.target.installed import Distribution
from wheelset.wheel.content import Content

# Python code that makes a library's symbols visible to all, or lets a module load without its functions.
_CHANGES_LOOKUP = re.compile(
    rb"RTLD_GLOBAL|RTLD_LAZY|setdlopenflags|(?:CDLL|dlopen)\(.*\bmode\s*=|CDLL\(.*,\s*\d"
)
# Libraries of the platform that a binary may have forgotten to link to.
_OFTEN_UNLINKED = ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1", "libatomic.so.1", "libmvec.so.1")
# A library that defines this many symbols of a namespace or a prefix is where the others belong too.
_FAMILY_SIZE = 10


class Doubt(Enum):
    """Each value completes "It may load all the same, since ..."."""

    HOSTED = "a library that defines it may have been loaded first"
    PLUG_IN = "nothing links to this library, and a plug-in takes symbols from its host"
    LAZY = "a program looks for a library's functions only when they are called"
    PRELOAD = "the package may load another library first, with RTLD_GLOBAL"
    REQUIREMENT = "a requirement that is not installed here may define it"
    OTHER_VERSION = "users may have another version of a library than this machine has"


class Doubts:
    """The evidence is gathered on first use, which for a sound wheel is never."""

    def __init__(self, graph: LibraryGraph, scopes: Scopes) -> None:
        self._graph = graph
        self._scopes = scopes
        self._providers = graph.providers[graph.wheel_set.main]
        self._families: dict[Library, dict[str, int]] = {}

    def about(
        self, name: str, user: Node, root: Node, searched: tuple[Library, ...]
    ) -> tuple[frozenset[Doubt], Library | None]:
        """The doubts, and a library outside `searched` that defines the symbol."""
        doubts = set()
        if any(self._may_differ(library, name) for library in searched):
            doubts.add(Doubt.OTHER_VERSION)
        if user.binary.format != "elf":
            if user not in self._graph.essential and not searched[0].distribution:
                doubts.add(Doubt.PLUG_IN)
            return frozenset(doubts), None
        defined_in = self._definer(name, searched)
        if root.binary.is_program:
            if user is not root:
                doubts.add(Doubt.LAZY)
        elif defined_in and (not root.module or self._is_loaded_globally(defined_in, root)):
            doubts.add(Doubt.HOSTED)
        elif not root.module:
            # torch's operator libraries are plug-ins too, but of a host that they link to.
            owner = self._owner_of(name, user, searched)
            if not (owner and owner.distribution):
                doubts.add(Doubt.PLUG_IN)
        else:
            doubts.update(self._outside_suppliers(name, user, root, searched))
        return frozenset(doubts), defined_in

    def _may_differ(self, library: Library, name: str) -> bool:
        if library.binary is None or self._graph.search.runs_here:
            return False
        if library.distribution:
            return not self._providers.is_the_only_version(library.distribution)
        # Python's private functions come and go between its bug-fix releases.
        return library.owner is Owner.SYSTEM or (library.owner is Owner.PYTHON and name.startswith("_Py"))

    def _definer(self, name: str, searched: tuple[Library, ...]) -> Library | None:
        for library in self._other_libraries:
            if library.binary and name in library.binary.exports.names and library not in searched:
                return library
        return None

    @cached_property
    def _other_libraries(self) -> list[Library]:
        libraries = [self._scopes.of_platform(name) for name in _OFTEN_UNLINKED]
        libraries += [self._scopes.of_node(node) for node in self._graph.nodes]
        for distribution in self._possible_hosts:
            libraries += [
                self._scopes.of_distribution(distribution, path) for path in distribution.libraries.values()
            ]
        return libraries

    def _is_loaded_globally(self, library: Library, root: Node) -> bool:
        """Whether anything may have made this library's symbols visible before `root` is imported."""
        if self._set_changes_lookup(root):
            return True
        if library.owner is Owner.SET:
            return False
        return self._requirement_changes_lookup

    def _outside_suppliers(
        self, name: str, user: Node, root: Node, searched: tuple[Library, ...]
    ) -> Iterator[Doubt]:
        """Doubts about libraries that nobody here has seen. They fall away if the symbol has an owner."""
        owner = self._owner_of(name, user, searched)
        if owner is None:
            is_preloaded_by_requirement = is_system_symbol(name) and self._requirement_changes_lookup
            if is_preloaded_by_requirement or self._set_changes_lookup(root):
                yield Doubt.PRELOAD
        # A C++ library also defines the inline functions of every header that it includes, so it may only seem to.
        is_owned = owner and (owner.owner is not Owner.SET or not name.startswith("_Z"))
        is_asked_about = any(library.distribution in self._graph.search.against for library in searched)
        if not is_owned and not is_asked_about and self._has_unseen_requirement:
            yield Doubt.REQUIREMENT

    def _owner_of(self, name: str, user: Node, searched: tuple[Library, ...]) -> Library | None:
        """The linked library that the symbol's version names, or that defines many of its kind."""
        if binding := user.binary.bindings.get(name):
            return self._scopes.dependency(self._scopes.of_node(user), binding.library)
        family = family_of(name)
        for library in searched:
            is_candidate = library.owner is not Owner.PLATFORM and library.node is not user
            if family and is_candidate and self._families_of(library).get(family, 0) >= _FAMILY_SIZE:
                return library
        return None

    def _families_of(self, library: Library) -> dict[str, int]:
        if library not in self._families:
            counts: dict[str, int] = {}
            for name in library.binary.exports.names if library.binary else ():
                if family := family_of(name):
                    counts[family] = counts.get(family, 0) + 1
            self._families[library] = counts
        return self._families[library]

    def _set_changes_lookup(self, root: Node) -> bool:
        # Another module may be imported first, and open a library from its own code.
        others = [node for node in self._graph.nodes if node.module and node is not root]
        return self._python_code_changes_lookup or any("dlopen" in node.binary.imports for node in others)

    @cached_property
    def _python_code_changes_lookup(self) -> bool:
        for wheel in self._graph.wheel_set.wheels:
            for entry in wheel.manifest:
                if _is_python_code(entry.path) and _changes_lookup(entry.content):
                    return True
        return False

    @cached_property
    def _requirement_changes_lookup(self) -> bool:
        for distribution in self._possible_hosts:
            for path in distribution.files:
                if _is_python_code(path) and _changes_lookup(distribution.content(path)):
                    return True
        return False

    @cached_property
    def _possible_hosts(self) -> list[Distribution]:
        return [found for found in self._providers.required if may_load_globally(found.name)]

    @cached_property
    def _has_unseen_requirement(self) -> bool:
        return not self._graph.search.runs_here and any(map(may_load_globally, self._providers.unseen()))


def _is_python_code(path: str) -> bool:
    return path.endswith((".py", ".pth"))


def _changes_lookup(content: Content | None) -> bool:
    if content is None:
        return False
    text = content.read()
    if b"\nPLAN = {'wheelset'" in text:
        # A loader can always do so, and its data says whether it does.
        return b"'global': True" in text
    return _CHANGES_LOOKUP.search(text) is not None
