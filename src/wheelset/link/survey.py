"""Where the libraries of a finished wheel would come from. Unlike linking, this changes nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property

from wheelset.host.errors import Problems
from wheelset.link import graph, tags
from wheelset.link.graph import Node, Outside, Provided, Tree, read_nodes
from wheelset.link.loader_plan import libraries_of_loaders
from wheelset.link.rules import DRIVERS, MPI, named
from wheelset.link.systems import system_for
from wheelset.target import Platform, Target
from wheelset.wheel import build_record as record
from wheelset.wheel.names import requirement_name
from wheelset.wheel.wheel import Wheel

_SYSTEMS = {"elf": "linux", "macho": "macos", "pe": "windows"}
# For requirements that are not installed here: libraries whose names do not resemble their distribution's.
_FAMILIES = (
    (r"(lib)?(torch|c10|shm|caffe2|gomp|iomp|omp\.|cu|nv|nccl|amdhip|hip|roc|rccl|MIOpen)", r"torch$"),
    (r"(lib)?(cu|nv|npp|nccl)", r"nvidia-|cuda-|tensorrt"),
    (r"(lib)?(amd|hip|roc|rccl|MIOpen)", r"rocm"),
    (r"(lib)?(mkl|iomp|tbb|sycl|svml|imf|intlc)", r"mkl|intel-|tbb|dpcpp"),
)


class Survey:
    def __init__(
        self,
        wheel: Wheel,
        related: list[Wheel],
        threads: int,
        target: Target | None = None,
        excluded: Sequence[str] = (),
    ) -> None:
        """`related` are the other wheels of its set that are at hand."""
        self.wheel, self._target, self.problems = wheel, target, Problems()
        built = record.parse(wheel.text(record.FILE), wheel.id.filename) or {}
        self._excluded, self._known = (
            [*excluded, *built.get("system", [])],
            libraries_of_loaders(wheel) | built.get("provided", {}),
        )
        found = read_nodes([wheel], [], threads, self.problems)
        self.platform = _platform(wheel, found)
        self.system = system_for(self.platform)
        self.nodes = [node for node in found if node.binary.format == self.system.format]
        self.foreign = [node for node in found if node not in self.nodes]
        self._tree = Tree(
            self.nodes + read_nodes(related, [], threads, Problems(), verify=False), self.system
        )
        for node in self.nodes:
            if set(node.binary.archs) & set(self.platform.archs):
                node.homes = {need: self._home(node, need) for need in node.binary.needed}

    @cached_property
    def unreached(self) -> set[tuple[Node, str]]:
        """Needs that the wheel holds and that neither a run path nor a loader of ours leads to."""
        if not self.system.origin and self._adds_dll_folders():
            return set()
        return {
            (node, need)
            for node, need in self._tree.unreached()
            if self.system.file_name(need) not in self._known
        }

    def _adds_dll_folders(self) -> bool:
        inits = (
            entry
            for entry in self.wheel.manifest
            if entry.path.endswith(".py") and entry.path.count("/") <= 2
        )
        return any(
            re.search(rb"add_dll_directory|LoadLibrary|WinDLL|CDLL", entry.content.read()) for entry in inits
        )

    @cached_property
    def essential(self) -> set[Node]:
        """Modules, programs and all that they load."""
        roots = [node for node in self.nodes if node.module or node.binary.is_program]
        return {*roots, *(home for node in roots for home in node.closure() if isinstance(home, Node))}

    def missing(self) -> list[tuple[Node, str]]:
        unmet = (graph.MISSING, graph.UNBUNDLED)
        return [
            (node, need)
            for node in self.nodes
            for need, home in node.homes.items()
            if isinstance(home, Outside) and home.reason in unmet
        ]

    def best_tag(self) -> tuple[str | None, str | None]:
        """The most portable tag that fits, and what keeps it from being older."""
        if not self.nodes:
            return None, None
        if self.platform.os == "linux" and (
            missing := [pair for pair in self.missing() if pair[0] in self.essential]
        ):
            return self.platform.tag, f"{missing[0][0].entry.path} needs {missing[0][1]}"
        best = self.system.best_tag(
            tags.uses_of([node for node in self.nodes if set(node.binary.archs) & set(self.platform.archs)])
        )
        return best.tag, best.reason

    def _home(self, node: Node, need: str) -> Node | Provided | Outside:
        name = self.system.file_name(need)
        if direct := self._tree.find(need, [node]):
            return direct
        if self.system.is_interpreter(need):
            return Outside(
                name, graph.DROPPED if node.module and self.system.format == "elf" else graph.LISTED
            )
        candidates = self._tree.named(need)
        if self.system.provides(need, None) and (not candidates or (node, need) in self.unreached):
            return Outside(need, graph.PLATFORM)
        if candidates:
            return candidates[0]
        if name in self._known:
            return Provided(name, self._known[name][0], (self._known[name][1],), self._known[name][0])
        if named(name, [*DRIVERS, *MPI, *self._excluded]) or need in node.binary.weak:
            return Outside(name, graph.LISTED)
        if supplier := self._supplier(node, name):
            return Provided(name, supplier, (), supplier)
        return Outside(name, graph.UNBUNDLED if self._is_on_this_machine(node, need) else graph.MISSING)

    def _supplier(self, node: Node, name: str) -> str | None:
        lines = self.wheel.metadata.all("Requires-Dist")
        for distribution in self._target.installed.closure(lines) if self._target else ():
            if name in distribution.libraries:
                return distribution.name
        stem = re.sub(r"^lib|[-_.].*", "", name.lower())
        # A run path that leads to another top folder of site-packages says where the library is expected.
        folders = (self.system.expand(entry, node.folder) or "" for entry in node.binary.run_path)
        tops = {folder.split("/")[1].lower() for folder in folders if folder.startswith(f"{graph.SITE}/")} - {
            node.location.split("/")[1].lower()
        }
        for requirement in map(requirement_name, lines):
            words = {requirement.replace("-", "_"), *requirement.removeprefix("lib").split("-")}
            in_family = any(
                re.match(libraries, name) and re.match(owners, requirement) for libraries, owners in _FAMILIES
            )
            if in_family or words & {stem, *tops}:
                return requirement
        return None

    def _is_on_this_machine(self, node: Node, need: str) -> bool:
        """Only a wheel that claims no portability may count on that."""
        if not self._target or not self.wheel.id.tag.platform.startswith("linux_"):
            return False
        places = [
            *self.system.candidates(need, [(node.binary, node.folder)]),
            *(os.path.join(folder, need) for folder in self.system.default_dirs(self._target)),
        ]
        return any(os.path.isabs(place) and os.path.isfile(place) for place in places)


def _platform(wheel: Wheel, nodes: list[Node]) -> Platform:
    stated = next(filter(None, map(Platform.from_tag, wheel.id.tag.platform.split("."))), None)
    libc = next((node.binary.libc for node in nodes if node.binary.libc), None)
    if stated and (not nodes or any(_SYSTEMS[node.binary.format] == stated.os for node in nodes)):
        return (
            stated._replace(libc=libc)
            if libc and stated.os == "linux" and stated.version == (0, 0)
            else stated
        )
    first = max(nodes, key=lambda node: bool(node.module), default=None)
    return (
        Platform(_SYSTEMS[first.binary.format], first.binary.archs[0], libc or "glibc")
        if first
        else Platform("linux", "x86_64")
    )
