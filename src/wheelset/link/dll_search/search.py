"""Follows Windows' search for the DLLs that a set holds.

Windows first takes a loaded DLL of the name. For a module, Python then has it look in the module's folder and in those
given to os.add_dll_directory, and not on PATH. For a program it looks in the program's folder and on PATH.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from wheelset.link.dll_search.evidence import Action, Effect, Evidence, place_of
from wheelset.link.dll_search.paths import as_pattern
from wheelset.link.graph import Node
from wheelset.link.systems import System
from wheelset.wheel.wheel_set import WheelSet

Link = tuple[Node, str]
"""A binary, and one of its dependencies."""

# The bits of /DEPENDENTLOADFLAG.
_OWN_FOLDER = 0x100
_PROGRAM_FOLDER = 0x200 | 0x1000
_ADDED_FOLDERS = 0x400 | 0x1000
_NATIVE_ADDERS = {"AddDllDirectory", "SetDllDirectoryA", "SetDllDirectoryW"}
_NATIVE_OPENERS = {"LoadLibraryA", "LoadLibraryW", "LoadLibraryExA", "LoadLibraryExW"}
_ABI_THAT_SEARCHES_PATH = re.compile(r"cp(2\d|3[0-7])d?m")


@dataclass
class _Process:
    """What has been done before a binary is opened."""

    added: set[str] = field(default_factory=set)
    on_path: set[str] = field(default_factory=set)
    loaded: set[str] = field(default_factory=set)


class DllSearch:
    def __init__(self, nodes: list[Node], wheel_set: WheelSet, system: System) -> None:
        self._nodes = [node for node in nodes if node.binary.has_code_for(system.platform.archs)]
        self._wheel_set = wheel_set
        self._places = {node: place_of(node.path).lower() for node in self._nodes}
        self._folders = {node: posixpath.dirname(place) for node, place in self._places.items()}
        self._by_name: dict[str, list[Node]] = {}
        for node in self._nodes:
            self._by_name.setdefault(node.name.lower(), []).append(node)
        # Hundreds of modules may ask the same about hundreds of DLLs.
        self._name_of = cache(lambda dependency: system.file_name(dependency).lower())
        self._matching = cache(self._find_matching)
        self._after = cache(self._find_process)
        self._possible = cache(lambda root: self._after(self._evidence.possible(root)))
        self._loaded_by = cache(self._find_loaded_by)

        self.unproven: set[Link] = set()
        """The DLLs that nothing is known to lead to."""
        self.unreached: set[Link] = set()
        """Those of them that nothing can lead to."""
        visited: set[Node] = set()
        linked = {location for node in self._nodes for location in node.dependencies.values()}
        # A library that others link to is opened by itself only if none of them has loaded it.
        for root in sorted(self._nodes, key=lambda node: node in linked and not node.is_entry_point):
            if root.is_entry_point or root not in visited:
                visited |= self._examine(root)

    @cached_property
    def _evidence(self) -> Evidence:
        """Most wheels keep their DLLs beside the modules, and none of their code need be read."""
        return Evidence(self._wheel_set)

    def _examine(self, root: Node) -> set[Node]:
        """Returns the binaries that may load with it."""
        loaded, missed = self._open(root, _Process())
        if missed:
            loaded, missed = self._open(root, self._after(self._evidence.certain(root)))
        self.unproven |= missed
        if missed:
            loaded, missed = self._open(root, self._at_best(root))
        # A binary may have a hook of its own that finds a delay-loaded DLL.
        self.unreached |= {(user, name) for user, name in missed if name not in user.binary.weak}
        return loaded

    def _open(self, root: Node, process: _Process) -> tuple[set[Node], set[Link]]:
        loaded = {root.name.lower(): root}
        # A program is a process of its own.
        preloaded = set() if root.binary.is_program else process.loaded
        missed = set()
        queue = [root]
        for user in queue:
            for dependency, location in user.dependencies.items():
                name = self._name_of(dependency)
                if not isinstance(location, Node) or name in loaded:
                    continue
                folders = self._searched(root, user, dependency, process)
                for node in self._by_name.get(name, ()):
                    if name in preloaded or self._folders[node] in folders:
                        loaded[name] = node
                        queue.append(node)
                        break
                else:
                    missed.add((user, dependency))
        return set(queue), missed

    def _searched(self, root: Node, user: Node, dependency: str, process: _Process) -> set[str]:
        own = {self._folders[root]}
        flags = user.binary.search_flags
        if root.binary.is_program:
            if flags:
                return own if flags & (_OWN_FOLDER | _PROGRAM_FOLDER) else set()
            return own | process.on_path
        if dependency in user.binary.weak and dependency not in user.binary.forwards_to:
            # It is loaded later, by a plain LoadLibrary, which searches as for python.exe itself.
            return process.on_path
        if flags:
            added = process.added if flags & _ADDED_FOLDERS else set()
            return added | {self._folders[user]} if flags & _OWN_FOLDER else added
        if root.module and not _ABI_THAT_SEARCHES_PATH.match(root.wheel.id.tag.abi):
            return own | process.added
        return own | process.added | process.on_path

    def _find_process(self, effects: frozenset[Effect]) -> _Process:
        process = _Process()
        preloaded: set[Node] = set()
        for effect in effects:
            nodes = self._matching(effect)
            if effect.action is Action.LOADS:
                preloaded.update(nodes)
            elif effect.action is Action.ADDS_FOLDER:
                process.added.update(self._folders[node] for node in nodes)
            else:
                process.on_path.update(self._folders[node] for node in nodes)
        for node in preloaded:
            process.loaded |= _names(self._open(node, _Process(process.added))[0])
        return process

    def _find_matching(self, effect: Effect) -> list[Node]:
        """The binaries that it loads, or that lie in the folders that it names."""
        pattern = as_pattern(effect.path)
        if effect.action is not Action.LOADS:
            return [node for node, folder in self._folders.items() if pattern.fullmatch(folder)]
        return [
            node
            for node, place in self._places.items()
            if pattern.fullmatch(place) or pattern.fullmatch(place.removesuffix(".dll"))
        ]

    def _at_best(self, root: Node) -> _Process:
        """With all that the package's code may have done, and all that its other modules may have loaded."""
        before = self._possible(root)
        process = _Process(set(before.added), set(before.on_path), set(before.loaded))
        if root.binary.is_program:
            # The package knows these folders, and may hand them to a program that it starts.
            process.on_path |= process.added
            return process
        for other in self._nodes:
            if other is root or not self._may_come_first(other, root):
                continue
            loaded = self._loaded_by(other)
            process.loaded |= _names(loaded)
            if any(node.binary.imports & _NATIVE_ADDERS for node in loaded):
                process.added |= set(self._folders.values())
        if not root.module:
            process.loaded |= self._loaded_with_hosts
        return process

    def _find_loaded_by(self, root: Node) -> set[Node]:
        """Nothing, if it cannot load by itself."""
        loaded, missed = self._open(root, self._possible(root))
        return loaded if all(name in user.binary.weak for user, name in missed) else set()

    def _may_come_first(self, other: Node, root: Node) -> bool:
        if root.module:
            return bool(other.module) and self._evidence.is_imported(other)
        return other.is_entry_point

    @cached_property
    def _loaded_with_hosts(self) -> set[str]:
        """A plug-in is opened by a library, which is loaded by then, and all that it needs."""
        hosts = [node for node in self._nodes if not _NATIVE_OPENERS.isdisjoint(node.binary.imports)]
        return _names(node for host in hosts for node in self._open(host, _Process())[0])


def _names(nodes: Iterable[Node]) -> set[str]:
    return {node.name.lower() for node in nodes}
