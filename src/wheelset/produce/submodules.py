"""Names the empty submodules of a build before it compiles, since a compiler would name only a missing file."""

from __future__ import annotations

import os
import re

from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.git import UPDATE_SUBMODULES
from wheelset.produce.build import Build
from wheelset.produce.references.found import Need, Reference, References, is_within, read_source
from wheelset.produce.references.project import CONFIGURATION, read_project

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


def check_submodules(build: Build, empty: list[str]) -> None:
    """Stop if the build cannot do without one of them, and warn if it may not."""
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
    if needed or wanted:
        report.warn("these submodules are empty:" + listing(needed + wanted), UPDATE_SUBMODULES)
    if unused:
        report.note("these submodules are empty, and the build seems not to need them:" + listing(unused))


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
