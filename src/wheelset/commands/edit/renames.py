"""The old and new identities of the wheels that are edited together."""

from __future__ import annotations

from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from wheelset.wheel.names import escape, normalize, requirement_name
from wheelset.wheel.wheel import WheelName


@dataclass(frozen=True)
class Renames:
    new_ids: dict[WheelName, WheelName]

    @property
    def changes_a_name_or_version(self) -> bool:
        return any(old.stem != new.stem for old, new in self.new_ids.items())

    def escaped_name(self, name: str) -> str:
        for old, new in self.new_ids.items():
            if escape(old.name) == name:
                return escape(new.name)
        return name

    def requirement(self, line: str) -> str:
        """A requirement that one of the wheels met follows that wheel."""
        for old, new in self.new_ids.items():
            if requirement_name(line) != normalize(old.name) or old.stem == new.stem:
                continue
            requirement = Requirement(line)
            if not requirement.specifier.contains(old.version, prereleases=True):
                continue
            requirement.name = new.name
            if any(item.operator == "==" and "*" not in item.version for item in requirement.specifier):
                requirement.specifier = SpecifierSet(f"=={new.version}")
            return str(requirement)
        return line
