"""Turns requirements that depend on the platform into requirements with markers.

Lock tools read one wheel of a release and assume that the others agree. So the configuration is merged
for every platform that its conditions can tell apart, and each requirement is marked with those that have it.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from packaging.requirements import Requirement

from wheelset.config.model import BuildConfig
from wheelset.config.rules import declared_options
from wheelset.resolve.conditions import conditions_of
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
    """The requirements of all platforms, each with a marker unless every platform has it."""
    systems = _tested_values(spec, "platform")
    archs = _tested_values(spec, "arch")
    is_same_everywhere = systems == archs == [_OTHER]

    platforms_of: dict[WheelRequirement, list[_Platform]] = {}
    for system, arch in product(systems, archs):
        config = spec.config if is_same_everywhere else spec.config_on(system, arch)
        for requirement in dict.fromkeys(requirements_of(config)):
            platforms_of.setdefault(requirement, []).append(_Platform(system, arch))

    marked = []
    for requirement, platforms in platforms_of.items():
        if requirement.line:
            marker = _marker(platforms, systems, archs)
            line = str(with_marker(Requirement(requirement.line), marker))
            requirement = requirement._replace(line=line)
        marked.append(requirement)
    return marked


def _tested_values(spec: BuildSpec, name: str) -> list[str]:
    """The values that conditions on `name` list, and then one for all the rest."""
    config = spec.project.config
    options = declared_options(config)
    values: set[str] = set()
    for block in spec.blocks:
        for condition in conditions_of(block):
            if condition.name == name:
                values.update(map(str, condition.values(config, options)))
    return [*sorted(values), _OTHER]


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
