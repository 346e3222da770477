"""Tells of the choices in an sdist that a maintainer may not expect."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from pathlib import Path

from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.pack.credentials import warn_of_credentials
from wheelset.produce.sources import IGNORED, Skipped
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.manifest import Entry


def note_links_left_out(root: Path, skipped: list[Skipped], packed: Collection[str]) -> None:
    """That an ignored file stays out is no news. That a link to one does may be."""
    ignored = [path for path, reason in skipped if reason == IGNORED and path not in packed]
    places = {path: Path(os.path.normpath(root / path)) for path in ignored}
    if linked := [path for path, place in places.items() if place.resolve() != place]:
        report.note(
            "these links lead to files that git ignores, so they are left out; "
            "sdist.include would add them:" + listing(linked)
        )


def note_surroundings(
    plan: SdistPlan, packed: Collection[str], unused: list[str], is_excluded: Callable[[str], object]
) -> None:
    """What was taken from above the project, and what was passed over there."""
    above = {_first_name(path) for path in packed if path.startswith("../")}
    if above and not plan.project.sdist:
        report.note("the sdist takes files from above the project, in:" + listing(sorted(above), 30))
    left_out = [path for path in dict.fromkeys(unused) if path not in above and not is_excluded(f"{path}/")]
    if left_out:
        report.note(
            "these files are large and the build seems not to use them, so they are left out; "
            "sdist.include would add them:" + listing(left_out)
        )


def _first_name(path: str) -> str:
    """As ../../core is of ../../core/src/a.c."""
    parts = path.split("/")
    return "/".join(parts[: parts.count("..") + 1])


def warn_of_absent_paths(plan: SdistPlan, absent: Collection[str]) -> None:
    """Unless a command or CMake may write them."""
    if absent and not plan.tables[0].commands and not plan.cmake:
        report.warn(
            "pyproject.toml names these paths, which match nothing, "
            "so a build from the sdist will fail:" + listing(absent),
            "correct the paths",
        )


def warn_of_credentials_in_requirements(plan: SdistPlan, entries: dict[str, Entry]) -> None:
    """A requirements file goes in even if git ignores it, and may name an index with its password."""
    for path in plan.required:
        is_license = path in plan.license_files.values()
        if path in entries and path.endswith((".txt", ".in")) and not is_license:
            text = entries[path].content.read().decode(errors="replace")
            warn_of_credentials(text, f"the sdist's {path}")
