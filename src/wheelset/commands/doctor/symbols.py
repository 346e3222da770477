"""Undefined symbols, judged by what this machine really loads."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.binary.demangle import name_components
from wheelset.commands.check.verdict import ERROR, WARNING, Finding
from wheelset.commands.doctor.impact import Impact
from wheelset.commands.doctor.libraries import by_dependency, users_of
from wheelset.commands.doctor.loads import Load, absent_versions
from wheelset.commands.doctor.shadows import is_harmful
from wheelset.commands.doctor.torch import TORCH_LIBRARY
from wheelset.commands.doctor.wording import some
from wheelset.link.doubts import Doubt
from wheelset.link.graph import Node
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.machine import FoundLibrary
from wheelset.link.symbol_reports import report_symbols
from wheelset.link.symbols import Undefined, undefined_symbols

_TORCH_NAMESPACES = ("at", "c10", "torch")


def check_symbols(
    graph: LibraryGraph, skipped: set[Node], put_first: list[FoundLibrary], impact: Impact
) -> Iterator[Finding]:
    """`skipped` are roots, and `put_first` the libraries that variables bring in."""
    by_level: dict[str, list[Undefined]] = {}
    undefined = [
        item
        for item in undefined_symbols(graph)
        if item.root not in skipped and Doubt.HOSTED not in item.doubts and not _is_in(put_first, item)
    ]
    levels = _levels({item.root for item in undefined}, impact)
    for item in undefined:
        if _is_for_another_torch(item):
            by_level.setdefault(ERROR, []).append(item._replace(doubts=frozenset()))
        else:
            by_level.setdefault(levels[item.root], []).append(item)
    for level, items in by_level.items():
        for report in report_symbols(graph, items):
            is_doubtful_error = level == ERROR and not report.is_certain
            yield Finding(
                WARNING if is_doubtful_error else level, "undefined-symbol", report.message, report.hint
            )


def _levels(roots: set[Node], impact: Impact) -> dict[Node, str]:
    if roots == set(impact.roots):
        return dict.fromkeys(roots, ERROR)
    return {root: impact.level([root]) for root in roots}


def _is_in(libraries: list[FoundLibrary], item: Undefined) -> bool:
    """Only a symbol without a version: the loader refuses an absent version, whoever defines the symbol."""
    return item.version is None and any(item.name in found.binary.exports.names for found in libraries)


def _is_for_another_torch(item: Undefined) -> bool:
    """torch.ops.load_library opens what looks like a plug-in, but only torch could define torch's symbols."""
    if not item.doubts <= {Doubt.PLUG_IN} or item.root.binary.is_program:
        return False
    links_to_torch = any(TORCH_LIBRARY.match(name) for name in item.user.binary.needed)
    namespace = next(iter(name_components(item.name)), None)
    return links_to_torch and namespace in _TORCH_NAMESPACES


def check_versions_beyond(graph: LibraryGraph, loads: list[Load], impact: Impact) -> Iterator[Finding]:
    """What other distributions' libraries ask of each other, as NVIDIA's do when their versions are mixed."""
    installed = graph.search.machine.target.installed
    unmet = [
        load for load in loads if load.location is None and absent_versions(load) and not is_harmful(load)
    ]
    for group in by_dependency(unmet):
        load = group[0]
        assert load.actual
        owner = installed.owner_of(load.actual.file)
        if owner is None and any(load.dependency in other.libraries for other in installed):
            # The package may load that distribution's copy first.
            continue
        supplier = owner[0].name if owner else "the package that has it"
        yield Finding(
            impact.level({other.root for other in group}),
            "undefined-symbol",
            f"{load.actual.file} lacks the symbol version {some(absent_versions(load))}; needed by {users_of(group)}",
            f"upgrade {supplier}",
        )
