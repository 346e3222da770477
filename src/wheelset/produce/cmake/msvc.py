"""What a CMake build needs on Windows, beside msvc.cmake."""

from __future__ import annotations

import os
import re

from wheelset.config.cmake_args import environment_args
from wheelset.host import storage
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.state import Defines
from wheelset.target.msvc import clang_target

_GENERATOR_PLATFORMS = {"x86_64": "x64", "aarch64": "ARM64", "i686": "Win32"}
_VARIABLES = {"C": "CC", "CXX": "CXX"}
_PREFIX_LINE = re.compile(r"^msvc_deps_prefix = .*\n", re.MULTILINE)


def msvc_defines(project: CMakeProject) -> Defines:
    """The defaults that only Windows has."""
    build = project.build
    platform = build.target.platform
    found: Defines = {}
    if platform.os != "windows":
        return found
    if build.plan.settings.debug_symbols:
        found["WHEELSET_DEBUG_SYMBOLS"] = True
    if project.env["CMAKE_GENERATOR"].startswith("Visual Studio") and not _has_generator_platform(project):
        # It heeds no developer prompt, and would build for the machine's own architecture.
        found["CMAKE_GENERATOR_PLATFORM"] = _GENERATOR_PLATFORMS[platform.arch]
    if build.toolchain.is_msvc:
        for language, variable in _VARIABLES.items():
            compiler = build.toolchain.stated(variable) or build.toolchain.default(variable)
            if triple := clang_target(compiler, platform):
                found[f"CMAKE_{language}_COMPILER_TARGET"] = triple
    return found


def _has_generator_platform(project: CMakeProject) -> bool:
    if project.config.preset or project.env.get("CMAKE_GENERATOR_PLATFORM"):
        return True
    words = [word for argument in environment_args(project.env) for word in argument.words]
    return any(word.startswith("-A") for word in [*words, *project.config.args])


def mend_include_prefix(project: CMakeProject) -> None:
    """Tell Ninja what starts the lines of cl's /showIncludes now.

    CMake asks only once, in the code page of that day, and its pattern does not fit every language.
    """
    rules = project.folder / "CMakeFiles/rules.ninja"
    if project.build.target.platform.os != "windows" or not rules.exists():
        return
    text = rules.read_bytes().decode(errors="surrogateescape")
    compiler = _compiler(project)
    if "deps = msvc" not in text or not compiler:
        return
    toolchain = project.build.toolchain
    prefix = toolchain.include_prefix(compiler, toolchain.launcher).replace("$", "$$")
    before = rules.stat()
    if storage.write_if_changed(rules, f"{_PREFIX_LINE.sub('', text)}msvc_deps_prefix = {prefix}\n"):
        os.utime(rules, ns=(before.st_atime_ns, before.st_mtime_ns))


def _compiler(project: CMakeProject) -> list[str] | None:
    """The one that CMake took, which a preset or a toolchain file may have chosen."""
    reported = replies.read_report(project.folder)
    for language, variable in _VARIABLES.items():
        if path := reported.get(f"CMAKE_{language}_COMPILER"):
            stated = project.build.toolchain.stated(variable, *_VARIABLES.values()) or []
            return [path, *stated[1:]]
    return None
