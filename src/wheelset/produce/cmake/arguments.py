"""Working out all that CMake would be given now."""

from __future__ import annotations

import re
from pathlib import Path

from wheelset.config.cmake_args import MULTI_CONFIG_NINJA, environment_args, parse_cmake_args
from wheelset.config.settings import BUILD_TYPES
from wheelset.config.skbuild_variables import is_assignment
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.produce.cmake import defines, replies
from wheelset.produce.cmake.batches import batch_defines
from wheelset.produce.cmake.cross import cross_defines
from wheelset.produce.cmake.msvc import msvc_defines
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.state import Arguments, Defines

# CMake reads these only on its first run. Those that the project's own files read are found by a search.
_VARIABLES = re.compile(
    r"""
    CMAKE_(?!BUILD_PARALLEL_LEVEL|ARGS)\w+ | \w+_ROOT | PKG_CONFIG_\w+
    | CC | CXX | FC | HIPCXX | (C|CXX|CPP|LD|CUDA|HIP|F)FLAGS
    | CUDA(CXX|HOSTCXX|ARCHS|_HOME|_PATH) | ROCM_(HOME|PATH) | TORCH_CUDA_ARCH_LIST | PYTORCH_ROCM_ARCH
    | ARCHFLAGS | SDKROOT
    """,
    re.VERBOSE,
)


def current_arguments(project: CMakeProject) -> Arguments:
    variables = {name: value for name, value in sorted(project.env.items()) if _VARIABLES.fullmatch(name)}
    forced = defines.forced(project.build, project.config) | batch_defines(project.build, project.config)
    if project.state.spells_through_prefix:
        forced |= defines.folders_through_prefix(project.build, project.config)
    return Arguments(
        cmake=[project.program.path, project.program.version, str(project.source), project.config.preset],
        defaults=_defaults(project),
        defines=forced,
        arguments=_command_line(project),
        variables=variables,
        edits=_kept_edits(project),
    )


def _defaults(project: CMakeProject) -> Defines:
    build = project.build
    found = defines.defaults(build, project.program.version) | msvc_defines(project)
    if project.ninja and not project.config.preset:
        found["CMAKE_MAKE_PROGRAM"] = Path(project.ninja).as_posix()
    if project.env["CMAKE_GENERATOR"] == MULTI_CONFIG_NINJA:
        extra = project.config.extra_build_types
        # CMake's own default lacks MinSizeRel.
        found["CMAKE_CONFIGURATION_TYPES"] = ";".join(dict.fromkeys([*BUILD_TYPES, *extra]))
        if extra:
            found["CMAKE_CROSS_CONFIGS"] = "all"
    if build.target.cross:
        found |= cross_defines(build, project.config)
    return found


def _command_line(project: CMakeProject) -> list[str]:
    build = project.build
    arguments = parse_cmake_args([build.expand(word) for word in project.config.args])
    if "build-type" in build.plan.settings.given():
        arguments = [argument for argument in arguments if argument.define != "CMAKE_BUILD_TYPE"]
    demanded = {name for name, option in build.plan.options.items() if option.demanded}
    arguments = [argument for argument in arguments if argument.define not in demanded]
    for argument in environment_args(project.env):
        if argument.define == "CMAKE_INSTALL_PREFIX":
            # conda's compilers put it there for every build.
            report.detail(f"ignoring {' '.join(argument.words)} in CMAKE_ARGS: the prefix is the wheel")
        elif not is_assignment(argument, build.plan.options):
            arguments.append(argument)
    # The hook includes that file.
    arguments = [argument for argument in arguments if argument.define != "CMAKE_PROJECT_INCLUDE"]
    return [word for argument in arguments for word in argument.words]


def _kept_edits(project: CMakeProject) -> dict[str, str]:
    """The edits of the cache, less those of entries that this build sets explicitly."""
    plan = project.build.plan
    explicit = set(plan.user_defines)
    explicit.update(name for name, option in plan.options.items() if option.demanded)
    edits = {name: value for name, value in _cache_edits(project).items() if name not in explicit}
    if not edits:
        return {}

    lines = [f"{name}={value}" for name, value in edits.items()]
    if plan.release and not plan.settings.configure_only:
        raise WheelsetError(
            "the CMake cache has been edited, and a release build must not depend on such edits:"
            + listing(lines, 100),
            "set these in cmake.defines or as options, and pass --fresh to discard the edits",
        )
    report.note("keeping these edits of the CMake cache until a build with -C fresh=true:" + listing(lines))
    return edits


def _cache_edits(project: CMakeProject) -> dict[str, str]:
    """What somebody has changed in the cache, with ccmake or by hand, since the build dir was fresh."""
    edits = dict(project.state.edits)
    configured = project.state.configured
    if configured and configured.cache:
        for name, entry in replies.read_cache(project.folder).items():
            if configured.cache.get(name) != entry.value:
                edits[name] = entry.value
    return edits
