"""What an import looks at to tell whether an editable install's binaries are stale."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.host import patterns
from wheelset.host.fingerprints import UNSETTLED, digest_of, stamp_of
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.pack.editable.state import Stamp, WatchedSources
from wheelset.produce.build import Build
from wheelset.produce.inputs.globs import changed_match
from wheelset.produce.inputs.search import Search, names_for
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.produced import Produced
from wheelset.target.python import is_temporary
from wheelset.wheel.content import OnDisk

# An import must stay fast, and these hold thousands of headers that only an upgrade changes.
_SYSTEM_DIRS = ("/usr/", "/lib/", "/lib64/", "/bin/", "/etc/", "/Library/", "/Applications/")
# No file has this stamp, so its digest is always compared.
_NO_STAMP = [0]


def watched_sources(build: Build, produced: Produced, live: Iterable[str]) -> WatchedSources:
    """`live` holds the files that the install follows without a build."""
    tree = build.sources.with_sources(produced.inputs)
    inputs = _inputs(build, tree, produced, set(live))
    expanded = {glob: matches for glob, matches in produced.globs.items() if tree.holds(glob)}
    added = changed_match(expanded)
    if added and added not in produced.generated and tree.holds(added) and os.path.isfile(added):
        # It came during the build, and the listings below would take it for known.
        inputs[added] = (_NO_STAMP, UNSETTLED)

    present = {glob: False for glob in expanded if not patterns.split_at_wildcard(tree.root, glob)[1]}
    for matches in (*expanded.values(), produced.lookups.found):
        present |= dict.fromkeys(filter(tree.holds, matches), True)
    present = {path: present[path] for path in present.keys() - inputs.keys() - produced.generated}

    search_dirs = sorted(folder for folder in produced.lookups.folders if tree.holds_folder(folder))
    headers = [path for path in inputs if path.endswith(HEADER_SUFFIXES)]
    search_names = sorted(produced.lookups.names | names_for(headers))
    folders = set(map(Path, Search.run(search_dirs, search_names).listed_folders))

    globs = [*map(tree.absolute, produced.watched), *(expanded.keys() - present.keys() - inputs.keys())]
    for glob in globs:
        folders.update(_folders_of_glob(tree, glob))
    existing = {_nearest_existing(folder) for folder in folders}
    listings = {str(folder): (stamp_of(folder), os.listdir(folder)) for folder in existing}
    expressions = sorted({_expression(tree, glob) for glob in globs})
    return WatchedSources(inputs, present, listings, expressions, search_dirs, search_names)


def _inputs(
    build: Build, tree: SourceTree, produced: Produced, live: set[str]
) -> dict[str, tuple[Stamp, str]]:
    digests = {path: digest for path, digest in produced.prebuilt.items() if path not in live}
    digests |= {
        path: digest_of(path) for path in _picked_up(produced) - live - digests.keys() if tree.holds(path)
    }
    digests |= produced.inputs | produced.templates
    if build.plan.settings.rebuild:
        pyproject = build.plan.root / "pyproject.toml"
        digests[str(pyproject)] = digest_of(pyproject)
    inputs = {}
    for path, digest in digests.items():
        if path in produced.generated or not (tree.holds(path) or _is_users_dependency(build, path)):
            continue
        stamp = stamp_of(path)
        if digest_of(path) != digest:
            # It was edited during the build, or since the precompiled wheel was built.
            stamp = _NO_STAMP
        inputs[path] = (stamp, digest)
    return inputs


def _picked_up(produced: Produced) -> set[str]:
    """The binaries that something outside wheelset builds. The install has copies of them."""
    paths = set()
    for entry in produced.entries:
        if entry.native and isinstance(entry.content, OnDisk) and looks_binary(entry.path, entry.content):
            paths.add(entry.content.path)
    return paths - produced.generated


def _is_users_dependency(build: Build, path: str) -> bool:
    """Such as a library that they build themselves, and name in LDFLAGS."""
    python = build.plan.target.python
    others = (str(build.build_dir.root), python.prefix, python.base_prefix, *python.site_dirs)
    is_in_environment = "site-packages" in path or is_temporary(path)
    return not is_in_environment and not path.startswith(
        (*_SYSTEM_DIRS, *(os.path.join(folder, "") for folder in others))
    )


def _folders_of_glob(tree: SourceTree, glob: str) -> list[Path]:
    """The folders in which a new file could match a glob."""
    base, pattern = patterns.split_at_wildcard(tree.root, glob)
    if not pattern and not base.is_dir():
        return []
    folders = [base]
    if not pattern or "/" in pattern or "**" in pattern:
        folders += [
            path for path in patterns.expand(base, "**") if path.is_dir() and tree.holds_folder(str(path))
        ]
    return folders


def _expression(tree: SourceTree, glob: str) -> str:
    base, pattern = patterns.split_at_wildcard(tree.root, glob)
    if not pattern:
        return re.escape(base.as_posix()) + r"(?:/|\Z)"
    return re.escape(f"{base.as_posix()}/") + patterns.compile_glob(pattern).pattern


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.is_dir())
