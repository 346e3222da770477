"""The names of a set's wheels, and what they require of each other."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from packaging.requirements import Requirement

from wheelset.config.model import BuildConfig
from wheelset.host.errors import UsageError, WheelsetError, suggest
from wheelset.resolve.requirements import Need, Needs, with_marker
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates
from wheelset.wheel.names import normalize, part_name, requirement_name
from wheelset.wheel.wheel import WheelName


class Parts:
    def __init__(self, spec: BuildSpec, templates: Templates, config: BuildConfig, main_name: str) -> None:
        self._spec, self._parts, self._main = spec, config.parts, main_name
        base = spec.project.base_name
        self.names = {
            key: templates.expand(part.name) if part.name else part_name(key, base, main_name)
            for key, part in config.parts.items()
        }
        self._keys = {normalize(name): key for key in self.names for name in (key, self.names[key])}
        taken = [normalize(name) for name in (main_name, *self.names.values())]
        if len(set(taken)) < len(taken):
            raise WheelsetError(
                f"two wheels of the set are called {max(taken, key=taken.count)}",
                "give the part another key or name",
            )
        self.supplied = dict(
            filter(None, map(self._supplied, (spec.settings.prebuilt_part or "").split(";")))
        )

    def _supplied(self, source: str) -> tuple[str, str] | None:
        source = source.strip()
        name = WheelName.parse(Path(source).name).name if source.endswith(".whl") else source
        if normalize(name) in self._keys:
            return self._keys[normalize(name)], source
        if source and self._parts == self._spec.config.parts:
            raise UsageError(
                f'prebuilt-part names "{name}", which is not a part of this build',
                suggest(name, self.names.values()),
            )
        return None

    def apart(self, key: str) -> bool:
        """Whether a part is a wheel of its own. An install build takes in all that it builds."""
        return self._spec.release or key in self.supplied

    def needed_by(self, key: str) -> list[str]:
        names = (requirement_name(line) for line in self._parts[key].dependencies)
        return [self._keys[name] for name in names if name in self._keys]

    def in_order(self) -> list[str]:
        try:
            return list(TopologicalSorter({key: self.needed_by(key) for key in self._parts}).static_order())
        except CycleError as error:
            raise WheelsetError(
                f"pyproject.toml: the dependencies of tool.wheelset.parts form a cycle: {' -> '.join(error.args[1])}",
                "remove one of them, or merge those parts",
            ) from None

    def siblings(self, key: str | None) -> dict[str, str | None]:
        if key is None:
            always = [
                item
                for key, part in self._parts.items()
                if not part.extra
                for item in (key, *self._closure(key))
            ]
            return {
                self.names[key]: None if key in always else part.extra for key, part in self._parts.items()
            }
        found: dict[str, str | None] = {self.names[item]: None for item in self._closure(key)}
        if self._parts[key].extra:
            # A plug-in comes with the main wheel's extra, so all that the main wheel always has is there.
            found |= {name: None for name, extra in self.siblings(None).items() if not extra} | {
                self._main: None
            }
        found.pop(self.names[key], None)
        return found

    def _closure(self, key: str) -> list[str]:
        found = self.needed_by(key)
        for item in found:
            found += [other for other in self.needed_by(item) if other not in found]
        return found

    def needs(self, needs: Needs, version: str) -> Iterator[Need]:
        for key, part in self._parts.items():
            apart = self.apart(key)
            extra = part.extra and normalize(part.extra)
            needs.allow(extra, f"pyproject.toml: tool.wheelset.parts.{key}")
            if extra:
                yield Need(None, extra, "")
            if apart:
                yield Need(None, extra, f"{self.names[key]}=={version}")
            for requirement in needs.lines(part.dependencies, f"parts.{key}.dependencies"):
                sibling = self._keys.get(normalize(requirement.name))
                if sibling is None:
                    yield Need(key, None, str(requirement)) if apart else Need(None, extra, str(requirement))
                elif apart:
                    exact = Requirement(f"{self.names[sibling]}=={version}")
                    yield Need(key, None, str(with_marker(exact, requirement.marker)))
