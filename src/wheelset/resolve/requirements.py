"""The requirements of one configuration: listed ones, files, pins and the wheels that supply libraries."""

from __future__ import annotations

from typing import NamedTuple

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from wheelset.config.model import BuildConfig
from wheelset.config.rules import need_dynamic
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates, Unavailable
from wheelset.wheel.names import normalize


class WheelRequirement(NamedTuple):
    """A requirement of one wheel of the set."""

    line: str
    """An empty line only declares the extra."""
    extra: str | None = None
    part: str | None = None
    """None is the main wheel."""


def parse_requirement(line: str, source: str) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement as error:
        reason = str(error).partition("\n")[0]
        raise WheelsetError(
            f'{source}: "{line}" is not a requirement: {reason}', 'write it like "name>=1.0"'
        ) from None


def normalize_extra(extra: str | None) -> str | None:
    return normalize(extra) if extra else None


def with_marker(requirement: Requirement, marker: Marker | str | None) -> Requirement:
    """A copy that applies only where `marker` holds as well."""
    copy = Requirement(str(requirement))
    if marker and copy.marker:
        copy.marker = Marker(f"({copy.marker}) and ({marker})")
    elif marker:
        copy.marker = Marker(str(marker))
    return copy


def pin_kinds(config: BuildConfig) -> dict[str, str]:
    """The kind of each pin, including the one on torch that an extension implies."""
    kinds = {}
    if any("torch" in extension.uses for extension in config.extensions):
        kinds["torch"] = "exact"
    elif any("torch-stable" in extension.uses for extension in config.extensions):
        kinds["torch"] = "stable"
    for name, kind in config.pins.items():
        kinds[normalize(name)] = kind
    return {name: kind for name, kind in kinds.items() if kind != "none"}


def pin_range(name: str, kind: str, config: BuildConfig, templates: Templates) -> str:
    """The versions of a build dependency that the wheel accepts at run time."""
    if kind == "stable" and (minimum := _stated_torch_minimum(config)):
        return f">={minimum}"
    installed = templates.installed_version(name)
    if installed is None:
        raise Unavailable(
            f"the wheel must require the version of {name} that it is built against, "
            f"but {name} is not installed",
            f"run `pip install {name}` in the build environment, with the version to build against",
        )
    version = Version(installed)
    series = f"{version.major}.{version.minor}"
    if kind == "exact":
        return f"=={version.public}"
    if kind == "local":
        return f"=={version}"
    if kind == "minimum":
        return f">={version.public}"
    if kind == "minor":
        if version.epoch:
            return f"=={version.epoch}!{series}.*"
        return f"=={series}.*"
    if version.is_prerelease:
        return f">={series}.dev0"
    return f">={series}"


def _stated_torch_minimum(config: BuildConfig) -> Version | None:
    """The highest `torch-minimum`, provided that every extension on the stable ABI states one."""
    minimums = []
    for extension in config.extensions:
        if extension.torch_minimum:
            minimums.append(Version(extension.torch_minimum))
        elif "torch-stable" in extension.uses:
            return None
    return max(minimums, default=None)


