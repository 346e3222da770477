"""What CMake decided: compared with what was asked for, and shown as a summary."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from wheelset.config.model import Scalar
from wheelset.config.rules import AUTO, declared_options, spell
from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.project import CMakeProject
from wheelset.produce.cmake.replies import CacheEntry

_LIBRARY = re.compile(r"\.(so[.\d]*|a|dylib|tbd|lib|framework)$")

_Row = tuple[str, ...]


def decided_options(project: CMakeProject) -> dict[str, Scalar]:
    """The "auto" options, and any default that CMake or an edit of its cache has overridden."""
    plan = project.build.plan
    reported = replies.read_report(project.folder)
    declared = declared_options(plan.project.config)
    problems = Problems()
    decided: dict[str, Scalar] = {}
    for name, option in plan.options.items():
        asked = spell(option.value)
        actual = _parse_option(reported.get(name, ""), option.value, declared[name].choices)
        # CMake's cache keeps only the first line of a value.
        if spell(actual) == asked or "\n" in asked:
            continue
        if option.demanded:
            problems.add(
                f"{option.source} asks for {name}={asked}, but CMake settled on {spell(actual)}",
                "look for the reason in CMake's output and install what is missing, "
                f"or do not ask for {name}",
            )
        decided[name] = actual
    if plan.release and _compiles_for_local_gpu(reported):
        problems.add(
            "a release must not depend on this machine's GPU, but the CUDA architectures are `native`",
            'list the architectures in TORCH_CUDA_ARCH_LIST, such as "8.0;9.0+PTX"',
        )
    problems.raise_any()
    return decided


def _parse_option(text: str, asked: Scalar, choices: Sequence[str]) -> Scalar:
    """CMake's value of an option, as a switch or in the spelling of one of the option's choices."""
    is_switch = isinstance(asked, bool) or (asked == AUTO and not choices)
    if is_switch:
        return replies.is_true(text)
    for choice in choices:
        if choice.lower() == text.lower():
            return choice
    return text


def _compiles_for_local_gpu(reported: Mapping[str, str]) -> bool:
    return "CMAKE_CUDA_COMPILER_VERSION" in reported and reported.get("CMAKE_CUDA_ARCHITECTURES") == "native"


def used_toolkits(project: CMakeProject) -> dict[str, str]:
    """The versions of the GPU toolkits that CMake found."""
    reported = replies.read_report(project.folder)
    target = project.build.target
    toolkits = {}
    cuda_version = reported.get("CMAKE_CUDA_COMPILER_VERSION") or reported.get("CUDAToolkit_VERSION")
    if cuda_version:
        toolkits["cuda"] = ".".join(cuda_version.split(".")[:2])
        _check_cuda_source(project, toolkits["cuda"])
    if reported.get("CMAKE_HIP_COMPILER") and target.rocm:
        toolkits["rocm"] = target.rocm.version
    return toolkits


def show_summary(project: CMakeProject, decided: dict[str, Scalar]) -> None:
    """Show the options, and the packages and libraries that CMake looked for."""
    cache = replies.read_cache(project.folder)
    rows = _option_rows(project, decided)
    rows += _package_rows(replies.read_report(project.folder), cache)
    rows += _library_rows(cache)
    if rows:
        report.step("configured\n" + report.table(rows))


def _option_rows(project: CMakeProject, decided: dict[str, Scalar]) -> list[_Row]:
    rows: list[_Row] = []
    for name, option in project.build.plan.options.items():
        if name in project.state.edits:
            source = "an edit of the cache"
        elif name in decided:
            source = "CMake"
        else:
            source = option.source
        rows.append((name, _show_value(decided.get(name, option.value)), f"from {source}"))
    return rows


def _show_value(value: Scalar) -> str:
    if value is True:
        return "on"
    if value is False:
        return "off"
    return str(value)


def _package_rows(reported: Mapping[str, str], cache: Mapping[str, CacheEntry]) -> list[_Row]:
    rows: list[_Row] = []
    for package in reported.get("WHEELSET_FOUND", "").split(";"):
        if package:
            rows.append((package, "found", _package_location(package, cache)))
    for package in reported.get("WHEELSET_NOT_FOUND", "").split(";"):
        if package:
            rows.append((package, "not found", ""))
    return rows


def _package_location(package: str, cache: Mapping[str, CacheEntry]) -> str:
    for name in (f"{package}_DIR", f"{package}_EXECUTABLE"):
        if name in cache and replies.is_true(cache[name].value):
            return cache[name].value
    return ""


def _library_rows(cache: Mapping[str, CacheEntry]) -> list[_Row]:
    rows: list[_Row] = []
    for name, entry in cache.items():
        if entry.type != "FILEPATH" or name.startswith("CUDA_"):
            continue
        if _LIBRARY.search(entry.value) and not name.startswith(("CMAKE_", "PYTHON_")):
            rows.append((name, "found", entry.value))
        elif name.endswith("_LIBRARY") and entry.value.endswith("NOTFOUND"):
            rows.append((name, "not found", ""))
    return rows


def _check_cuda_source(project: CMakeProject, used: str) -> None:
    """Refuse a CUDA that CMake found by itself, where the build was to use NVIDIA's wheels."""
    plan = project.build.plan
    wheels = plan.target.cuda_wheels
    if wheels and used != wheels.version:
        raise WheelsetError(
            f"CMake uses CUDA {used}, and this build is for {wheels.version}",
            "remove CMAKE_CUDA_COMPILER and CUDAToolkit_ROOT from the defines, the preset and the CMake files",
        )
    if not wheels and plan.settings.cuda_toolkit == "pypi":
        raise WheelsetError(
            f"cuda-toolkit is pypi, but CMake uses this machine's CUDA {used}, "
            "since the project does not declare that it needs CUDA",
            'write toolkit = "cuda" in [tool.wheelset] or in the variant, or pass -C cuda-toolkit=auto',
        )
