"""Turns requirements that depend on the platform or on Python into requirements with markers.

Lock tools read one wheel of a release and assume that the others agree. So the configuration is merged
for every platform and Python that its conditions can tell apart, and each requirement is marked with those that have it.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from packaging.requirements import Requirement

from wheelset.config.model import BuildConfig
from wheelset.resolve.pythons import OLDEST, PythonRange, PythonVersion, dotted, python_ranges
from wheelset.resolve.requirements import WheelRequirement, with_marker
from wheelset.resolve.spec import BuildSpec

# Stands for every system or architecture that no condition names.
_OTHER = "other"
_MARKER_VALUES = {
    "linux": ["linux"],
    "macos": ["darwin"],
    "windows": ["win32"],
    "x86_64": ["x86_64", "AMD64"],
    "aarch64": ["aarch64", "arm64", "ARM64"],
    "i686": ["i686", "x86"],
}


class _Platform(NamedTuple):
    system: str
    arch: str


def across_platforms(
    spec: BuildSpec, requirements_of: Callable[[BuildConfig], list[WheelRequirement]]
) -> list[WheelRequirement]:
    """The requirements of all platforms and Pythons, each with a marker unless all of them have it."""
    systems = [*spec.tested_values("platform"), _OTHER]
    archs = [*spec.tested_values("arch"), _OTHER]
    pythons = python_ranges(spec)
    is_same_everywhere = len(systems) == len(archs) == len(pythons) == 1

    places_of: dict[WheelRequirement, dict[PythonRange, list[_Platform]]] = {}
    for python, system, arch in product(pythons, systems, archs):
        config = spec.config
        if not is_same_everywhere:
            facts = spec.facts._replace(platform=system, archs=(arch,), python=dotted(python.start))
            config = spec.config_under(facts)
        for requirement in dict.fromkeys(requirements_of(config)):
            places_of.setdefault(requirement, {}).setdefault(python, []).append(_Platform(system, arch))

    marked = []
    for requirement, places in places_of.items():
        if requirement.line:
            by_python = {python: _marker(platforms, systems, archs) for python, platforms in places.items()}
            line = str(with_marker(Requirement(requirement.line), _with_pythons(by_python)))
            requirement = requirement._replace(line=line)
        marked.append(requirement)
    return marked


def _with_pythons(markers: dict[PythonRange, str]) -> str:
    """One marker from those that hold in some ranges of Pythons, which are in order."""
    joined: list[tuple[PythonRange, str]] = []
    for pythons, marker in markers.items():
        if joined and joined[-1][0].end == pythons.start and joined[-1][1] == marker:
            earlier, _ = joined.pop()
            pythons = PythonRange(earlier.start, pythons.end)
        joined.append((pythons, marker))

    alternatives = []
    for pythons, marker in joined:
        tests = []
        if pythons.start != OLDEST:
            tests.append(_python_test(">=", pythons.start))
        if pythons.end:
            tests.append(_python_test("<", pythons.end))
        if marker and tests:
            marker = f"({marker})"
        if marker:
            tests.append(marker)
        alternatives.append(" and ".join(tests))
    return " or ".join(alternatives)


def _python_test(operator: str, version: PythonVersion) -> str:
    major, minor, patch = version
    if patch:
        return f'python_full_version {operator} "{dotted(version)}"'
    return f'python_version {operator} "{major}.{minor}"'


def _marker(platforms: list[_Platform], systems: list[str], archs: list[str]) -> str:
    """A marker that holds on exactly these platforms. It is empty if they are all that there are."""
    systems_by_archs: dict[tuple[str, ...], list[str]] = {}
    for system in systems:
        its_archs = tuple(platform.arch for platform in platforms if platform.system == system)
        if its_archs:
            systems_by_archs.setdefault(its_archs, []).append(system)

    alternatives = []
    for group_archs, group_systems in systems_by_archs.items():
        tests = _tests("sys_platform", group_systems, systems)
        tests += _tests("platform_machine", list(group_archs), archs)
        alternatives.append(" and ".join(tests))
    return " or ".join(alternatives)


def _tests(variable: str, chosen: list[str], possible: list[str]) -> list[str]:
    """Marker expressions that all hold when `variable` has one of the chosen values."""
    if _OTHER in chosen:
        excluded = [value for value in possible if value not in chosen]
        return [f'{variable} != "{value}"' for value in _marker_values(excluded)]
    alternatives = [f'{variable} == "{value}"' for value in _marker_values(chosen)]
    return ["(" + " or ".join(alternatives) + ")"]


def _marker_values(names: list[str]) -> list[str]:
    values = []
    for name in names:
        values += _MARKER_VALUES.get(name, [name])
    return values
