"""From what a run of CMake leaves behind, to the record of what it depended on."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import Fingerprints
from wheelset.produce.cmake import replies, scan
from wheelset.produce.cmake.defines import version_defines
from wheelset.produce.cmake.machine import (
    COMPILERS,
    compiler_stamp,
    descriptions_of,
    programs_on_path,
    toolchain_of,
)
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.state import SCRIPTS, Arguments, Configured, Surroundings
from wheelset.produce.cmake.trace import Trace
from wheelset.produce.inputs.globs import list_watched, matches_of
from wheelset.produce.inputs.search import Search
from wheelset.produce.produced import most_version_use
from wheelset.target.python import is_temporary


def observe(project: CMakeProject, arguments: Arguments, trace: Trace) -> Configured:
    build = project.build
    api = project.file_api()
    scripts = _own_inputs(project, api.configure_inputs())
    if not (project.folder / replies.REPORT).exists():
        raise WheelsetError(
            "CMAKE_PROJECT_INCLUDE was overridden, "
            "so the script with which wheelset follows CMake did not run",
            "set it in tool.wheelset.cmake.defines instead, "
            "so that both your script and wheelset's are included",
        )
    reported = replies.read_report(project.folder)
    # Another variant may write other contents to a file in the source tree.
    # A log that is only appended to changes with every run, and CMake does not depend on it.
    logs = trace.updated - trace.copies.keys()
    others = _own_inputs(project, trace.read | (trace.written - logs))
    inputs = Fingerprints()
    inputs.track(sorted({*scripts, *others, *_preset_files(project)}))

    compilers = {language: reported.get(f"CMAKE_{language}_COMPILER") for language in COMPILERS}
    found = {language: path for language, path in compilers.items() if path}
    own_text = scan.joined_text(filter(build.sources.holds, scripts))
    variables = scan.variables_read(scan.joined_text(scripts))
    return Configured(
        arguments=arguments,
        version=version_defines(build.plan.version),
        inputs=inputs,
        read_variables={name: process.variable(name, build.toolchain.env) for name in variables},
        compilers={path: compiler_stamp(path) for path in found.values()},
        library_dirs=api.library_dirs(),
        version_use=scan.version_use(own_text),
        listing=list_watched(build.plan.root, project.state.watched),
        surroundings=Surroundings(
            globs={glob: matches_of(glob) for glob in _own_inputs(project, trace.globs | trace.tested)},
            installed=_own_inputs(project, trace.installed),
            copied_modules=_copied_modules(project, trace, scripts),
            search=_search(project, trace, reported),
            languages=sorted(found),
            toolchain=toolchain_of(project, found, found.values()),
            programs=programs_on_path(project, trace.finds.programs),
            commit=build.plan.commit if "git" in trace.programs else None,
            descriptions=descriptions_of(project, map(json.dumps, trace.describe_commands)),
            runs_programs=bool(trace.programs - {"git"}),
            own_variables=scan.variables_read(own_text),
        ),
    )


def add_earlier_run(configured: Configured, earlier: Configured) -> None:
    """A run that keeps the cache skips the reads and searches whose results are there, and still depends on them."""
    configured.inputs.saved = earlier.inputs.saved | configured.inputs.saved
    configured.inputs.changed()
    configured.read_variables = earlier.read_variables | configured.read_variables
    configured.version_use = most_version_use(configured.version_use, earlier.version_use)
    now = configured.surroundings
    before = earlier.surroundings
    now.globs |= {glob: matches_of(glob) for glob in before.globs.keys() - now.globs.keys()}
    now.search = Search.run(
        {*now.search.listings, *before.search.listings}, {*now.search.names, *before.search.names}
    )
    now.programs = before.programs | now.programs
    now.own_variables = sorted({*now.own_variables, *before.own_variables})
    now.runs_programs |= before.runs_programs


def _own_inputs(project: CMakeProject, paths: Iterable[str]) -> list[str]:
    """Without what CMake itself makes, and the scripts that wheelset wrote for it."""
    build_dir = project.build.build_dir
    scripts = {str(build_dir.root / name) for name in SCRIPTS}
    own = [path for path in paths if path not in scripts]
    return sorted(
        path for path in own if not any(map(Path(path).is_relative_to, (project.folder, build_dir.stage)))
    )


def _copied_modules(project: CMakeProject, trace: Trace, scripts: list[str]) -> dict[str, str]:
    modules = set(filter(project.build.sources.is_module, trace.only_copied)).difference(scripts)
    return {copy: source for copy, source in trace.copies.items() if source in modules}


def _preset_files(project: CMakeProject) -> list[str]:
    if not project.config.preset:
        return []
    return [str(project.source / name) for name in ("CMakePresets.json", "CMakeUserPresets.json")]


def _search(project: CMakeProject, trace: Trace, reported: dict[str, str]) -> Search:
    names = trace.finds.names(reported.get("CMAKE_LIBRARY_ARCHITECTURE", ""))
    if not names:
        return Search()
    folders = set(trace.finds.hints)
    for variable in ("CMAKE_PREFIX_PATH", "CMAKE_SYSTEM_PREFIX_PATH"):
        folders.update(reported.get(variable, "").split(";"))
    for variable, value in project.env.items():
        if variable in ("CMAKE_PREFIX_PATH", "CMAKE_INCLUDE_PATH", "CMAKE_LIBRARY_PATH") or variable.endswith(
            "_ROOT"
        ):
            folders.update(value.split(os.pathsep))
    lasting = [
        os.path.normpath(folder) for folder in folders if os.path.isabs(folder) and not is_temporary(folder)
    ]
    return Search.run(_own_inputs(project, lasting), names)
