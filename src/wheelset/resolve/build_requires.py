"""The distributions that must be installed before a build."""

from __future__ import annotations

import re
from pathlib import Path

from packaging.version import Version

from wheelset.config.model import BuildConfig, CMake, Extension
from wheelset.host.errors import Problems
from wheelset.resolve.extension_languages import extension_languages
from wheelset.resolve.spec import BuildSpec
from wheelset.target import tools
from wheelset.wheel.names import requirement_name

_DISTRIBUTION_OF_USE = {"torch": "torch", "torch-stable": "torch", "pybind11": "pybind11", "numpy": "numpy"}
# FindPython learned of the stable ABI in this release.
_CMAKE_FOR_ABI3 = ">=3.26"
_CMAKE_MINIMUM = r"(?aim)^[ \t]*cmake_minimum_required\s*\(\s*VERSION\s+\"?(\d+(?:\.\d+)+)"
# These may come from the system, and are checked when they are run.
_NOT_CHECKED = ("wheelset", "cmake", "ninja", "patchelf")


def package_requires(spec: BuildSpec) -> list[str]:
    """Distributions that the build imports or compiles against, beyond build-system.requires."""
    if spec.settings.precompiled:
        return []
    lines = list(spec.config.build_requires)
    for table in _tables_that_may_apply(spec):
        lines += [name for name, kind in table.pins.items() if kind != "none"]
        for extension in table.extensions:
            lines += _extension_requires(spec.project.root, extension)
    if spec.target.cross and spec.target.cross.zig:
        lines.append("ziglang")
    return list(dict.fromkeys(lines))


def tool_requires(spec: BuildSpec) -> list[str]:
    """Programs that the build may run and this machine lacks, and the codec that `compression` asks for."""
    lines = _missing_programs(spec)
    settings = spec.settings
    target = spec.target
    has_isal_wheel = target.host.arch in ("x86_64", "aarch64") and target.python.implementation == "cpython"
    if settings.compression == "fast" and not settings.codec and has_isal_wheel:
        lines.append("isal")
    return lines


def environment_requires(spec: BuildSpec) -> list[str]:
    """All that a build needs in an environment from which wheelset itself does not run."""
    if spec.settings.precompiled:
        return []
    lines = [line for line in spec.project.build_requires if requirement_name(line) != "wheelset"]
    lines += package_requires(spec)
    lines += _missing_programs(spec)
    return list(dict.fromkeys(lines))


def cmake_versions(spec: BuildSpec, cmake: CMake) -> str:
    """The CMake versions that both wheelset and the project accept, with one lower bound."""
    bounds = [tools.CMAKE]
    if cmake.version:
        bounds.append(cmake.version)
    if (spec.config.python_tag or "").endswith("-abi3"):
        bounds.append(_CMAKE_FOR_ABI3)
    if minimum := _cmake_minimum_required(spec.project.root / cmake.source_dir / "CMakeLists.txt"):
        bounds.append(f">={minimum}")
    lower_bounds = [bound for bound in bounds if re.fullmatch(r">=[\d.]+", bound)]
    other_bounds = [bound for bound in bounds if bound not in lower_bounds]
    highest = max(lower_bounds, key=lambda bound: Version(bound.removeprefix(">=")).release)
    return ",".join([highest, *other_bounds])


def check_installed(spec: BuildSpec) -> None:
    """Refuse a build whose requirements are missing, as they can be without build isolation."""
    # This takes 30 ms to import, and the `get_requires` hooks have no use for it.
    from packaging.requirements import InvalidRequirement, Requirement

    problems = Problems()
    installed = spec.target.installed
    for line in [*spec.project.build_requires, *package_requires(spec)]:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            problems.add(f'pyproject.toml: "{line}" is not a build requirement', 'write it like "name>=1.0"')
            continue
        if requirement_name(line) in _NOT_CHECKED or not installed.applies(requirement):
            continue
        without_marker = line.partition(";")[0].strip()
        hint = f'run `pip install "{without_marker}"`'
        found = installed.get(requirement.name)
        if found is None:
            problems.add(f"the build needs {line}, and it is not installed", hint)
        elif requirement.specifier and not requirement.specifier.contains(found.version, prereleases=True):
            problems.add(f"the build needs {line}, and {found.version} is installed", hint)
    problems.raise_any()


def _tables_that_may_apply(spec: BuildSpec) -> list[BuildConfig]:
    return [spec.config, *spec.merged.undecided]


def _extension_requires(root: Path, extension: Extension) -> list[str]:
    lines = []
    for use in extension.uses:
        # torch ships its own copy of pybind11.
        if use == "pybind11" and "torch" in extension.uses:
            continue
        if use in _DISTRIBUTION_OF_USE:
            lines.append(_DISTRIBUTION_OF_USE[use])
    if extension.torch_minimum:
        lines.append(f"torch>={extension.torch_minimum}")
    for language in extension_languages(root, [extension]):
        if language.requirement:
            lines.append(language.requirement)
    return lines


def _missing_programs(spec: BuildSpec) -> list[str]:
    target = spec.target
    missing = []
    for name, versions in _programs(spec).items():
        if not tools.find_tool(name, versions, target.python, target.env):
            missing.append(name + versions)
    return missing


def _programs(spec: BuildSpec) -> dict[str, str]:
    """The programs that the build may run, each with the versions that will do."""
    target = spec.target
    programs = {}
    compiles = False
    if not spec.settings.precompiled:
        if spec.cmake:
            compiles = True
            programs["cmake"] = cmake_versions(spec, spec.cmake)
            generator = target.env.get("CMAKE_GENERATOR") or spec.cmake.generator or "Ninja"
            if "Ninja" in generator:
                programs["ninja"] = tools.NINJA
        if any(table.extensions for table in _tables_that_may_apply(spec)):
            compiles = True
            programs["ninja"] = tools.NINJA

    # What wheelset links has padding for any run path. Bundled libraries and prebuilt binaries may not.
    may_bundle = spec.release and compiles
    may_hold_prebuilt = spec.config.files or spec.config.commands
    is_linux = target.platform.os == "linux" and target.host.os == "linux"
    if is_linux and (may_bundle or may_hold_prebuilt):
        programs["patchelf"] = tools.PATCHELF
    return programs


def _cmake_minimum_required(lists: Path) -> str | None:
    if not lists.is_file():
        return None
    match = re.search(_CMAKE_MINIMUM, lists.read_text(encoding="utf-8-sig", errors="replace"))
    return match[1] if match else None
