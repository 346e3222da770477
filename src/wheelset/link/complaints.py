"""Turns findings into the errors and warnings of a build or a repair."""

from __future__ import annotations

from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.link.findings import BinaryFinding, DependencyFinding, Kind, findings
from wheelset.link.graph import Node, Outside, Provided
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.options import LinkOptions
from wheelset.link.search import Reach

EXECUTABLE_STACK = "asks for an executable stack, and glibc 2.41 refuses to load such a library"


def complain(graph: LibraryGraph, options: LinkOptions) -> None:
    """Raise if no repair can make the set load. Warn of what may work on this machine alone."""
    complaints = _Complaints(graph, options)
    for finding in findings(graph):
        if isinstance(finding, BinaryFinding):
            complaints.about_binary(finding)
        else:
            complaints.about_dependency(finding)
    for user, file, bundled in graph.conflicts:
        report.warn(
            f"{user.label} would load {file}, and gets the bundled {bundled.label}, which differs",
            "a process loads one library of each name, so build everything against the same one",
        )
    complaints.problems.raise_any()


class _Complaints:
    def __init__(self, graph: LibraryGraph, options: LinkOptions) -> None:
        self._graph = graph
        self._options = options
        self._search = graph.search
        self.problems = Problems()
        for message, hint in graph.problems.found:
            self.problems.add(message, hint)

    def about_binary(self, finding: BinaryFinding) -> None:
        node = finding.node
        platform = self._graph.system.platform
        ignore = self._remedy("list it in libraries.ignore", "pass --ignore with its path")
        if finding.kind is Kind.OTHER_PROCESSOR:
            archs = " and ".join(node.binary.archs)
            self.problems.add(
                f"{node.path} is built for {archs}, and the wheel is for {platform.arch}",
                f"if it is only data, {ignore}",
            )
        elif finding.kind is Kind.OTHER_SYSTEM and self._is_meant_to_load(node):
            self.problems.add(
                f"{node.path} is not a binary for {platform.os}",
                f"set target to its platform; if it is only data, {ignore}",
            )
        elif finding.kind is Kind.EXECUTABLE_STACK and self._keeps_executable_stack(node):
            clear = self._remedy("write libraries.clear-execstack = true", "pass --clear-execstack")
            report.warn(f"{node.label} {EXECUTABLE_STACK}", f"if it does not need one, {clear}")

    def about_dependency(self, finding: DependencyFinding) -> None:
        name = self._graph.system.file_name(finding.dependency)
        asks = f"{finding.user.label} needs {name}" if finding.user else f"libraries.dlopen names {name}"
        match finding.kind, finding.location:
            case Kind.MISSING, _:
                exclude = self._remedy(f'libraries.system = ["{name}"]', f"--exclude {name}")
                self._unmet(
                    f"{asks}, which cannot be found",
                    f"install it, or add its folder to {self._graph.system.search_variable}; "
                    f"if users supply it, say so with {exclude}",
                )
            case Kind.UNDECLARED, Provided(distribution=distribution):
                self._unmet(
                    f"{asks}, which belongs to {distribution}, and the wheel does not require that",
                    self._remedy(
                        f'add "{distribution}" to project.dependencies',
                        f"run `wheelset edit --add-requirement {distribution}` first",
                    ),
                )
            case Kind.NOT_BUNDLED, Outside() as library if self._will_not_outlast_build(library):
                report.warn(
                    f"{asks}, which is in the build dir and not in the wheel",
                    "install it from CMake, or add it with a files rule",
                )
            case Kind.IN_UNREQUIRED_WHEEL, Node() as library:
                self._unrequired(finding, library)

    def _remedy(self, in_project: str, on_command_line: str) -> str:
        return in_project if self._options.from_project else on_command_line

    def _unmet(self, message: str, hint: str) -> None:
        """Only a wheel that bundles its libraries promises to have them all."""
        if self._search.reach is Reach.BUNDLE:
            self.problems.add(message, hint)
        else:
            report.warn(message, hint)

    def _unrequired(self, finding: DependencyFinding, library: Node) -> None:
        wheel = finding.wheel
        user = finding.user.path if finding.user else wheel.id.name
        hint = f"add {library.path} to the files of that part"
        if library.wheel.part:
            hint = f'add dependencies = ["{library.wheel.part}"] to the part {wheel.part}'
        self.problems.add(
            f"{user} in {wheel.id.name} needs {finding.dependency} from {library.wheel.id.name}, "
            "which it does not require",
            hint,
        )

    def _is_meant_to_load(self, foreign: Node) -> bool:
        """Another system's binary is data, unless it is a module, or a library in a wheel that has no other kind."""
        return bool(foreign.module) or (not self._graph.nodes and not foreign.binary.is_program)

    def _keeps_executable_stack(self, node: Node) -> bool:
        if node.binary.is_program or self._search.reach is Reach.SET:
            return False
        return not self._search.libraries.clear_execstack

    def _will_not_outlast_build(self, library: Outside) -> bool:
        if self._options.release or library.file is None:
            return False
        return any(library.file.is_relative_to(folder) for folder in self._options.temporary_dirs)
