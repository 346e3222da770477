"""Whether CMake must run again, and why."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from wheelset.host import process
from wheelset.host.paths import relative_path
from wheelset.produce.cmake import scan
from wheelset.produce.cmake.defines import version_defines
from wheelset.produce.cmake.machine import (
    compiler_stamp,
    descriptions_of,
    programs_on_path,
    toolchain_of,
)
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.state import SCRIPTS, Arguments, Configured, Defines
from wheelset.produce.inputs.globs import changed_match, list_watched
from wheelset.produce.inputs.unsettled import names_of

NOT_CONFIGURED = "this build dir is not configured"
_STATE = "SKBUILD_STATE"
_INTERNAL = re.compile(r"WHEELSET_(?!VARIANT$)")


class Change(NamedTuple):
    reason: str
    spoils_cache: bool
    """Whether it could leave a stale value in CMake's cache."""


def find_change(project: CMakeProject, arguments: Arguments) -> Change | None:
    """The first reason to run CMake, or None if its last result still holds."""
    last = project.state.configured
    if last is None or not (project.folder / "CMakeCache.txt").exists():
        return Change(NOT_CONFIGURED, spoils_cache=True)

    arguments = _without_unread_state(project, last.arguments, arguments)
    reason = _changed_arguments(last.arguments, arguments) or _changed_inputs(project, last)
    if not reason and not project.state.staged.is_traced:
        reason = "a program that CMake runs may write files into the wheel"
    if reason:
        return Change(reason, spoils_cache=True)

    plan = project.build.plan
    if last.version != version_defines(plan.version):
        return Change("the version changed", spoils_cache=False)
    if last.surroundings.commit not in (None, plan.commit):
        return Change("the project runs git, and the commit changed", spoils_cache=False)
    if last.surroundings.descriptions != descriptions_of(project, last.surroundings.descriptions):
        return Change("the project runs git describe, and its answer changed", spoils_cache=False)
    if last.listing != list_watched(plan.root, project.state.watched):
        return Change("a source file was added or removed", spoils_cache=False)
    return None


def _without_unread_state(project: CMakeProject, last: Arguments, now: Arguments) -> Arguments:
    """Going from `pip install .` to `pip install -e .` changes nothing for a project that never asks which it is."""
    before = last.defines.get(_STATE)
    if before is None or before == now.defines[_STATE]:
        return now
    assert project.state.configured
    own_scripts = {str(project.build.build_dir.root / name) for name in SCRIPTS}
    files = {*project.file_api().read_files(), *project.state.configured.inputs.saved} - own_scripts
    if _STATE.encode() in scan.joined_text(files):
        return now
    return now._replace(defines=now.defines | {_STATE: before})


def _changed_arguments(last: Arguments, now: Arguments) -> str | None:
    reason = (
        _changed_entries(last.edits, now.edits)
        or _changed_entries(_public(last.defines), _public(now.defines))
        or _changed_entries(last.variables, now.variables)
        or _changed_entries(_public(last.defaults), _public(now.defaults))
    )
    if reason:
        return reason
    if last != now:
        return "CMake or its arguments changed"
    return None


def _public(defines: Defines) -> Defines:
    """Without those that carry the configuration to wheelset's own scripts, which mean nothing to a user."""
    return {name: value for name, value in defines.items() if not _INTERNAL.match(name)}


def _changed_entries(last: Mapping[str, object], now: Mapping[str, object]) -> str | None:
    names = [name for name in {**last, **now} if last.get(name) != now.get(name)]
    if not names:
        return None
    listed = ", ".join(names[:4])
    if names[0] in now:
        return f"{listed} changed"
    return f"{listed} is no longer set"


def _changed_inputs(project: CMakeProject, last: Configured) -> str | None:
    build = project.build
    if project.program.path in build.build_dir.outdated:
        return "CMake or its arguments changed"
    if compilers_changed(project, last) or toolchain_changed(project, last):
        return "a compiler changed, or a variable that steers it"
    if changed := build.build_dir.changed_files(last.inputs):
        return f"{relative_path(changed[0], build.plan.root)} changed"
    for name, value in last.read_variables.items():
        if process.variable(name, build.toolchain.env) != value:
            return f"{name} changed"
    surroundings = last.surroundings
    if path := changed_match(surroundings.globs) or min(surroundings.search.changed(), default=None):
        return f"{names_of(build, [path])} was added or removed"
    return _changed_entries(surroundings.programs, programs_on_path(project, surroundings.programs))


def toolchain_changed(project: CMakeProject, last: Configured) -> bool:
    surroundings = last.surroundings
    if not surroundings.toolchain:
        return False
    return surroundings.toolchain != toolchain_of(project, surroundings.languages, last.compilers)


def compilers_changed(project: CMakeProject, last: Configured) -> bool:
    outdated = project.build.build_dir.outdated
    for path, stamp in last.compilers.items():
        if compiler_stamp(path) != stamp or os.path.normpath(path) in outdated:
            return True
    return False
