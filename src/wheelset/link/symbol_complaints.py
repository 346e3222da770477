"""What a build or `repair` says about undefined symbols."""

from __future__ import annotations

from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.link.doubts import Doubt
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.options import LinkOptions
from wheelset.link.symbol_reports import report_symbols
from wheelset.link.symbols import Undefined
from wheelset.link.trial_load import settle_by_loading


def complain_of_symbols(graph: LibraryGraph, undefined: list[Undefined], options: LinkOptions) -> None:
    if _can_load(options):
        undefined = settle_by_loading(undefined, graph.wheel_set, options)
    problems = Problems()
    # A plug-in whose host is in the set needs no comment.
    notable = [item for item in undefined if item.root.module or Doubt.HOSTED not in item.doubts]
    for symbols in report_symbols(graph, notable):
        if symbols.is_certain:
            problems.add(symbols.message, symbols.hint)
        else:
            report.warn(symbols.message, symbols.hint)
    problems.raise_any()


def _can_load(options: LinkOptions) -> bool:
    """A project's code may be run, as its build system has been. A finished wheel's may not."""
    return options.from_project and not options.target.cross and options.search.system.format == "elf"
