"""Building and installing a configured CMake project."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.config.model import CMake, Scalar
from wheelset.host import patterns, process, report, storage
from wheelset.host.errors import WheelsetError, suggest
from wheelset.host.fingerprints import Fingerprints
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.build import Build
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.configure import Configuration
from wheelset.produce.cmake.decisions import decided_options, show_summary, used_toolkits
from wheelset.produce.cmake.defines import SCHEME_DIRS
from wheelset.produce.ninja import NinjaBuild
from wheelset.produce.produced import Produced, globs_beside, list_watched
from wheelset.target import resources
from wheelset.wheel.content import OnDisk, same_bytes
from wheelset.wheel.manifest import Entry


def configure_cmake(build: Build, cmake: CMake, versions: str) -> dict[str, Scalar]:
    """Configure if that is needed, and return the options that CMake decided."""
    configuration = Configuration(build, cmake, versions)
    configuration.ensure()
    if configuration.inputs.saved != configuration.state["inputs"]:
        configuration.save()
    decided = decided_options(configuration)
    if configuration.ran or build.plan.settings.configure_only:
        show_summary(configuration, decided)
    return decided


def why_configure(build: Build, cmake: CMake, versions: str) -> str:
    """Why a build would configure, or that it would not."""
    if not build.build_dir.is_current() or not build.build_dir.cmake.is_dir():
        return "this build dir is not configured"
    try:
        return Configuration(build, cmake, versions).explain() or "up to date"
    except WheelsetError as error:
        return f"would fail: {error.problems[0][0]}"


def current_decisions(build: Build, cmake: CMake, versions: str) -> dict[str, Scalar] | None:
    """The options that CMake decided, or None if a build would configure again."""
    if not build.build_dir.is_current():
        return None
    configuration = Configuration(build, cmake, versions)
    if configuration.explain():
        return None
    return decided_options(configuration)


def compile_cmake(build: Build, cmake: CMake, versions: str) -> Produced:
    """Build and install a project that `configure_cmake` has configured."""
    return build_cmake(build, Configuration(build, cmake, versions))


def build_cmake(build: Build, configuration: Configuration) -> Produced:
    plan, cmake = build.plan, configuration.cmake
    alone = [plan.config.parts[key].cmake for key in plan.parts_alone]
    targets = [name for part in alone for name in part.targets] or cmake.targets
    components = [name for part in alone for name in part.components] or cmake.components
    toolkits = used_toolkits(configuration)
    jobs = build.jobs(resources.MEMORY_PER_GPU_JOB if toolkits else resources.MEMORY_PER_JOB)
    uses_ninja = configuration.ninja and (configuration.folder / "build.ninja").exists()
    compiled = (_build_with_ninja if uses_ninja else _build_with_other)(configuration, targets, jobs)
    # CMake does not say which files it globbed.
    sources = (path for path in compiled.inputs if path.endswith(SOURCE_SUFFIXES) and build.is_source(path))
    watched = globs_beside(plan.root, map(Path, sources))
    if watched != configuration.state.get("watched") or configuration.state.get("dirty"):
        configuration.state["listing"] = list_watched(plan.root, watched)
    configuration.save(watched=watched, dirty=False)
    return Produced(
        entries=_install(build, configuration, components) if cmake.install else [],
        inputs=compiled.inputs | configuration.inputs.digests(),
        watched=watched + compiled.watched,
        library_dirs=[Path(path) for path in configuration.state["library_dirs"]],
        version_use=configuration.state["version_use"],
        toolkits=toolkits,
    )


def _compile(configuration: Configuration, targets: list[str], jobs: int, *more: str) -> None:
    command = [
        configuration.program.path,
        "--build",
        str(configuration.folder),
        "--config",
        _build_type(configuration),
        "--parallel",
        str(jobs),
        *more,
    ]
    command += ["--target", *targets] * bool(targets) + ["--verbose"] * (report.level == report.VERBOSE)
    try:
        process.run(command, what="the CMake build", env=configuration.env)
    except BaseException:
        configuration.save()
        raise


def _build_type(configuration: Configuration) -> str:
    entry = replies.read_cache(configuration.folder).get("CMAKE_BUILD_TYPE")
    return entry.value if entry and entry.value else configuration.build.plan.settings.build_type


def _build_with_ninja(configuration: Configuration, targets: list[str], jobs: int) -> Produced:
    assert configuration.ninja
    ninja = NinjaBuild(
        configuration.build,
        configuration.ninja,
        configuration.folder,
        configuration.folder,
        configuration.env,
    )
    if configuration.state.get("dirty"):
        ninja.discard_dead()
    ninja.discard_stale()
    _compile(configuration, targets, jobs)
    if ninja.inputs.changed():
        # Ninja does not know a header that it has just generated under the relative path that a cache reports.
        _compile(configuration, targets, jobs)
    return ninja.record(targets or ["all"])


def _build_with_other(configuration: Configuration, targets: list[str], jobs: int) -> Produced:
    """Other generators do not say what was read, so every source and header counts as an input."""
    prints = Fingerprints(configuration.state.get("sources"))
    built = configuration.state.get("built_at", 0)
    backdated = any(os.path.exists(path) and os.stat(path).st_mtime <= built for path in prints.changed())
    _compile(configuration, targets, jobs, *["--clean-first"] * backdated)
    files = patterns.expand(configuration.source, "**")
    prints.track(
        str(path)
        for path in files
        if path.name.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES) and path.is_file()
    )
    configuration.state |= {"sources": prints.saved, "built_at": time.time()}
    return Produced(inputs=prints.digests())


def _install(build: Build, configuration: Configuration, components: list[str]) -> list[Entry]:
    stage, api = build.build_dir.stage, configuration.file_api
    _check_destinations(build, configuration, api, components)
    # Nothing says which files an earlier install left, so each starts from an empty folder.
    storage.remove_tree(stage)
    for component in components or [""]:
        command = [
            configuration.program.path,
            "--install",
            str(configuration.folder),
            "--config",
            _build_type(configuration),
        ]
        process.run(
            command + ["--component", component] * bool(component),
            what="the CMake install",
            env=configuration.env,
            quiet=True,
        )
    inside = (build.build_dir.root, build.plan.root)
    entries = [
        entry
        for name, prefix in SCHEME_DIRS.items()
        if (stage / name).is_dir()
        for entry in build.collector.collect(stage / name, prefix, "CMake's install", inside)
    ]
    config = build.plan.config
    if not any(stage.glob("*/*")) and not (config.files or config.extensions):
        raise WheelsetError(
            "CMake installed nothing",
            "add install() rules, or write install = false and pick from {cmake} with a files rule",
        )
    _mark_copies(build, api, entries)
    return entries


def _check_destinations(
    build: Build, configuration: Configuration, api: replies.FileApi, components: list[str]
) -> None:
    stage = build.build_dir.stage
    known = {installer["component"] for installer in api.installers}
    for component in components:
        if component not in known:
            raise WheelsetError(f'CMake has no install component "{component}"', suggest(component, known))
    prefix = replies.read_cache(configuration.folder)["CMAKE_INSTALL_PREFIX"].value
    for installer in api.installers:
        chosen = installer["component"] in components if components else not installer.get("isExcludeFromAll")
        folder = Path(os.path.normpath(os.path.join(prefix, installer.get("destination", "."))))
        if chosen and (
            not folder.is_relative_to(stage)
            or folder == stage
            or folder.relative_to(stage).parts[0] not in (*SCHEME_DIRS, "null")
        ):
            raise WheelsetError(
                f"CMake would install to {folder}, which is outside the wheel",
                "use a relative DESTINATION, or one below ${SKBUILD_SCRIPTS_DIR}, ${SKBUILD_HEADERS_DIR} or ${SKBUILD_DATA_DIR}",
            )


def _mark_copies(build: Build, api: replies.FileApi, entries: list[Entry]) -> None:
    """A plain copy of a project's file is read from there, so that editing it needs no native build."""
    root = build.plan.root
    originals: dict[str, list[Path]] = {}
    for source in api.installed_sources():
        if source.is_relative_to(root) and not source.is_relative_to(build.build_dir.root):
            for path in patterns.expand(source, "**") if source.is_dir() else [source]:
                originals.setdefault(path.name, []).append(path)
    for entry in entries:
        entry.native = True
        candidates = [] if entry.real_path else originals.get(entry.path.rpartition("/")[2], [])
        for path in sorted(candidates, key=lambda path: _shared_tail(path.parts, entry.path.split("/")))[-1:]:
            if (
                path.is_file()
                and not looks_binary(entry.path, entry.content)
                and not build.ignored(str(path))
                and same_bytes(OnDisk(path), entry.content)
            ):
                entry.content, entry.copy_of = OnDisk(path), path.relative_to(root).as_posix()


def _shared_tail(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
