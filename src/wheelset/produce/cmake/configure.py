"""Running CMake, with the result that a clean build would have."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import changed_at, now_in, stamp_of
from wheelset.host.git import UPDATE_SUBMODULES, empty_submodules
from wheelset.produce.build import Build
from wheelset.produce.cmake import replies, stage, trace
from wheelset.produce.cmake.arguments import current_arguments
from wheelset.produce.cmake.changes import Change, compilers_changed, toolchain_changed
from wheelset.produce.cmake.defines import install_prefix, version_defines
from wheelset.produce.cmake.missing import missing_package_explained
from wheelset.produce.cmake.observe import add_earlier_run, observe
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.state import Arguments, Configured
from wheelset.produce.cmake.syntax import cache_script
from wheelset.produce.cmake.timeline import Timeline
from wheelset.produce.cmake.written import dates_of_rewritten, note_written, remove_rewritten, restore_dates
from wheelset.produce.inputs.unsettled import names_of
from wheelset.target.cross import python_objection


def configure(project: CMakeProject, arguments: Arguments, change: Change) -> None:
    report.step(f"configuring, because {change.reason}")
    # What CMake wrote to the stage is written anew, and a kept cache could make it skip that.
    afresh = change.spoils_cache or bool(project.state.staged.configured)
    try:
        overtaken = _configure(project, arguments, afresh=afresh)
    except WheelsetError:
        if not _may_have_refused_an_export(project):
            raise
        report.step("configuring again, with the wheel's folders spelled so that CMake will export them")
        project.state.spells_through_prefix = True
        arguments = current_arguments(project)
        overtaken = _configure(project, arguments, afresh=True)
    if overtaken:
        report.step(f"configuring again, because {names_of(project.build, overtaken)} changed meanwhile")
        overtaken = _configure(project, arguments, afresh=True)
    assert project.state.configured
    project.state.configured.inputs.unsettle(overtaken)
    project.save_state()


def _may_have_refused_an_export(project: CMakeProject) -> bool:
    """That happens only after the project's files have been read to the end, and the hook has reported."""
    if project.state.spells_through_prefix or not (project.folder / replies.REPORT).exists():
        return False
    return project.folder.is_relative_to(project.source) and any(project.folder.glob("**/CMakeFiles/Export"))


def _configure(project: CMakeProject, arguments: Arguments, *, afresh: bool) -> list[str]:
    """Returns the inputs that changed while CMake ran, so that it may have read either content."""
    state = project.state
    earlier = state.configured
    before = _what_was_seen(earlier)
    tools_changed = _tools_changed(project)
    # If this run fails or is interrupted, the next build must find the folder not configured.
    state.configured = None
    state.edits = arguments.edits
    state.write(project.build.build_dir)
    dates = dates_of_rewritten(project)
    if afresh:
        _discard_cache(project, tools_changed)

    started = now_in(project.build.build_dir.root)
    staged_before = stage.staged_files(project.build.build_dir)
    traced = _run_cmake(project, arguments, afresh)
    _note_staged(project, traced, staged_before)
    restore_dates(dates)
    configured = observe(project, arguments, traced)
    if earlier and not afresh:
        add_earlier_run(configured, earlier)
    configured.surroundings.period = [started, now_in(project.build.build_dir.root)]
    state.configured = configured

    return sorted(_overtaken(configured, traced.timeline, before) - state.written.keys())


def _note_staged(project: CMakeProject, traced: trace.Trace, before: set[str]) -> None:
    files = stage.staged_files(project.build.build_dir) - before
    project.state.staged.configured = sorted(files)
    project.state.staged.is_traced = files <= traced.written or not traced.programs - {"git"}


def _what_was_seen(configured: Configured | None) -> dict[str, str]:
    """The present digests of the files that CMake read. Those that it only listed have an empty one."""
    if configured is None:
        return {}
    configured.inputs.changed()
    listed = [path for matches in configured.surroundings.globs.values() for path in matches]
    return dict.fromkeys(listed, "") | configured.inputs.digests()


def _overtaken(configured: Configured, timeline: Timeline, before: dict[str, str]) -> set[str]:
    """The files that changed or appeared after CMake had looked."""
    started, _ = configured.surroundings.period
    overtaken = set()
    configured.inputs.changed()
    for path, digest in configured.inputs.digests().items():
        date = changed_at(stamp_of(path))
        if digest != before.get(path) and date > started and timeline.missed_edit(path, date):
            overtaken.add(path)
    for pattern, matches in configured.surroundings.globs.items():
        for path in filter(os.path.isfile, set(matches).difference(before)):
            date = changed_at(stamp_of(path))
            if date > started and timeline.missed_match(pattern, date):
                overtaken.add(path)
    return overtaken


