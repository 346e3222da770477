"""Requirements that depend on the platform, turned into markers.

Lock tools read one wheel of a release and assume that the others agree. So the configuration is merged
for every platform that its conditions can tell apart, and each requirement is marked with those that have it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import product

from packaging.requirements import Requirement

from wheelset.config.model import BuildConfig
from wheelset.resolve.requirements import Need, with_marker
from wheelset.resolve.spec import BuildSpec

_OTHER = "other"
_SPELLINGS = {
    "linux": ["linux"],
    "macos": ["darwin"],
    "windows": ["win32"],
    "x86_64": ["x86_64", "AMD64"],
    "aarch64": ["aarch64", "arm64", "ARM64"],
    "i686": ["i686", "x86"],
}


def across_platforms(spec: BuildSpec, needs_of: Callable[[BuildConfig, bool], Iterable[Need]]) -> list[Need]:
    """`needs_of` takes a merged table, and whether it is another platform's."""
    systems, archs = _axis(spec, "platform"), _axis(spec, "arch")
    cells: dict[Need, list[tuple[str, str]]] = {}
    for system, arch in product(systems, archs):
        config = spec.config if len(systems) == len(archs) == 1 else spec.layer(system, (arch,)).config
        for need in dict.fromkeys(needs_of(config, config != spec.config)):
            cells.setdefault(need, []).append((system, arch))
    return [
        need._replace(line=str(with_marker(Requirement(need.line), _marker(where, systems, archs))))
        if need.line
        else need
        for need, where in cells.items()
    ]


def _axis(spec: BuildSpec, name: str) -> list[str]:
    tables = [table for _, block in spec.blocks for table in (block.if_, block.unless) if name in table]
    return [
        *sorted({str(value) for table in tables for value in spec.wanted(name, table[name])}),
        _OTHER,
    ]


def _marker(cells: list[tuple[str, str]], systems: list[str], archs: list[str]) -> str:
    groups: dict[tuple[str, ...], list[str]] = {}
    for system in systems:
        if on_archs := tuple(arch for cell_system, arch in cells if cell_system == system):
            groups.setdefault(on_archs, []).append(system)
    terms = [
        " and ".join(
            filter(
                None,
                (_one_of("sys_platform", group, systems), _one_of("platform_machine", list(on_archs), archs)),
            )
        )
        for on_archs, group in groups.items()
    ]
    return " or ".join(terms)


def _one_of(variable: str, chosen: list[str], axis: list[str]) -> str:
    if _OTHER in chosen:
        return " and ".join(
            f'{variable} != "{word}"'
            for value in axis
            if value not in chosen
            for word in _SPELLINGS.get(value, [value])
        )
    return (
        "("
        + " or ".join(
            f'{variable} == "{word}"' for value in chosen for word in _SPELLINGS.get(value, [value])
        )
        + ")"
    )
