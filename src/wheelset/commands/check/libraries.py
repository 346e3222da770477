"""Checks of a wheel's binaries: whether they will load, and whether its tags tell the truth."""

from __future__ import annotations

from dataclasses import replace

from wheelset.commands.check.abi import check_abis
from wheelset.commands.check.verdict import ERROR, NOTE, WARNING, Finding, Verdict
from wheelset.host.errors import listing
from wheelset.link import tags
from wheelset.link.complaints import EXECUTABLE_STACK
from wheelset.link.findings import BinaryFinding, DependencyFinding, Kind, findings, outside_run_path
from wheelset.link.finished import best_tag, platform_uses
from wheelset.link.graph import Node, Provided
from wheelset.link.known_libraries import is_known_to_ship
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.symbol_reports import report_symbols
from wheelset.link.symbols import undefined_symbols
from wheelset.link.systems.windows_dlls import WITHOUT_FULL_LIST, has_delvewheel
from wheelset.target import Platform

# A message starts with the library's name.
_ABOUT_DEPENDENCIES = {
    Kind.MISSING: Finding(
        ERROR,
        "missing-library",
        "is not in the wheel, and neither the platform nor a requirement supplies it",
        "run `wheelset repair` to bundle it, or pass --exclude with its name if users must supply it",
    ),
    Kind.UNREACHED: Finding(
        ERROR,
        "unreachable-library",
        "is in the wheel, but no run path leads to it",
        "run `wheelset repair` to add one",
    ),
    Kind.UNPROVEN: Finding(
        NOTE,
        "unproven-library",
        "is in the wheel, and only running the package would show whether Windows finds it",
    ),
    Kind.NOT_BUNDLED: Finding(
        WARNING,
        "outside-library",
        "is not in the wheel, which therefore works only on machines like this one",
        "run `wheelset repair` to bundle it",
    ),
    Kind.UNDECLARED: Finding(
        WARNING,
        "outside-library",
        "belongs to {distribution}, which the wheel does not require",
        "add it with `wheelset edit --add-requirement`",
    ),
    Kind.LIBPYTHON: Finding(
        WARNING,
        "libpython",
        "is missing from many Python installations, so the import would fail there",
        "run `wheelset repair` to remove the dependency",
    ),
    Kind.FROM_REQUIREMENT: Finding(
        NOTE, "required-library", "may be supplied by the requirement {distribution}"
    ),
    Kind.FROM_SYSTEM: Finding(NOTE, "system-library", "must come from the user's system"),
}
_UNREACHED_DLL = Finding(
    ERROR,
    "unreachable-library",
    "is in the wheel, but in no folder that Windows will search",
    "run `wheelset repair` to add code that loads it, or call os.add_dll_directory in __init__.py",
)


def check_binaries(graph: LibraryGraph, verdict: Verdict) -> None:
    for fault in platform_faults(graph):
        verdict.add(ERROR, "platform-tag", fault, "run `wheelset repair` to give it the tag that fits")
    for fault in tags.python_tag_faults(graph.writable_nodes, graph.wheel_set.main.id.tag):
        verdict.add(ERROR, "python-tag", fault)
    check_abis(graph, verdict)
    found = findings(graph)
    _check_dependencies(graph, [item for item in found if isinstance(item, DependencyFinding)], verdict)
    _check_symbols(graph, verdict)
    about_binaries = [item for item in found if isinstance(item, BinaryFinding)]
    _check_stacks([item.node for item in about_binaries if item.kind is Kind.EXECUTABLE_STACK], verdict)
    _check_defects([item.node for item in about_binaries if item.kind is Kind.DEFECT], verdict)
    _check_run_paths(
        graph, [item.node for item in about_binaries if item.kind is Kind.OUTSIDE_RUN_PATH], verdict
    )
    if best := best_tag(graph):
        verdict.platform_tag = best.tag
        verdict.tag_reason = best.reason


def platform_faults(graph: LibraryGraph) -> list[str]:
    """Why the wheel's binaries would not run everywhere that its platform tags promise."""
    wheel = graph.wheel_set.main
    claimed = wheel.id.tag.platform.split(".")
    faults = [
        f"{node.path} is an extension module for another platform than {claimed[0]}"
        for node in graph.foreign
        if node.wheel is wheel and node.module
    ]
    for tag in claimed:
        if tag == "any":
            libraries = [node for node in graph.writable_nodes if node.module or not node.binary.is_program]
            faults += [
                f"{node.path} is a native binary, and the wheel is tagged any" for node in libraries[:3]
            ]
        elif platform := Platform.from_tag(tag):
            faults += _faults_against(graph, tag, platform)
    return faults


