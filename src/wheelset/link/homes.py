"""Gives each needed library its one home."""

from __future__ import annotations

import os
import posixpath
from functools import cached_property
from pathlib import Path

from wheelset.binary import Binary, read_binary
from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.link import graph
from wheelset.link.graph import Node, Outside, Provided, Tree
from wheelset.link.providers import Providers
from wheelset.link.rules import DRIVERS, MPI, LinkRules, named
from wheelset.link.systems import System
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import Entry
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel

Home = Node | Provided | Outside


class Homes:
    """Finds homes for the binaries of one wheel. Those that it bundles join `nodes` and the manifest."""

    def __init__(
        self, wheel: Wheel, wheels: list[Wheel], nodes: list[Node], rules: LinkRules, system: System
    ) -> None:
        self.wheel, self._nodes, self._rules, self._system = wheel, nodes, rules, system
        self._tree = Tree(list(nodes), system)
        # A part is installed by the main wheel, so it can count on what that requires.
        requirements = [line for other in (wheel, wheels[-1]) for line in other.metadata.all("Requires-Dist")]
        self.providers = Providers(rules, requirements, wheels)
        self.opened: list[Home] = []
        """The homes of `libraries.dlopen`."""

    def find_all(self, problems: Problems, is_main: bool) -> None:
        done: set[Node] = set()
        for name in self._rules.libraries.dlopen if is_main else ():
            with problems.collect():
                self.opened.append(self._home(None, name))
        while waiting := [node for node in self._nodes if node.wheel is self.wheel and node not in done]:
            for node in waiting:
                done.add(node)
                for need in node.binary.needed:
                    with problems.collect():
                        node.homes[need] = self._home(node, need)

    def without_bundling(self, name: str) -> Home:
        """The home of a library to preload."""
        found = (
            self._in_set(None, name) or self.providers.by_rule(name) or self.providers.by_requirement(name)
        )
        return found or Outside(name, graph.LISTED)

    def _home(self, node: Node | None, need: str) -> Home:
        rules, name = self._rules, self._system.file_name(need)
        if node and (direct := self._tree.find(need, [node])):
            return self._visible(node, need, [direct])
        if named(name, rules.libraries.system) and not (rules.from_project and self._tree.named(need)):
            return self._outside(node, need, graph.LISTED)
        if self._system.is_interpreter(need):
            # An extension that links libpython would load a second interpreter into a static one.
            droppable = (
                node
                and not node.binary.is_program
                and self._system.format == "elf"
                and not rules.only_siblings
            )
            return Outside(name, graph.DROPPED if droppable else graph.LISTED)
        if found := self._in_set(node, need) or self.providers.by_rule(name):
            return found
        if self._system.provides(need, rules.platform_tag):
            return Outside(need, graph.PLATFORM)
        if (
            named(name, DRIVERS)
            or (rules.only_siblings and name not in rules.known)
            or (node and need in node.binary.weak)
        ):
            return Outside(name, graph.LISTED)
        if provided := self.providers.by_requirement(name):
            return provided
        if named(name, MPI):
            return self._outside(node, need, graph.LISTED)
        return self._from_this_machine(node, need)

    def _in_set(self, node: Node | None, need: str) -> Node | None:
        name = self._system.file_name(need)
        bundled = [
            other
            for other in self._nodes
            if other.bundled_from and other.bundled_from.name == name and self._can_use(other.wheel)
        ]
        candidates = self._tree.named(need)
        if bundled and node:
            self._warn_of_namesake(node, need, bundled[0])
        if bundled or not candidates:
            return next(iter(bundled), None)
        if all(other.bundled_from and not self._can_use(other.wheel) for other in candidates):
            return None
        return self._visible(node, need, candidates)

    def _warn_of_namesake(self, node: Node, need: str, bundled: Node) -> None:
        found, first = self._locate(node, need), bundled.bundled_from
        if (
            found
            and first
            and not found[0].samefile(first)
            and not same_bytes(OnDisk(found[0]), OnDisk(first))
        ):
            report.warn(
                f"{node.bundled_from or node.entry.path} would load {found[0]}, and gets the bundled {first}, which differs",
                "a process loads one library of each name, so build everything against the same one",
            )

    def _can_use(self, wheel: Wheel) -> bool:
        return wheel is self.wheel or wheel.id.name in self.wheel.siblings

    def _visible(self, node: Node | None, need: str, candidates: list[Node]) -> Node:
        user = node.entry.path if node else self.wheel.id.name
        usable = [other for other in candidates if self._can_use(other.wheel)]
        if not usable:
            owner = candidates[0].wheel
            hint = (
                f'add dependencies = ["{owner.part}"] to the part {self.wheel.part}'
                if owner.part
                else f"add {candidates[0].entry.path} to the files of that part"
            )
            raise WheelsetError(
                f"{user} in {self.wheel.id.name} needs {need} from {owner.id.name}, which it does not require",
                hint,
            )
        here = node.location if node else ""
        return max(
            usable,
            key=lambda other: (
                other.name == self._system.file_name(need),
                len(posixpath.commonprefix([other.location, here])),
            ),
        )

    def _outside(self, node: Node | None, need: str, reason: str) -> Outside:
        found = None if self._rules.release or named(need, DRIVERS) else self._locate(node, need)
        folder = found[0].parent if found and str(found[0].parent) not in self._default_dirs else None
        return Outside(self._system.file_name(need), reason, folder)

    def _from_this_machine(self, node: Node | None, need: str) -> Home:
        rules, name = self._rules, self._system.file_name(need)
        user = f"{node.bundled_from or node.entry.path} needs" if node else "libraries.dlopen names"
        found = self._locate(node, need)
        if found is None:
            leave = f'libraries.system = ["{name}"]' if rules.from_project else f"--exclude {name}"
            self._complain(
                f"{user} {name}, which cannot be found",
                f"install it, or add its folder to {self._system.search_variable}; if users supply it, say so with {leave}",
            )
            return Outside(name, graph.MISSING)
        file, binary = found
        if owner := rules.target.installed.owner_of(file):
            distribution, path = owner
            optional = self.providers.only_with_extra(distribution)
            if not optional:
                line = (
                    f'add "{distribution.name}" to project.dependencies'
                    if rules.from_project
                    else f"run `wheelset edit --add-requirement {distribution.name}` first"
                )
                self._complain(
                    f"{user} {name}, which belongs to {distribution.name}, and the wheel does not require that",
                    line,
                )
            return self.providers.of(distribution, path, optional)
        if rules.release and rules.bundle:
            return self._bundle(node, name, file, binary)
        if not rules.release and any(file.is_relative_to(folder) for folder in rules.temporary_dirs):
            report.warn(
                f"{user} {name}, which is in the build dir and not in the wheel",
                "install it from CMake, or add it with a files rule",
            )
        return self._outside(node, need, graph.UNBUNDLED)

    def _complain(self, message: str, hint: str) -> None:
        if self._rules.release and self._rules.bundle:
            raise WheelsetError(message, hint)
        report.warn(message, hint)

    @cached_property
    def _default_dirs(self) -> list[str]:
        return self._system.default_dirs(self._rules.target)

    def _locate(self, node: Node | None, need: str) -> tuple[Path, Binary] | None:
        """Search this machine as its loader would, and also where the linker looked."""
        chain, link = [], node
        while link:
            content = link.entry.content
            chain.append(
                (
                    link.binary,
                    Path(content.path).parent.as_posix() if isinstance(content, OnDisk) else graph.SITE,
                )
            )
            link = link.loaded_by
        variable = self._rules.target.env.get(self._system.search_variable, "")
        between = [*map(str, self._rules.search_dirs), *filter(None, variable.split(os.pathsep))]
        name = self._system.file_name(need)
        places = self._system.candidates(need, chain, between) if chain else []
        for place in map(
            Path, [*places, *(os.path.join(folder, name) for folder in (*between, *self._default_dirs))]
        ):
            # A stub has the symbols to link against, and no code.
            if place.parent.name == "stubs" or str(place).startswith(graph.SITE) or not os.path.isfile(place):
                continue
            binary = read_binary(OnDisk(place), str(place))
            if (
                binary
                and self._system.can_serve(binary, chain[0][0] if chain else binary)
                and set(binary.archs) & set(self._system.platform.archs)
            ):
                return Path(os.path.abspath(place)), binary
        return None

    def _bundle(self, node: Node | None, name: str, file: Path, binary: Binary) -> Node:
        content = OnDisk(file)
        if self._system.format == "pe":
            # Import tables are not edited, so a DLL keeps its name.
            name = file.name
        elif name not in self._rules.libraries.dlopen:
            name = self._unique_name(file.resolve().name if self._system.format == "elf" else name, content)
        path = f"{escape(self.wheel.id.name)}.libs/{name}"
        if twin := next(
            (other for other in self._nodes if other.wheel is self.wheel and other.entry.path == path), None
        ):
            return twin
        entry = Entry(path, content, f"bundling {file}", executable=True, native=True)
        self.wheel.manifest.add(entry)
        self._nodes.append(Node(self.wheel, entry, binary, bundled_from=file, loaded_by=node))
        report.step(f"bundling {file} as {path}")
        return self._nodes[-1]

    @staticmethod
    def _unique_name(name: str, content: OnDisk) -> str:
        """A loader takes any library of the same name that the process has loaded, so the name must tell builds apart."""
        stem, dot, rest = name.partition(".")
        return f"{stem}-{content.sha256().hex()[:8]}{dot}{rest}"
