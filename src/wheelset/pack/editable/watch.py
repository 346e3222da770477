"""What an import looks at to tell whether an editable install's binaries are stale."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.fingerprints import digest_of, stamp_of
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.pack.editable.state import Stamp, WatchedSources
from wheelset.produce.build import Build
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.produced import Produced

# An import must stay fast, and these hold thousands of headers that only an upgrade changes.
_SYSTEM_DIRS = ("/usr/", "/lib/", "/lib64/", "/Library/", "/Applications/")


def watched_sources(build: Build, produced: Produced) -> WatchedSources:
    tree = build.sources.with_sources(produced.inputs)
    inputs = _inputs(build, tree, produced)
    folders = {Path(folder) for folder in produced.lookups.folders if tree.holds_folder(folder)}
    suffixes = {os.sep + os.path.basename(name) for name in produced.lookups.names}
    suffixes.update(os.sep + os.path.basename(path) for path in inputs if path.endswith(HEADER_SUFFIXES))
    for glob in [*map(tree.absolute, produced.watched), *filter(tree.holds, produced.globs)]:
        folders.update(_folders_of_glob(tree, glob))
        name = os.path.basename(glob)
        ending = name.rpartition("*")[2] if "*" in name else os.sep + name
        if ending:
            suffixes.add(ending)
    listings = {str(folder): (stamp_of(folder), os.listdir(folder)) for folder in folders if folder.is_dir()}
    return WatchedSources(inputs, listings, sorted(suffixes))


def _inputs(build: Build, tree: SourceTree, produced: Produced) -> dict[str, tuple[Stamp, str]]:
    digests = {}
    for path, digest in (produced.inputs | produced.prebuilt).items():
        if path not in produced.generated and (tree.holds(path) or _is_users_dependency(build, path)):
            digests[path] = digest
    if build.plan.settings.rebuild:
        pyproject = build.plan.root / "pyproject.toml"
        digests[str(pyproject)] = digest_of(pyproject)
    inputs = {}
    for path, digest in digests.items():
        stamp = stamp_of(path)
        if digest_of(path) != digest:
            # It was edited during the build, or since the precompiled wheel was built. No file has this stamp.
            stamp = [0]
        inputs[path] = (stamp, digest)
    return inputs


def _is_users_dependency(build: Build, path: str) -> bool:
    """Such as a library that they build themselves, and name in LDFLAGS."""
    python = build.plan.target.python
    others = (str(build.build_dir.root), python.prefix, python.base_prefix, *python.site_dirs)
    return not path.startswith((*_SYSTEM_DIRS, *(os.path.join(folder, "") for folder in others)))


def _folders_of_glob(tree: SourceTree, glob: str) -> list[Path]:
    """The folders in which a new file could match a glob."""
    base, pattern = patterns.split_at_wildcard(tree.root, glob)
    if not pattern:
        return [base.parent]
    folders = [base]
    if "/" in pattern or "**" in pattern:
        folders += [
            path for path in patterns.expand(base, "**") if path.is_dir() and tree.holds_folder(str(path))
        ]
    return folders
