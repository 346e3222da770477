"""Building with Make, Visual Studio or Xcode. These keep no log of their steps, so in doubt all is built again."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from wheelset.host import patterns
from wheelset.host.fingerprints import UNSETTLED, changed_at, modified_at, now_in, stamp_of
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.inputs.command_lines import CommandReader
from wheelset.produce.inputs.depfiles import read_depfile
from wheelset.produce.inputs.probes import DATE, probed_names
from wheelset.produce.inputs.search import Search
from wheelset.produce.inputs.unsettled import warn_of_unsettled
from wheelset.produce.produced import Produced
from wheelset.produce.toolchain.identity import LIBRARY_VARIABLES, SEARCH_VARIABLES, folders_in

_CODE_SUFFIXES = SOURCE_SUFFIXES + HEADER_SUFFIXES
_NANOSECONDS = 1e9
_CLEANED = re.compile(r'^  "(.+)"$', re.MULTILINE)


def build_with_other_generator(
    project: CMakeProject, build: Callable[[], None], clean: Callable[[], None]
) -> Produced:
    state = project.state
    generated = _declared_outputs(project)
    if _dates_would_mislead(project):
        clean()
    # Known before the build, these are compared even if it is killed.
    for path in _own_code(project):
        state.sources.digest(path)
    started = now_in(project.folder)
    state.built_at = started / _NANOSECONDS
    project.save_state()
    try:
        build()
    finally:
        overtaken = _review(project, started, generated)
        project.save_state()
    if overtaken:
        warn_of_unsettled(project.build, overtaken)
    return Produced(inputs=state.sources.digests(), generated=generated, lookups=state.search.lookups)


def _dates_would_mislead(project: CMakeProject) -> bool:
    state = project.state
    was_unsettled = UNSETTLED in state.sources.digests().values()
    changed = state.sources.changed()
    if was_unsettled or state.search.changed(state.sources.saved):
        return True
    for path in changed:
        is_backdated = modified_at(stamp_of(path)) <= state.built_at * _NANOSECONDS
        if is_backdated or not path.endswith(_CODE_SUFFIXES):
            return True
    return False


def _review(project: CMakeProject, started: int, generated: set[str]) -> list[str]:
    """Note what was read. Returns the project's sources that changed meanwhile."""
    state = project.state
    read, folders, names = _reported(project)
    files = {
        path for path in read.union(_own_code(project)) if not path.startswith(f"{project.folder}{os.sep}")
    }
    unknown = [path for path in files - state.sources.saved.keys() if changed_at(stamp_of(path)) > started]
    # A new file among the project's own may be one that the build generates.
    overtaken = state.sources.changed() + [
        path for path in unknown if not path.startswith(str(project.source))
    ]
    overtaken = [path for path in overtaken if path not in generated]
    state.sources.track(sorted(files))
    state.sources.unsettle(path for path in overtaken if path in files)
    for path in read:
        names.update(probed_names(path))
    folders.update(os.path.dirname(path) for path in read)
    state.search = Search.run(folders, names - {DATE}, read & files)
    state.built_at = now_in(project.folder) / _NANOSECONDS
    return overtaken


def _declared_outputs(project: CMakeProject) -> set[str]:
    """What Make's rules write outside its folder. CMake lists that for the target `clean`."""
    outputs: set[str] = set()
    for script in project.folder.glob("**/CMakeFiles/*.dir/cmake_clean.cmake"):
        spellings = _CLEANED.findall(os.fsdecode(script.read_bytes()))
        outputs.update(os.path.normpath(script.parents[2] / spelling) for spelling in spellings)
    return {path for path in outputs if not path.startswith(f"{project.folder}{os.sep}")}


def _own_code(project: CMakeProject) -> list[str]:
    """Only Make leaves dependency files, so every source and header counts as an input."""
    paths = [
        str(path) for path in patterns.expand(project.source, "**") if path.name.endswith(_CODE_SUFFIXES)
    ]
    return [path for path in paths if project.build.sources.holds(path) and os.path.isfile(path)]


def _reported(project: CMakeProject) -> tuple[set[str], set[str], set[str]]:
    """The files that Make's compilers and linkers read, the folders that they searched, and the libraries' names."""
    read: set[str] = set()
    folders = set(folders_in(SEARCH_VARIABLES + LIBRARY_VARIABLES, project.env, project.folder))
    names: set[str] = set()
    for target in project.folder.glob("**/CMakeFiles/*.dir"):
        cwd = str(target.parent.parent)
        for depfile in target.glob("**/*.o.d"):
            read |= read_depfile(str(depfile), cwd)
        for file in (target / "flags.make", target / "link.txt"):
            if file.exists():
                mentions = CommandReader(cwd).read(os.fsdecode(file.read_bytes()))
                read |= mentions.files | mentions.libraries([])
                read.update(*(read_depfile(depfile, cwd) for depfile in mentions.depfiles))
                folders.update(mentions.search_dirs)
                names |= mentions.library_names
    return read, folders, names
