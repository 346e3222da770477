"""Warns of what a build uses and an sdist lacks."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from pathlib import Path

from wheelset.host import patterns, report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.git import UPDATE_SUBMODULES
from wheelset.produce.references.found import Need, Reference, References, Use, is_within
from wheelset.produce.references.project import FILES_RULE
from wheelset.produce.sources import EXCLUDED, IGNORED, Skipped
from wheelset.resolve.plan import SdistPlan

SECRET = "git does not track it, and its name suggests that it holds a secret"
_SUBMODULE_HINT = f"{UPDATE_SUBMODULES}, or name those that no build needs in sdist.exclude"


def refer_to_skipped(plan: SdistPlan, references: References, skipped: list[Skipped]) -> None:
    """A wheel may take a whole folder, of which the sdist has left out a part."""
    root = plan.project.root
    copied = {item.path: item for item in references.found.values() if item.use is Use.COPIED}
    config = plan.tables[0]
    not_in_wheel = patterns.gitignore(config.exclude)
    in_wheel = {os.path.normpath(root / source): path for path, source in config.package_sources.items()}
    for label, reason in skipped:
        path = Path(os.path.normpath(root / label))
        folder = next((copied[str(parent)] for parent in path.parents if str(parent) in copied), None)
        if folder is None or folder.path == str(root):
            continue
        is_missed = reason in (EXCLUDED, SECRET) or (reason == IGNORED and folder.origin == FILES_RULE)
        top = in_wheel.get(folder.path, Path(folder.path).name)
        inner = path.relative_to(folder.path).as_posix()
        if is_missed and not not_in_wheel(f"{top}/{inner}"):
            references.add(str(path.parent), path.name, folder.origin, folder.need, folder.use)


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
