"""Telling apart two states of a project's sources that have the same commit, or none.

Jobs that build different halves of a split read different files, and must still agree. So this goes by what the
sources are, and not by what was read.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from wheelset.host.fingerprints import digest_of
from wheelset.host.git import Checkout
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.build import Build
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.produced import Produced
from wheelset.wheel.build_record import short_hash

# An untracked file of any other kind, such as a log, may come from the job itself.
NATIVE_SUFFIXES = (
    *SOURCE_SUFFIXES, *HEADER_SUFFIXES,
    "CMakeLists.txt", ".cmake", ".in", "Makefile", ".mk", ".map", ".lds", ".def", ".asm", ".proto", ".rs",
)  # fmt: skip


def uncommitted_edits(build: Build, produced: Produced) -> str:
    """A hash of how the native sources differ from the commit's, or of them all without one. Empty if they do not."""
    tree = build.sources
    plan = build.plan
    if plan.checkout and plan.commit and tree.work_tree:
        changed, untracked = _uncommitted(Checkout(tree.work_tree, plan.env))
        edited = {path: state for path, state in changed.items() if not tree.is_module(path)}
        edited |= {path: changed[path] for path in changed.keys() & produced.configured}
    else:
        untracked = list(_all_files(tree, skip_ignored=not plan.project.sdist))
        edited = {}
    untracked = [path for path in untracked if path not in produced.generated and tree.holds(path)]

    stamp = plan.project.sdist
    if stamp and stamp.sources in (
        None,
        hash_native_files({tree.relative(path): path for path in untracked}),
    ):
        return ""
    for path in untracked:
        if path.endswith(NATIVE_SUFFIXES) or path in produced.configured:
            edited[path] = digest_of(path)
    states = {tree.relative(path): state for path, state in edited.items() if path not in produced.generated}
    return short_hash(states) if states else ""


def has_edits(checkout: Checkout) -> bool:
    changed, untracked = _uncommitted(checkout)
    if any(not path.endswith(".py") for path in changed):
        return True
    return any(path.endswith(NATIVE_SUFFIXES) for path in untracked)


def hash_native_files(files: Mapping[str, str]) -> str:
    """`files` has each one's path relative to the project, and its place on disk."""
    return short_hash(
        {path: digest_of(file) for path, file in files.items() if path.endswith(NATIVE_SUFFIXES)}
    )


def _uncommitted(checkout: Checkout) -> tuple[Mapping[str, str], list[str]]:
    """The state of each tracked file or submodule that differs from the commit, and the untracked files."""
    changed = {}
    untracked = _ask_paths(checkout, "ls-files", "-z", "--others", "--exclude-standard")
    for path in _ask_paths(
        checkout, "diff", "-z", "--name-only", "--relative", "--ignore-submodules=none", "HEAD"
    ):
        if not os.path.exists(os.path.join(path, ".git")):
            changed[path] = digest_of(path)
            continue
        submodule = Checkout(Path(path), checkout.env)
        inner_changed, inner_untracked = _uncommitted(submodule)
        changed.update(inner_changed)
        untracked += inner_untracked
        if submodule.commit != checkout.ask(
            "rev-parse", f"HEAD:./{Path(path).relative_to(checkout.root).as_posix()}"
        ):
            changed[path] = str(submodule.commit)
    return changed, untracked


def _ask_paths(checkout: Checkout, *arguments: str) -> list[str]:
    output = checkout.ask("--no-optional-locks", *arguments) or ""
    return [os.path.normpath(checkout.root / name) for name in output.split("\0") if name]


def _all_files(tree: SourceTree, *, skip_ignored: bool) -> Iterator[str]:
    def counts(path: str, is_folder: bool) -> bool:
        if is_folder and (
            not tree.holds_folder(path) or os.path.exists(os.path.join(path, "CMakeCache.txt"))
        ):
            return False
        return not (skip_ignored and tree.is_ignored(path, is_folder))

    for top in tree.tops:
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if counts(os.path.join(folder, name), True)]
            paths = [os.path.join(folder, name) for name in names]
            yield from (path for path in paths if counts(path, False))
