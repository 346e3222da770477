"""The names of a set's wheels, and what they require of each other."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from packaging.requirements import Requirement

from wheelset.config.model import BuildConfig
from wheelset.host.errors import UsageError, WheelsetError, suggest
from wheelset.resolve.requirements import RequirementCollector, WheelRequirement, normalize_extra, with_marker
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates
from wheelset.wheel.names import normalize, part_name, requirement_name
from wheelset.wheel.wheel import WheelName


class Parts:
    """The parts of one platform's configuration. A part's key is its name in the `parts` table."""

    def __init__(self, spec: BuildSpec, templates: Templates, config: BuildConfig, main_name: str) -> None:
        self._spec = spec
        self._parts = config.parts
        self._main_name = main_name

        self.names: dict[str, str] = {}
        """The distribution name of each part."""
        self._key_by_name: dict[str, str] = {}
        for key, part in config.parts.items():
            if part.name:
                name = templates.expand(part.name)
            else:
                name = part_name(key, spec.project.base_name, main_name)
            self.names[key] = name
            self._key_by_name[normalize(key)] = key
            self._key_by_name[normalize(name)] = key
        self._check_names_differ()

        self.supplied = self._supplied()
        """The wheel or installed distribution that `prebuilt-part` gives for a part."""

    def is_separate(self, key: str) -> bool:
        """Whether a part is a wheel of its own. An install build puts all that it builds in the main wheel."""
        return self._spec.release or key in self.supplied

    def in_order(self) -> list[str]:
        """The keys, each after those that it depends on."""
        graph = {key: self._dependencies(key) for key in self._parts}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise WheelsetError(
                f"pyproject.toml: the dependencies of tool.wheelset.parts form a cycle: {cycle}",
                "remove one of them, or merge those parts",
            ) from None

    def siblings(self, key: str | None) -> dict[str, str | None]:
        """The wheels whose libraries a part may use, each with the extra that installs it, if it takes one.

        None is the key of the main wheel.
        """
        if key is None:
            return self._siblings_of_main()
        names = [self.names[other] for other in self._all_dependencies(key)]
        if self._parts[key].extra:
            # A plug-in comes with the main wheel's extra, so all that the main wheel always has is there.
            names += [name for name, extra in self._siblings_of_main().items() if not extra]
            names.append(self._main_name)
        return {name: None for name in names if name != self.names[key]}

    def requirements(self, collector: RequirementCollector, version: str) -> list[WheelRequirement]:
        """The main wheel's requirements on its parts, and the parts' own requirements."""
        found = []
        for key, part in self._parts.items():
            extra = normalize_extra(part.extra)
            collector.require_dynamic(extra, f"pyproject.toml: tool.wheelset.parts.{key}")
            if extra:
                found.append(WheelRequirement("", extra))
            dependencies = collector.parse(part.dependencies, f"parts.{key}.dependencies")
            if self.is_separate(key):
                found.append(WheelRequirement(f"{self.names[key]}=={version}", extra))
                for dependency in dependencies:
                    found.append(WheelRequirement(self._pin_sibling(dependency, version), part=key))
            else:
                for dependency in dependencies:
                    if normalize(dependency.name) not in self._key_by_name:
                        found.append(WheelRequirement(str(dependency), extra))
        return found

    def _pin_sibling(self, dependency: Requirement, version: str) -> str:
        """A dependency as metadata gives it. One on another part gets that part's name and exact version."""
        key = self._key_by_name.get(normalize(dependency.name))
        if key is None:
            return str(dependency)
        exact = Requirement(f"{self.names[key]}=={version}")
        return str(with_marker(exact, dependency.marker))

    def _check_names_differ(self) -> None:
        names = [normalize(name) for name in (self._main_name, *self.names.values())]
        commonest = max(names, key=names.count)
        if names.count(commonest) > 1:
            raise WheelsetError(
                f"two wheels of this build would both be called {commonest}",
                "give the part another key or name",
            )

    def _supplied(self) -> dict[str, str]:
        # Another platform may well lack a part that the target has.
        has_targets_parts = self._parts == self._spec.config.parts
        supplied = {}
        for item in (self._spec.settings.prebuilt_part or "").split(";"):
            source = item.strip()
            name = source
            if source.endswith(".whl"):
                name = WheelName.parse(Path(source).name).name
            key = self._key_by_name.get(normalize(name))
            if key is not None:
                supplied[key] = source
            elif source and has_targets_parts:
                raise UsageError(
                    f'prebuilt-part names "{name}", which is not a part of this build',
                    suggest(name, self.names.values()),
                )
        return supplied

    def _siblings_of_main(self) -> dict[str, str | None]:
        always_installed = set()
        for key, part in self._parts.items():
            if not part.extra:
                always_installed.add(key)
                always_installed.update(self._all_dependencies(key))
        siblings: dict[str, str | None] = {}
        for key, part in self._parts.items():
            siblings[self.names[key]] = None if key in always_installed else part.extra
        return siblings

    def _dependencies(self, key: str) -> list[str]:
        """The keys of the parts that a part lists as its dependencies."""
        names = [requirement_name(line) for line in self._parts[key].dependencies]
        return [self._key_by_name[name] for name in names if name in self._key_by_name]

    def _all_dependencies(self, key: str) -> list[str]:
        """The keys of the parts that a part depends on, directly or not, nearest first."""
        found = self._dependencies(key)
        # The loop also visits what it appends.
        for dependency in found:
            found += [other for other in self._dependencies(dependency) if other not in found]
        return found
