"""Running CMake: only when something has changed, and then with the result that a clean build would have."""

from __future__ import annotations

from pathlib import Path

from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import Fingerprints
from wheelset.produce.build import Build
from wheelset.produce.cmake import replies, scan
from wheelset.produce.cmake.arguments import current_arguments
from wheelset.produce.cmake.changes import compiler_stamp, compilers_changed, find_change
from wheelset.produce.cmake.defines import version_defines
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.state import Arguments, CMakeState, Configured
from wheelset.produce.cmake.syntax import cache_script
from wheelset.produce.produced import list_watched
from wheelset.target.cross import python_objection


def configure_if_needed(project: CMakeProject) -> bool:
    """Run CMake, unless its last result still holds. Returns whether it ran."""
    last = project.state.configured
    stamps_before = dict(last.inputs.saved) if last else {}
    arguments = current_arguments(project)
    change = find_change(project, arguments)
    if change is None:
        if last and last.inputs.saved != stamps_before:
            # Files that were only touched need not be read again.
            project.state.write(project.build.build_dir)
        return False

    if change.spoils_cache:
        _discard_cache(project, arguments)
    report.step(f"configuring, because {change.reason}")
    _run_cmake(project, arguments)
    project.state.configured = _record_run(project, arguments)
    project.save_state()
    return True


def _discard_cache(project: CMakeProject, arguments: Arguments) -> None:
    """Objects stay unless the tools differ, and Ninja compiles again only those whose command lines change."""
    tools_changed = _tools_changed(project)
    project.state = CMakeState(edits=arguments.edits, watched=project.state.watched)
    project.state.write(project.build.build_dir)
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
    return compilers_changed(project, last)


def _run_cmake(project: CMakeProject, arguments: Arguments) -> None:
    # If this run fails or is interrupted, the next build must find the folder not configured.
    CMakeState(edits=arguments.edits).write(project.build.build_dir)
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
    hint = _failure_hint(project.build, arguments)
    process.run(command, what="configuring with CMake", env=project.env, cwd=project.source, hint=hint)


def _write_scripts(build: Build, arguments: Arguments) -> None:
    build_dir = build.build_dir
    hook = Path(__file__).with_name("hook.cmake").read_text(encoding="utf-8")
    forced = arguments.defines | version_defines(build.plan.version)
    build_dir.write(build_dir.root / "hook.cmake", hook)
    build_dir.write(build_dir.root / "defines.cmake", cache_script(arguments.defaults, forced))
    build_dir.write(build_dir.root / "edits.cmake", cache_script({}, arguments.edits))


def _failure_hint(build: Build, arguments: Arguments) -> str | None:
    """The likeliest remedy, should CMake fail."""
    if arguments.edits:
        return "fresh=true discards the edits of the cache"
    try:
        build.toolchain.compiler("CXX")
    except WheelsetError as error:
        message, hint = error.problems[0]
        if hint:
            return f"{message}; {hint}"
        return message
    if objection := python_objection(build.target):
        _, remedy = objection
        return f"if the project uses Python's headers, {remedy}"
    checkout = build.plan.checkout
    if checkout and (empty := checkout.empty_submodules()):
        return f"the submodule {empty[0]} is empty; run `git submodule update --init --recursive`"
    return None


def _record_run(project: CMakeProject, arguments: Arguments) -> Configured:
    build = project.build
    api = project.file_api()
    inputs = Fingerprints()
    inputs.track(_files_read(project, api))
    if not (project.folder / replies.REPORT).exists():
        raise WheelsetError(
            "CMAKE_PROJECT_INCLUDE was replaced, and wheelset needs its own",
            "set it in tool.wheelset.cmake.defines, where both are kept",
        )

    reported = replies.read_report(project.folder)
    compilers = [reported[name] for name in ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER") if name in reported]
    text = scan.project_text(build.plan.root, inputs.saved)
    return Configured(
        arguments=arguments,
        version=version_defines(build.plan.version),
        inputs=inputs,
        read_variables={name: build.toolchain.env.get(name) for name in scan.variables_read(text)},
        compilers={path: compiler_stamp(path) for path in compilers},
        library_dirs=api.library_dirs(),
        version_use=scan.version_use(text),
        listing=list_watched(build.plan.root, project.state.watched),
    )


def _files_read(project: CMakeProject, api: replies.FileApi) -> list[str]:
    """The files that CMake read, apart from the scripts that wheelset wrote for it."""
    paths = api.configure_inputs()
    if project.config.preset:
        paths.append(str(project.source / "CMakePresets.json"))
        paths.append(str(project.source / "CMakeUserPresets.json"))
    return [path for path in paths if Path(path).parent != project.build.build_dir.root]
