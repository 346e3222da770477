"""Which files are watched for a Ninja build's steps, and which of them a new file could replace."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from wheelset.host.fingerprints import changed_at, stamp_of
from wheelset.produce.inputs.probes import DATE, probed_names
from wheelset.produce.inputs.search import Search
from wheelset.produce.ninja.state import NinjaState

if TYPE_CHECKING:
    from wheelset.produce.ninja.history import History

_LIBRARY_SUFFIX = re.compile(r"\.(?:so|dylib|dll\.a|a)$")


def watch(state: NinjaState, history: History, changed: Collection[str], build_root: str) -> dict[str, int]:
    """Watch the history's files from now on.

    Nobody saw what happened to a file that was not watched before, so its date must tell. Returns those dates.
    """
    files = history.files
    was_seen = state.files.saved.keys() | state.search.found
    unwatched = files - state.files.saved.keys()
    state.files.track(sorted(files))
    state.generated = sorted(history.written)
    # The dates are taken after the digests, so that no change can fall between the two.
    dates = {path: changed_at(stamp_of(path)) for path in unwatched}

    if state.search.listings:
        _update_probes(state, unwatched | files.intersection(changed))
    else:
        _update_probes(state, files)
    names = history.library_names.union(*state.probes.values()) - {DATE}
    folders = history.search_dirs | {os.path.dirname(path) for path in files}
    state.search = Search.run(folders, names, files)

    # A file that a search could now find dates the input that it may replace.
    newcomers = [path for path in state.search.found - was_seen if not path.startswith(build_root)]
    if newcomers:
        inputs = _inputs_by_search_name(state)
        arrivals: dict[str, int] = defaultdict(int)
        for path in newcomers:
            name = _search_name(path)
            arrivals[name] = max(arrivals[name], changed_at(stamp_of(path)))
        for name, date in arrivals.items():
            for path in inputs[name]:
                dates[path] = max(dates.get(path, 0), date)
    return dates


def inputs_affected_by(state: NinjaState, paths: Iterable[str]) -> set[str]:
    """The inputs whose readers would now find one of these files, or would no longer."""
    names = {_search_name(path) for path in paths}
    if not names:
        return set()
    inputs = _inputs_by_search_name(state)
    return {path for name in names for path in inputs[name]}


def _update_probes(state: NinjaState, to_scan: Iterable[str]) -> None:
    probes = state.probes | {path: probed_names(path) for path in to_scan}
    state.probes = {path: names for path, names in probes.items() if names and path in state.files.saved}


def _inputs_by_search_name(state: NinjaState) -> dict[str, list[str]]:
    """Each input under its own name, and under the names of the headers that it tests for."""
    inputs = defaultdict(list)
    for path in state.files.saved:
        inputs[_search_name(path)].append(path)
    for path, names in state.probes.items():
        for name in names:
            inputs[_search_name(name)].append(path)
    return inputs


def _search_name(path: str) -> str:
    """What a search asks for that could find this file. A linker takes libx.so and libx.a for the same."""
    return _LIBRARY_SUFFIX.sub("", os.path.basename(path))
