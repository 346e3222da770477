"""Decides how one binary must change: its run path, its soname, and the names of its dependencies."""

from __future__ import annotations

import posixpath
from pathlib import Path

from wheelset.archive.reader import Zipped
from wheelset.host.errors import WheelsetError
from wheelset.host.rpath_padding import RPATH_PADDING
from wheelset.link.editing import has_symbols
from wheelset.link.graph import Location, Node, Outside, Provided, Supplier, is_supplied_by, tree_path
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.options import LinkOptions, Strip
from wheelset.link.search import Reach
from wheelset.link.systems import Change
from wheelset.link.tree import Tree
from wheelset.target.python import is_temporary
from wheelset.wheel.manifest import scheme_of

# Three folders above site-packages lies the environment's root. Beyond it, only this machine is known.
_BEYOND_THE_ENVIRONMENT = "../../../.."


class ChangePlanner:
    """For a graph in which every binary has its final path."""

    def __init__(self, graph: LibraryGraph, options: LinkOptions) -> None:
        self._graph = graph
        self._options = options
        self._system = graph.system
        self._only_the_set = graph.search.reach is Reach.SET
        self._unreached = Tree(graph.nodes, graph.system).unreached()
        self._matched_by_install_name = {
            location
            for node in graph.nodes
            for location in node.dependencies.values()
            if self._is_matched_by_install_name(node, location)
        }
        self.across_schemes: list[tuple[Node, str]] = []

    def plan(self, node: Node) -> Change:
        binary = node.binary
        change = Change(clear_stack=binary.executable_stack and self._graph.search.libraries.clear_execstack)
        soname = self._new_soname(node)
        if soname != binary.soname:
            change.soname = soname
        folders: list[str] = []
        for dependency, location in node.dependencies.items():
            if self._stays(node, dependency, location):
                continue
            if is_supplied_by(location, Supplier.INTERPRETER):
                # Linking to libpython would load a second interpreter into one that is linked statically.
                change.dropped.append(dependency)
                continue
            spelling = self._spelling(node, dependency, location)
            if self._system.fold(spelling) != self._system.fold(dependency):
                change.renamed[dependency] = spelling
            if self._system.uses_run_path(spelling):
                folders += _folders_of(location)
        if self._system.origin:
            change.run_path = self._new_run_path(node, folders, is_edited_anyway=bool(change))
        return change

    def _is_matched_by_install_name(self, user: Node, location: Location) -> bool:
        """Two wheels may be installed apart. The loader then opens the library first, and dyld compares names."""
        is_in_another_wheel = isinstance(location, Node) and location.wheel is not user.wheel
        return is_in_another_wheel and self._system.format == "macho"

    def _new_soname(self, node: Node) -> str | None:
        if node in self._matched_by_install_name and node.binary.soname:
            return self._system.need_for(node.name)
        return self._system.new_soname(
            node.binary, node.name, bundled=bool(node.bundled_from), finished=self._is_copied_raw(node)
        )

    def _spelling(self, node: Node, dependency: str, location: Location) -> str:
        """The name by which the binary is to ask for a library."""
        if isinstance(location, Provided) and not node.binary.is_program:
            library = self._graph.search.machine.read(location.file)
            if library is None and "/" in dependency and location.name in self._graph.search.known:
                # An earlier link has seen the library, and chose this name.
                return dependency
            return self._system.need_when_preloaded(dependency, location.name, library)
        # A library outside keeps its name, unless dyld would look for that in the working directory.
        if isinstance(location, Outside) and not (location.folder and dependency == location.name):
            return dependency
        return self._system.need_for(location.name)

    def _stays(self, node: Node, dependency: str, location: Location) -> bool:
        """Whether a dependency needs neither a new name nor a run path."""
        if not isinstance(location, Node):
            return self._only_the_set
        has_install_name = dependency == self._system.need_for(location.name)
        if self._is_matched_by_install_name(node, location) and not has_install_name:
            return False
        if self._only_the_set and not (location.entry.moved_from or node.entry.moved_from):
            return True
        if (node, dependency) in self._unreached:
            return False
        return self._system.is_relative(dependency) or self._is_best_left_alone(node)

    def _is_copied_raw(self, node: Node) -> bool:
        """Whether it is a member of a finished wheel that need not be compressed again unless it is edited."""
        is_stripped_now = self._options.strip is not Strip.NOTHING and has_symbols(node.binary)
        return isinstance(node.entry.content, Zipped) and not is_stripped_now

    def _is_best_left_alone(self, node: Node) -> bool:
        if self._is_copied_raw(node):
            return True
        # A prebuilt library in an install build is meant for this machine as it is.
        is_prebuilt = self._system.format == "elf" and RPATH_PADDING not in node.binary.run_path
        return is_prebuilt and not self._options.release

    def _new_run_path(self, node: Node, folders: list[str], *, is_edited_anyway: bool) -> list[str] | None:
        """None if the present one serves."""
        entries = [entry for entry in node.binary.run_path if self._keeps(node, entry)]
        for folder in [*folders, *self._dlopen_folders(node)]:
            if any(self._system.expand(entry, node.folder) == folder for entry in entries):
                continue
            if added := self._entry_for(node, folder):
                entries.append(added)
        entries = list(dict.fromkeys(entries))
        if node.binary.defects or entries != list(dict.fromkeys(node.binary.run_path)):
            return entries
        # DT_RUNPATH yields to LD_LIBRARY_PATH, where an older copy of the wheel's library may be.
        should_be_rpath = folders and not node.binary.passes_run_path_on
        if should_be_rpath and (is_edited_anyway or not self._is_best_left_alone(node)):
            return entries
        return None

    def _entry_for(self, node: Node, folder: str) -> str | None:
        if ":" in folder or "$" in folder:
            raise WheelsetError(
                f'{node.path} needs a run path to {folder}, and a run path cannot hold ":" or "$"',
                "rename that folder",
            )
        if folder.startswith("/"):
            return folder
        if folder.partition("/")[0] != node.folder.partition("/")[0]:
            self.across_schemes.append((node, folder))
            return None
        relative = posixpath.relpath(f"/{folder}", f"/{node.folder}")
        return f"{self._system.origin}/{relative}".removesuffix("/.")

    def _keeps(self, node: Node, entry: str) -> bool:
        """Whether an entry of the present run path stays."""
        if self._only_the_set or self._system.is_platform_folder(entry):
            return True
        if self._system.is_relative(entry):
            if node.bundled_from:
                return False
            folder = posixpath.normpath(posixpath.join(posixpath.dirname(node.path), entry.partition("/")[2]))
            return not (self._options.release and folder.startswith(_BEYOND_THE_ENVIRONMENT))
        if self._options.keep_run_paths and entry.startswith("/"):
            return True
        if self._options.release or not entry.startswith("/") or entry == RPATH_PADDING:
            return False
        in_build_dir = any(Path(entry).is_relative_to(folder) for folder in self._options.temporary_dirs)
        return not in_build_dir and not is_temporary(entry)

    def _dlopen_folders(self, node: Node) -> list[str]:
        """The folders in which a binary may open libraries by name."""
        if "dlopen" not in node.binary.imports or scheme_of(node.path) or self._is_copied_raw(node):
            return []
        folders = []
        if node.wheel is self._graph.wheel_set.main:
            opened = self._graph.opened.values()
            folders += [location.folder for location in opened if isinstance(location, Node)]
            for location in opened:
                if isinstance(location, Provided):
                    folders += _folders_of(location)
        if self._options.release and not node.bundled_from and self._has_plug_ins_beside(node):
            folders.append(node.folder)
        return folders

    def _has_plug_ins_beside(self, node: Node) -> bool:
        others = [other for other in self._graph.nodes_of(node.wheel) if other is not node]
        return any(other.folder == node.folder and not other.is_entry_point for other in others)


def _folders_of(location: Location) -> list[str]:
    """Where a run path must lead for the dynamic loader to find this."""
    if isinstance(location, Node):
        return [location.folder]
    if isinstance(location, Provided):
        return [posixpath.dirname(tree_path(path)) for path in location.paths]
    return [location.folder.as_posix()] if location.folder else []
