"""Names the empty submodules of a build before it compiles, since a compiler would name only a missing file."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelset.config.table import plain
from wheelset.host import report, storage
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.fingerprints import stamp_of
from wheelset.host.git import UPDATE_SUBMODULES
from wheelset.produce.build import Build
from wheelset.produce.references.found import Need, Reference, References, is_within, read_source
from wheelset.produce.references.project import CONFIGURATION, read_project
from wheelset.wheel.build_record import short_hash

_FORMAT = 1
_FETCHES = re.compile(
    r"(?i)execute_process\s*\([^)]*(git|submodule|fetch|download)|FetchContent|\(\s*DOWNLOAD"
)
_HEADER_VARIABLES = (
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "INCLUDE",
    "CPPFLAGS",
    "CFLAGS",
    "CXXFLAGS",
)


class _Verdict(NamedTuple):
    wanted: list[str]
    unused: list[str]
    stamps: dict[str, list[int]]
    """Of the files and folders that it was drawn from."""


def check_submodules(build: Build, empty: list[str]) -> None:
    """Stop if the build cannot do without one of them, and warn if it may not."""
    file = build.build_dir.root / "submodules.json"
    key = short_hash([empty, plain(build.plan.config), plain(build.plan.cmake)])
    verdict = _earlier_verdict(file, key)
    if verdict is None:
        verdict = _judge(build, empty)
        storage.save_state(file, _FORMAT, {key: verdict})
    if verdict.wanted:
        report.warn("these submodules are empty:" + listing(verdict.wanted), UPDATE_SUBMODULES)
    if verdict.unused:
        report.note(
            "these submodules are empty, and the build seems not to need them:" + listing(verdict.unused)
        )


def _earlier_verdict(file: Path, key: str) -> _Verdict | None:
    """Reading a large project takes seconds, which an unchanged build must not."""
    with suppress(KeyError, TypeError, AttributeError):
        verdict = _Verdict(*storage.load_state(file, _FORMAT)[key])
        if all(stamp_of(path) == stamp for path, stamp in verdict.stamps.items()):
            return verdict
    return None


def _judge(build: Build, empty: list[str]) -> _Verdict:
    plan = build.plan
    top = os.path.commonpath([plan.root, *empty])
    references = References(plan.root, lambda path: is_within(os.path.normpath(path), top), empty)
    read_project(references, plan.config, plan.cmake)
    needed = []
    wanted = []
    unused = []
    for folder in empty:
        uses = [item for item in references.found.values() if item.reaches(folder)]
        use = max(uses, key=lambda item: item.need, default=None)
        label = references.label(folder)
        if use is None or use.need is Need.UNLIKELY:
            if use or is_within(folder, str(plan.root)):
                unused.append(label)
        elif any(item.need is Need.CERTAIN and _is_fatal(build, item, folder) for item in uses):
            needed.append(f"{label}, which {use.origin} uses")
        else:
            wanted.append(f"{label}, which {use.origin} uses")

    # Many builds fetch their submodules themselves.
    scripts = [path for path, _ in references.found if path.endswith(("CMakeLists.txt", ".cmake"))]
    may_fetch = plan.config.commands or any(_FETCHES.search(read_source(path)) for path in scripts)
    if needed and not may_fetch:
        raise WheelsetError("these submodules are empty:" + listing(needed + wanted), UPDATE_SUBMODULES)
    read = {item.source for item in references.found.values() if not references.holds_project(item.source)}
    folders = {os.path.dirname(path) for path in read}
    # A build's own folders appear in the project's.
    paths = read | (folders - {str(plan.root)})
    return _Verdict(needed + wanted, unused, {path: stamp_of(path) for path in sorted(paths)})


def _is_fatal(build: Build, reference: Reference, submodule: str) -> bool:
    if not is_within(os.path.realpath(reference.source), submodule):
        return False
    if reference.origin.endswith(("CMakeLists.txt", ".cmake")):
        return True
    extensions = build.plan.config.extensions
    if reference.origin.endswith(CONFIGURATION):
        return True
    # It is an #include, which an installed copy of the library would serve as well.
    if build.plan.cmake or any(extension.uses or extension.flags.given() for extension in extensions):
        return False
    if any(re.search(r"[/\\]", build.plan.env.get(name, "")) for name in _HEADER_VARIABLES):
        return False
    prefixes = ("/usr", "/usr/local", "/opt/homebrew", build.plan.target.python.prefix)
    return not any(os.path.exists(os.path.join(prefix, "include", reference.spelling)) for prefix in prefixes)
