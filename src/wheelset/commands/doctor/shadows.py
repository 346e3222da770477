"""Libraries that LD_LIBRARY_PATH or LD_PRELOAD put in the place of others."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.commands.check.verdict import ERROR, WARNING, Finding
from wheelset.commands.doctor.impact import Impact
from wheelset.commands.doctor.libraries import by_dependency, users_of
from wheelset.commands.doctor.loads import Load, absent_versions
from wheelset.commands.doctor.wording import some
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.machine import FoundLibrary
from wheelset.wheel.content import same_bytes


def check_shadows(loads: list[Load], graph: LibraryGraph, impact: Impact) -> Iterator[Finding]:
    for group in by_dependency(load for load in loads if load.is_redirected and _hidden(load)):
        if harmful := [load for load in group if _lacking(load)]:
            yield _harmful(harmful, impact)
        elif _hides_a_package_copy(group[0], graph):
            yield _finding(WARNING, group, "")


def is_harmful(load: Load) -> bool:
    return load.is_redirected and bool(_lacking(load))


def _hidden(load: Load) -> FoundLibrary | None:
    return load.shipped or load.usual


def _lacking(load: Load) -> list[str]:
    """What the user needs of the hidden library, and does not get from the one in its place."""
    hidden = _hidden(load)
    if hidden is None or load.actual is None:
        return []
    binary = load.user.binary
    offered = load.actual.binary.exports
    expected = hidden.binary.exports
    if versions := [version for version in absent_versions(load) if version in expected.versions]:
        return versions
    return sorted(((binary.imports - binary.weak_imports) & expected.names) - offered.names)


def _harmful(loads: list[Load], impact: Impact) -> Finding:
    # Where no run path leads to the right copy, the package may load that by its path first.
    certain = {load.root for load in loads if load.usual or not impact.sources.open_libraries}
    level = WARNING
    if certain and impact.level(certain) == ERROR:
        level = ERROR
    lacking = some(name for load in loads for name in _lacking(load))
    return _finding(level, loads, f", and lacks {lacking}")


def _hides_a_package_copy(load: Load, graph: LibraryGraph) -> bool:
    """Replacing a library of the system is what the variables are for."""
    hidden = _hidden(load)
    assert hidden and load.actual
    sites = graph.search.machine.target.python.site_dirs
    if not load.shipped and not any(hidden.file.is_relative_to(site) for site in sites):
        return False
    return not same_bytes(hidden.content, load.actual.content)


def _finding(level: str, loads: list[Load], consequence: str) -> Finding:
    load = loads[0]
    hidden = _hidden(load)
    assert hidden and load.actual
    entry = load.actual.file if load.variable == "LD_PRELOAD" else load.actual.file.parent
    return Finding(
        level,
        "shadowed-library",
        f"because of {load.variable}, {load.actual.file} is loaded in place of {hidden.file}{consequence}; "
        f"needed by {users_of(loads)}",
        f"take {entry} out of {load.variable}",
    )
