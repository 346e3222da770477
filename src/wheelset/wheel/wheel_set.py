"""A main wheel and its parts."""

from __future__ import annotations

from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from wheelset.wheel.names import normalize, requirement_name
from wheelset.wheel.wheel import Wheel


@dataclass(eq=False, repr=False)
class WheelSet:
    main: Wheel
    parts: list[Wheel] = field(default_factory=list)
    """Each after those that it depends on."""
    read_only: list[Wheel] = field(default_factory=list)
    """The wheels of the set that only supply libraries, and are neither changed nor written."""

    @classmethod
    def around(cls, wheel: Wheel, others: list[Wheel]) -> WheelSet:
        """A finished wheel, with the other finished wheels that are installed beside it."""
        wheel.siblings = {other.id.name: None for other in others}
        return cls(wheel, parts=others, read_only=others)

    @property
    def wheels(self) -> list[Wheel]:
        return [*self.parts, self.main]

    @property
    def writable(self) -> list[Wheel]:
        return [wheel for wheel in self.wheels if wheel not in self.read_only]


def parts_among(wheel: Wheel, wheels: list[Wheel]) -> list[Wheel]:
    """The wheels that `wheel` requires at exactly their version, as it does its parts."""
    others = [other for other in wheels if other is not wheel]
    if not others:
        return []
    lines = wheel.requirements
    return [other for other in others if any(_pins(line, other) for line in lines)]


def companions_among(wheel: Wheel, wheels: list[Wheel]) -> list[Wheel]:
    """A wheel's parts, or the main wheel of a part that has none."""
    if parts := parts_among(wheel, wheels):
        return parts
    return [other for other in wheels if parts_among(other, [wheel])][:1]


def _pins(line: str, wheel: Wheel) -> bool:
    if requirement_name(line) != normalize(wheel.id.name):
        return False
    try:
        specifiers = Requirement(line).specifier
    except (InvalidRequirement, RecursionError, SyntaxError):
        return False
    version = Version(wheel.id.version)
    accepted = [version]
    if wheel.record and wheel.record.part:
        # A prebuilt part may have a local label that the main wheel's pin lacks.
        accepted.append(Version(version.public))
    exact = [item.version for item in specifiers if item.operator == "==" and "*" not in item.version]
    return any(Version(pinned) in accepted for pinned in exact)