def _discard_cache(project: CMakeProject, tools_changed: bool) -> None:
    """Objects stay unless the tools differ, and Ninja compiles again only those whose command lines change."""
    # CMake searches its install prefix, and must not find the last build there.
    stage.empty_stage(project.build.build_dir)
    if project.state.spells_through_prefix:
        install_prefix(project.build, project.config).mkdir(parents=True, exist_ok=True)
    remove_rewritten(project)
    if tools_changed:
        storage.remove_tree(project.folder)
        return
    storage.remove_tree(project.folder / "CMakeCache.txt")
    # What CMake found out about the compilers is in a folder named for its version. A target's ends in .dir.
    for path in list(project.folder.glob("CMakeFiles/[0-9]*.[0-9]*.[0-9]*")):
        if not path.name.endswith(".dir"):
            storage.remove_tree(path)


def _tools_changed(project: CMakeProject) -> bool:
    last = project.state.configured
    if last is None:
        return False
    generator = project.env["CMAKE_GENERATOR"]
    if last.arguments.variables.get("CMAKE_GENERATOR", generator) != generator:
        return True
    # A Ninja build notices another toolchain by itself.
    return compilers_changed(project, last) or (not project.ninja and toolchain_changed(project, last))


def _run_cmake(project: CMakeProject, arguments: Arguments, afresh: bool) -> trace.Trace:
    _write_scripts(project.build, arguments)
    replies.ask_file_api(project.folder)
    (project.folder / replies.REPORT).unlink(missing_ok=True)

    root = project.build.build_dir.root
    command: list[str | Path] = [project.program.path]
    if project.config.preset:
        command += ["--preset", project.config.preset]
    command += ["-S", project.source, "-B", project.folder, "-C", root / "defines.cmake"]
    command += arguments.arguments
    if arguments.edits:
        command += ["-C", root / "edits.cmake"]
    command += trace.trace_arguments(project.folder)
    hint = _failure_hint(project.build, arguments)
    has_succeeded = False
    try:
        what = "configuring with CMake"
        with missing_package_explained():
            process.run(
                command, what=what, env=project.env, cwd=project.source, hint=hint, hide=trace.ANNOUNCEMENT
            )
        has_succeeded = True
    finally:
        settings = project.build.plan.settings
        is_studied = settings.configure_only and settings.verbose
        traced = trace.take_trace(project.source, project.folder, keep=is_studied)
        note_written(project, traced, is_complete=has_succeeded and afresh)
        project.state.write(project.build.build_dir)
    return traced


def _write_scripts(build: Build, arguments: Arguments) -> None:
    build_dir = build.build_dir
    names = ("hook.cmake", "python.cmake", "batches.cmake", "msvc.cmake")
    scripts = [Path(__file__).with_name(name) for name in names]
    hook = "\n".join(script.read_text(encoding="utf-8") for script in scripts)
    forced = arguments.defines | version_defines(build.plan.version)
    build_dir.write(build_dir.root / "hook.cmake", hook)
    build_dir.write(
        build_dir.root / "defines.cmake", trace.QUIET_POLICIES + cache_script(arguments.defaults, forced)
    )
    build_dir.write(build_dir.root / "edits.cmake", cache_script({}, arguments.edits))


def _failure_hint(build: Build, arguments: Arguments) -> str | None:
    """The likeliest remedy, should CMake fail."""
    if arguments.edits:
        return "the CMake cache was edited by hand; -C fresh=true discards those edits"
    try:
        build.toolchain.compiler("CXX")
        build.toolchain.compiler("CC")
    except WheelsetError as error:
        message, hint = error.problems[0]
        if hint:
            return f"{message}; {hint}"
        return message
    if objection := python_objection(build.target):
        _, remedy = objection
        return f"if the project uses Python's headers, {remedy}"
    for folder in map(Path, empty_submodules(build.plan.root)):
        if folder.is_relative_to(build.plan.root):
            return f"the submodule {folder.relative_to(build.plan.root)} is empty; {UPDATE_SUBMODULES}"
    return None
