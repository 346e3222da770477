"""Turns findings into the errors and warnings of a build or a repair."""

from __future__ import annotations

from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.link.findings import BinaryFinding, DependencyFinding, Kind, findings
from wheelset.link.graph import Node, Outside, Provided, Unbundled
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.options import LinkOptions
from wheelset.link.search import Reach
from wheelset.link.systems.windows_dlls import is_visual_cxx_runtime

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
            f"{user.label} would load {file} on this machine, "
            f"but in the wheel it gets the bundled {bundled.label}, which is a different file",
            "a process loads one library of each name, so build everything against the same one",
        )
    complaints.problems.raise_any()


def _is_older_runtime(library: Node, user: Node) -> bool:
    """Toolsets that differ only in the last digit, such as 14.40 and 14.41, can share a runtime."""
    if not is_visual_cxx_runtime(library.name.lower()):
        return False
    major, minor = library.binary.linker_version
    wanted_major, wanted_minor = user.binary.linker_version
    return major == wanted_major and minor // 10 < wanted_minor // 10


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
                "if the wheel is meant for that binary's platform, build it with --target; "
                f"if it is only data, {ignore}",
            )
        elif finding.kind is Kind.EXECUTABLE_STACK and self._keeps_executable_stack(node):
            clear = self._remedy("write libraries.clear-execstack = true", "pass --clear-execstack")
            report.warn(f"{node.label} {EXECUTABLE_STACK}", f"if it does not need one, {clear}")

    def about_dependency(self, finding: DependencyFinding) -> None:
        name = self._graph.system.file_name(finding.dependency)
        asks = self._remedy("libraries.dlopen", "--include") + f" names {name}"
        if finding.user:
            asks = f"{finding.user.label} needs {name}"
        match finding.kind, finding.location:
            case Kind.MISSING, _:
                self._unmet(
                    f"{asks}, which cannot be found",
                    f"install it, or add its folder to {self._graph.system.search_variable}; "
                    f"if users supply it, say so with {self._excluding(name)}",
                )
            case Kind.FROM_SYSTEM, Outside(unbundled=Unbundled()) as library:
                self._left_unbundled(library, is_asked_for=finding.user is None)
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
                    "give it an install() rule in CMake, or add it with a [[tool.wheelset.files]] rule",
                )
            case Kind.IN_UNREQUIRED_WHEEL, Node() as library:
                self._unrequired(finding, library)
            case Kind.NOT_BUNDLED, Node() as library if finding.user and _is_older_runtime(
                library, finding.user
            ):
                report.warn(
                    f"{asks}, and {library.label} is from an older Visual C++ than it was built with",
                    "it may crash, as std::mutex does; put the folder of a newer one first, in "
                    + self._remedy("libraries.search", "--add-path"),
                )

    def _excluding(self, name: str) -> str:
        return self._remedy(f'libraries.system = ["{name}"]', f"--exclude {name}")

    def _left_unbundled(self, library: Outside, *, is_asked_for: bool) -> None:
        if self._search.reach < Reach.BUNDLE:
            return
        where = "cannot be found"
        if library.file:
            where = (
                f"is only in {library.file.parent}, and wheelset does not bundle libraries from that folder"
            )
        bundle = "add a folder that has it to " + self._remedy("libraries.search", "--add-path")
        if is_asked_for:
            self.problems.add(f"{library.name} is to be bundled, and {where}", bundle)
            return
        report.warn(
            f"{library.name} {where}, so users must supply it",
            f"to bundle it, {bundle}; if this is meant, say so with {self._excluding(library.name)}",
        )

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
        hint = f"add {library.path} to `files` in that part's table"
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
