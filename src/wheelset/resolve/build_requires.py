"""What a build needs installed."""

from __future__ import annotations

import re

from wheelset.config.model import BuildConfig, CMake
from wheelset.host.errors import Problems
from wheelset.resolve.spec import BuildSpec
from wheelset.target import tools
from wheelset.wheel.names import requirement_name

_PACKAGES = {"torch": "torch", "torch-stable": "torch", "pybind11": "pybind11", "numpy": "numpy"}
# FindPython learned of the stable ABI in this release.
_CMAKE_FOR_ABI3 = ">=3.26"


def package_requires(spec: BuildSpec) -> list[str]:
    """Distributions that the build imports or compiles against, beyond build-system.requires."""
    if spec.settings.precompiled:
        return []
    configs: list[BuildConfig] = [spec.config, *spec.merged.undecided]
    found = list(spec.config.build_requires)
    for config in configs:
        found += [name for name, kind in config.pins.items() if kind != "none"]
        for extension in config.extensions:
            uses = [use for use in extension.uses if use != "pybind11" or "torch" not in extension.uses]
            found += [_PACKAGES[use] for use in uses if use in _PACKAGES]
            if extension.torch_minimum:
                found.append(f"torch>={extension.torch_minimum}")
            if any(source.endswith(".pyx") for source in extension.sources):
                found.append("cython")
    if spec.target.cross and spec.target.cross.zig:
        found.append("ziglang")
    return list(dict.fromkeys(found))


def tool_requires(spec: BuildSpec) -> list[str]:
    """Programs that the build may run and this machine lacks."""
    settings, config, target = spec.settings, spec.config, spec.target
    wanted = {}
    cmake = None if settings.precompiled else spec.cmake
    extensions = not settings.precompiled and any(
        block.extensions for block in (config, *spec.merged.undecided)
    )
    if cmake:
        wanted["cmake"] = cmake_versions(spec, cmake)
    if extensions or (cmake and "Ninja" in (target.env.get("CMAKE_GENERATOR") or cmake.generator or "Ninja")):
        wanted["ninja"] = tools.NINJA
    # What we link ourselves has room for any run path. Bundling, and other people's binaries, may not.
    may_patch = (spec.release and (cmake or extensions or config.commands)) or config.files or config.commands
    if may_patch and target.platform.os == "linux" and target.host.os == "linux":
        wanted["patchelf"] = tools.PATCHELF
    missing = [
        name + versions
        for name, versions in wanted.items()
        if not tools.find_tool(name, versions, target.python, target.env)
    ]
    has_isal_wheel = target.host.arch in ("x86_64", "aarch64") and target.python.implementation == "cpython"
    return missing + ["isal"] * (settings.compression == "fast" and has_isal_wheel and not settings.codec)


def cmake_versions(spec: BuildSpec, cmake: CMake) -> str:
    bounds = [tools.CMAKE, cmake.version]
    if (spec.config.python_tag or "").endswith("-abi3"):
        bounds.append(_CMAKE_FOR_ABI3)
    lists = spec.project.root / cmake.source_dir / "CMakeLists.txt"
    if lists.is_file():
        pattern = rb"(?im)^(?:\xef\xbb\xbf)?[ \t]*cmake_minimum_required\s*\(\s*VERSION\s+\"?(\d+(?:\.\d+)+)"
        if match := re.search(pattern, lists.read_bytes()):
            bounds.append(f">={match[1].decode()}")
    lower = [bound for bound in bounds if bound and re.fullmatch(r">=[\d.]+", bound)]
    highest = max(lower, key=lambda bound: tuple(map(int, bound[2:].split("."))))
    return ",".join([highest, *(bound for bound in bounds if bound and bound not in lower)])


def environment_requires(spec: BuildSpec) -> list[str]:
    """All that a build needs in an environment from which wheelset itself does not run."""
    stated = [line for line in spec.project.build_requires if requirement_name(line) != "wheelset"]
    tools = [line for line in tool_requires(spec) if line != "isal"]
    return (
        [] if spec.settings.precompiled else list(dict.fromkeys([*stated, *package_requires(spec), *tools]))
    )


def check_installed(spec: BuildSpec) -> None:
    """Without isolation, nobody has installed the build's requirements for it."""
    from packaging.requirements import InvalidRequirement, Requirement

    problems, installed = Problems(), spec.target.installed
    for line in [*spec.project.build_requires, *package_requires(spec)]:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            problems.add(f'pyproject.toml: "{line}" is not a build requirement', 'write it like "name>=1.0"')
            continue
        # These may come from the system, and are checked when they are needed.
        if requirement_name(line) in ("wheelset", "cmake", "ninja", "patchelf") or not installed.applies(
            requirement
        ):
            continue
        found = installed.get(requirement.name)
        if found is None or (
            requirement.specifier and not requirement.specifier.contains(found.version, prereleases=True)
        ):
            state = f"{found.version} is installed" if found else "it is not installed"
            problems.add(
                f"the build needs {line}, and {state}",
                f'run `pip install "{line.partition(";")[0].strip()}"`',
            )
    problems.raise_any()
