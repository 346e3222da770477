"""Warns of what a build uses and an sdist lacks."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from pathlib import Path

from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.git import UPDATE_SUBMODULES
from wheelset.produce.references.found import Need, Reference, References, Use, is_within

_SUBMODULE_HINT = f"{UPDATE_SUBMODULES}, or name those that no build needs in sdist.exclude"


def warn_of_gaps(
    references: References, packed: Collection[str], why_not: Callable[[Reference], str]
) -> None:
    """`packed` has paths relative to the project."""
    present = {*packed, *(folder.as_posix() for path in packed for folder in Path(path).parents)}
    gaps: dict[str, str] = {}
    for reference in sorted(references.found.values(), key=lambda item: item.path):
        if not _matters(reference, references):
            continue
        label = references.label(reference.path)
        is_named_already = any(folder.as_posix() in gaps for folder in Path(label).parents)
        if label not in present and not is_named_already:
            gaps.setdefault(label, f"{label}, which {reference.origin} uses: {why_not(reference)}")
    if gaps:
        report.warn(
            "the sdist lacks these files that the build uses, "
            "so a build from it may fail or give another wheel:" + listing(gaps.values()),
            "name them in sdist.include, and keep sdist.exclude from matching them",
        )
    if references.unclear:
        report.warn(
            "these paths point outside the project's folder and cannot be resolved without a build, "
            "so the sdist may lack them:" + listing(references.unclear),
            "name the folders in sdist.include",
        )


def _matters(reference: Reference, references: References) -> bool:
    path = Path(reference.path)
    if reference.need is Need.UNLIKELY or references.holds_project(reference.path):
        return False
    if not references.written.isdisjoint(map(str, [path, *path.parents])):
        return False
    if not references.may_read(reference.source):
        # The machine's own files are named by absolute paths.
        return reference.via != str(references.root) or path.is_relative_to(references.root)
    if not os.path.isdir(reference.source):
        return True
    # A folder that is searched is missed only for its headers, which have references of their own.
    return reference.use in (Use.BUILT, Use.COPIED) and bool(os.listdir(reference.source))


def refuse_empty_submodules(
    references: References, empty: list[str], is_excluded: Callable[[str], object]
) -> None:
    """Those of the project, and those above it that the build uses. The rest of a taken folder gets a warning."""
    above = [item for item in references.found.values() if not references.holds_project(item.path)]
    missed = []
    unused = []
    for folder in empty:
        label = references.label(folder)
        if is_excluded(f"{label}/"):
            continue
        needs = [item.need for item in above if item.reaches(folder)]
        if is_within(folder, str(references.root)) or max(needs, default=Need.UNLIKELY) > Need.UNLIKELY:
            missed.append(label)
        elif needs or any(
            is_within(folder, os.path.realpath(item.source))
            for item in above
            if item.use is not Use.MENTIONED
        ):
            unused.append(label)
    if unused:
        report.warn("the sdist lacks these submodules, which are empty:" + listing(unused), _SUBMODULE_HINT)
    if missed:
        raise WheelsetError("these submodules are empty:" + listing(missed), _SUBMODULE_HINT)