def _faults_against(graph: LibraryGraph, tag: str, platform: Platform) -> list[str]:
    nodes = graph.writable_nodes
    if nodes and platform.os != graph.system.platform.os:
        return [f"the wheel is tagged {tag}, and its binaries are for {graph.system.platform.os}"]
    fitting = [node for node in nodes if set(node.binary.archs) >= set(platform.archs)]
    faults = []
    for node in nodes:
        # A library for a DSP is data, but a module or what it loads can only be a mistake.
        if node not in fitting and (node in graph.essential or not fitting):
            archs = " and ".join(node.binary.archs)
            faults.append(f"{node.path} is built for {archs}, and the wheel is tagged {tag}")
    if objection := graph.system.objection(tag, platform_uses(graph, fitting)):
        faults.append(f"the wheel is tagged {tag}, but {objection}")
    return faults


def _check_dependencies(graph: LibraryGraph, found: list[DependencyFinding], verdict: Verdict) -> None:
    users: dict[Finding, list[str]] = {}
    for item in found:
        assert item.user
        finding = _wording(graph, item.kind)
        message = finding.message
        if isinstance(item.location, Provided):
            message = message.format(distribution=item.location.distribution)
        finding = replace(finding, message=f"{item.dependency} {message}")
        # A library that nothing links to is opened by the package, which may have loaded its dependencies first.
        if finding.level == ERROR and item.user not in graph.essential and not _is_asked_about(graph, item):
            finding = replace(finding, level=WARNING)
        users.setdefault(finding, []).append(item.user.path)
    for finding, paths in users.items():
        verdict.add(finding.level, finding.code, f"{finding.message}; needed by {_some(paths)}", finding.hint)


def _wording(graph: LibraryGraph, kind: Kind) -> Finding:
    finding = _ABOUT_DEPENDENCIES[kind]
    if graph.system.format != "pe":
        return finding
    if kind is Kind.UNREACHED:
        return _UNREACHED_DLL
    if kind is Kind.MISSING and not has_delvewheel():
        return replace(finding, hint=f"{finding.hint}; {WITHOUT_FULL_LIST}")
    return finding


def _is_asked_about(graph: LibraryGraph, finding: DependencyFinding) -> bool:
    """Whether a distribution that --against names should hold the library."""
    name = graph.system.file_name(finding.dependency)
    known = graph.search.known.get(name)
    return any(
        is_known_to_ship(given.name, name) or (known and known.distribution == given.name)
        for given in graph.search.against
    )


def _check_symbols(graph: LibraryGraph, verdict: Verdict) -> None:
    for symbols in report_symbols(graph, undefined_symbols(graph)):
        if symbols.is_hosted:
            verdict.add(NOTE, "hosted-symbol", symbols.message, symbols.hint)
        else:
            verdict.add(
                ERROR if symbols.is_certain else WARNING, "undefined-symbol", symbols.message, symbols.hint
            )


def _check_stacks(nodes: list[Node], verdict: Verdict) -> None:
    for node in nodes:
        verdict.add(
            WARNING if node.binary.is_program else ERROR,
            "executable-stack",
            f"{node.path} {EXECUTABLE_STACK}",
            "link with -z noexecstack, or run `wheelset repair --clear-execstack`",
        )


def _check_defects(nodes: list[Node], verdict: Verdict) -> None:
    for node in nodes:
        for defect in node.binary.defects:
            verdict.add(ERROR, "unloadable", f"{node.path} {defect}", "run `wheelset repair` to fix it")


def _check_run_paths(graph: LibraryGraph, nodes: list[Node], verdict: Verdict) -> None:
    users: dict[tuple[str, ...], list[str]] = {}
    for node in nodes:
        users.setdefault(outside_run_path(graph, node), []).append(node.path)
    for entries, paths in users.items():
        run_path = ":".join(entries)
        # A folder of the build machine is untidy, and many published wheels have one. The working directory is unsafe.
        if all(entry.startswith("/") for entry in entries):
            level = WARNING
            subject = f"the absolute run path {run_path}"
        else:
            level = ERROR
            subject = f'the run path "{run_path}", which depends on the working directory,'
        verdict.add(
            level, "run-path", f"{subject} is in {_some(paths)}", "run `wheelset repair` to remove it"
        )


def _some(paths: list[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    return f"{len(paths)} files:" + listing(paths, 3)