class RequirementCollector:
    """Gathers what a merged configuration requires at run time.

    With `other_platform`, a requirement that cannot be known on this machine is left out with a warning.
    """

    def __init__(
        self, spec: BuildSpec, templates: Templates, config: BuildConfig, *, other_platform: bool = False
    ) -> None:
        self._spec = spec
        self._templates = templates
        self._config = config
        self._other_platform = other_platform

    def listed(self) -> list[WheelRequirement]:
        """The requirements from the configuration's lists and files, and from `extra-requires`."""
        required, constraints = self._read_files(self._config.requirements)
        from_setting = self._extra_requires()
        static = self._static(None)
        added = self.parse(self._config.dependencies, "dependencies")
        added += required
        added += self.parse(from_setting, "extra-requires")
        found = [WheelRequirement(line) for line in _constrain(static, added, constraints)]

        extras = [*self._config.extras, *self._config.extras_requirements]
        if constraints:
            extras += self._spec.project.table.get("optional-dependencies", {})
        for extra in dict.fromkeys(extras):
            found += self._listed_for_extra(extra, constraints)
        return found

    def implied(self) -> list[WheelRequirement]:
        """The requirements that follow from pins and from `libraries.from-wheel`."""
        found = []
        for name, kind in pin_kinds(self._config).items():
            self.require_dynamic(
                None, f"pyproject.toml: the pin on {name} (a requirement on the version built against)"
            )
            try:
                found.append(WheelRequirement(name + pin_range(name, kind, self._config, self._templates)))
            except Unavailable as error:
                self._skip_or_raise(error)
        for rule in self._config.libraries.from_wheel:
            self.require_dynamic(rule.extra, "pyproject.toml: tool.wheelset.libraries.from-wheel")
            for requirement in self.parse([rule.requirement], "libraries.from-wheel"):
                found.append(WheelRequirement(str(requirement), normalize_extra(rule.extra)))
        return found

    def require_dynamic(self, extra: str | None, cause: str) -> None:
        """Refuse to add a requirement unless `project.dynamic` lists the field that would hold it."""
        field = "optional-dependencies" if extra else "dependencies"
        need_dynamic(self._spec.project.table, field, cause)

    def parse(self, lines: list[str], key: str) -> list[Requirement]:
        """The lines of a key as requirements, with their templates expanded."""
        requirements = []
        for line in lines:
            try:
                expanded = self._templates.expand(line)
            except Unavailable as error:
                self._skip_or_raise(error)
                continue
            requirement = parse_requirement(expanded, key)
            if self._config.url_requirements == "name":
                requirement.url = None
            requirements.append(requirement)
        return requirements

    def _listed_for_extra(self, extra: str, constraints: list[Requirement]) -> list[WheelRequirement]:
        required, own_constraints = self._read_files(self._config.extras_requirements.get(extra, []))
        added = self.parse(self._config.extras.get(extra, []), f"extras.{extra}")
        added += required
        if not added and "optional-dependencies" not in self._spec.project.dynamic:
            return []
        found = [WheelRequirement("", normalize(extra))]
        for line in _constrain(self._static(extra), added, constraints + own_constraints):
            found.append(WheelRequirement(line, normalize(extra)))
        return found

    def _extra_requires(self) -> list[str]:
        setting = self._spec.settings.extra_requires or ""
        lines = [line for line in setting.split("|") if line.strip()]
        if lines:
            self.require_dynamic(None, self._spec.overrides.sources["extra-requires"])
        return lines

    def _skip_or_raise(self, error: Unavailable) -> None:
        message, hint = error.problems[0]
        if self._spec.request.is_forecast:
            report.note(f"the plan leaves out a requirement that only the build can know: {message}")
            return
        if not self._other_platform:
            raise error
        report.warn(f"a requirement of another platform or Python is left out: {message}", hint)

    def _read_files(self, names: list[str]) -> tuple[list[Requirement], list[Requirement]]:
        """What these requirements files require, and their constraints."""
        if not names:
            return [], []
        from wheelset.resolve.requirements_file import RequirementsReader

        keep_urls = self._config.url_requirements == "keep"
        paths = []
        for name in names:
            try:
                paths.append(self._templates.fill(name))
            except Unavailable as error:
                self._skip_or_raise(error)
        files = RequirementsReader(self._spec.project.root, self._spec.target.env, keep_urls).read(paths)
        return files.required, files.constraints

    def _static(self, extra: str | None) -> list[Requirement]:
        """The requirements that `[project]` itself lists."""
        table = self._spec.project.table
        if extra:
            lines = table.get("optional-dependencies", {}).get(extra, [])
        else:
            lines = table.get("dependencies", [])
        return [parse_requirement(line, "pyproject.toml") for line in lines]


def _constrain(
    static: list[Requirement], added: list[Requirement], constraints: list[Requirement]
) -> list[str]:
    """The lines to add to the static requirements: the added ones, and the constraints on both."""
    lines = []
    # A static line cannot change, so each constraint on it becomes a line of its own.
    for requirement in static:
        for constraint in _constraints_on(requirement, constraints):
            lines.append(str(with_marker(constraint, requirement.marker)))
    for requirement in added:
        narrowed = Requirement(str(requirement))
        separate = []
        for constraint in _constraints_on(requirement, constraints):
            if constraint.marker or constraint.url:
                separate.append(str(with_marker(constraint, requirement.marker)))
            else:
                narrowed.specifier &= constraint.specifier
        lines.append(str(narrowed))
        lines += separate
    return lines


def _constraints_on(requirement: Requirement, constraints: list[Requirement]) -> list[Requirement]:
    if requirement.url:
        return []
    name = normalize(requirement.name)
    return [constraint for constraint in constraints if normalize(constraint.name) == name]
