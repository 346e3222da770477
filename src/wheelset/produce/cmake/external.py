"""Projects that ExternalProject builds from local sources. It builds each once, and never looks at them again."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wheelset.host import report, storage
from wheelset.host.fingerprints import modified_at, stamp_of
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.inputs.edits import NATIVE_SUFFIXES
from wheelset.produce.inputs.globs import globs_beside, matches_of
from wheelset.produce.inputs.unsettled import names_of
from wheelset.produce.produced import Produced

# hook.cmake writes this, with a line for each project.
_LIST = "wheelset-external.txt"


class External(NamedTuple):
    name: str
    origin: str
    """A folder that is built where it is, or a folder or archive that is copied first."""
    is_copied: bool
    binary_dir: Path
    stamp_dir: Path


def follow_external_projects(project: CMakeProject) -> Produced:
    """Have the coming build repeat those whose sources have changed. Returns the sources."""
    known = project.state.external
    externals = list(_external_projects(project))
    if not externals and not known.saved:
        return Produced()
    before = known.digests()
    edited = set(known.changed())
    known.track(path for external in externals for path in _sources(project, external))
    added_or_removed = before.keys() ^ known.saved.keys()
    for external in externals:
        changed = [path for path in edited | added_or_removed if Path(path).is_relative_to(external.origin)]
        if changed and _stamps(external, "download"):
            report.detail(
                f"building {external.name} again, because {names_of(project.build, changed)} changed"
            )
            is_plain_edit = added_or_removed.isdisjoint(changed) and _are_newer(changed, external.binary_dir)
            _reset(project, external, is_plain_edit=is_plain_edit)
    project.save_state()

    tree = project.build.sources
    # Nothing says which of them the project's own build reads, and an sdist may leave out the rest.
    produced = Produced(inputs=known.digests(), uncertain=set(known.saved))
    produced.watched = globs_beside(tree.root, filter(tree.is_in_any_checkout, known.saved), is_guess=False)
    return produced


def _external_projects(project: CMakeProject) -> Iterator[External]:
    file = project.folder / _LIST
    if not file.exists():
        return
    for line in os.fsdecode(file.read_bytes()).splitlines():
        name, url, source_dir, binary_dir, stamp_dir = line.split("\t")
        origin = os.path.normpath(url.removeprefix("file://") or source_dir)
        # One that is built among its sources cannot be told from them.
        is_built_apart = Path(binary_dir).is_relative_to(project.folder)
        if url and not Path(source_dir).is_relative_to(project.folder):
            # Copying again would delete that folder, with any edits.
            continue
        if is_built_apart and os.path.isabs(origin) and not Path(origin).is_relative_to(project.folder):
            yield External(name, origin, bool(url), Path(binary_dir), Path(stamp_dir))


def _sources(project: CMakeProject, external: External) -> list[str]:
    if os.path.isfile(external.origin):
        return [external.origin]
    paths = matches_of(os.path.join(external.origin, "**"))
    tree = project.build.sources
    paths = [path for path in paths if path.endswith(NATIVE_SUFFIXES) and tree.holds(path)]
    if tree.is_ignored(external.origin, True):
        return paths
    return [path for path in paths if not tree.is_ignored(path)]


def _stamps(external: External, step: str) -> list[Path]:
    """With several build types, each has a folder of its own."""
    return list(external.stamp_dir.glob(f"**/{external.name}-{step}"))


def _are_newer(paths: list[str], folder: Path) -> bool:
    built = max((modified_at(stamp_of(path)) for path in folder.rglob("*")), default=0)
    return all(modified_at(stamp_of(path)) > built for path in paths)


def _reset(project: CMakeProject, external: External, *, is_plain_edit: bool) -> None:
    """Its own build goes by dates, so it can follow a plain edit and nothing else."""
    step = "build"
    if external.is_copied or not is_plain_edit:
        step = "download"
        if not external.stamp_dir.is_relative_to(external.binary_dir):
            storage.remove_tree(external.binary_dir)
            external.binary_dir.mkdir(parents=True)
    for stamp in _stamps(external, step):
        stamp.unlink()
    # Otherwise CMake keeps an installed file whose date is within a second of the new one's.
    project.env["CMAKE_INSTALL_ALWAYS"] = "1"
