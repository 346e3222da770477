"""The requirements of one configuration: listed ones, files, pins and the wheels that supply libraries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from wheelset.config.model import BuildConfig
from wheelset.config.rules import need_dynamic
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.resolve.requirements_file import Requirements, RequirementsReader
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates, Unavailable
from wheelset.wheel.names import normalize


class Need(NamedTuple):
    """A requirement of one wheel. An empty `line` only declares the extra."""

    part: str | None
    extra: str | None
    line: str


def parse_requirement(line: str, source: str) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement as error:
        reason = str(error).partition("\n")[0]
        raise WheelsetError(
            f'{source}: "{line}" is not a requirement: {reason}', 'write it like "name>=1.0"'
        ) from None


def with_marker(requirement: Requirement, marker: object) -> Requirement:
    """A copy that applies only where `marker` holds as well."""
    copy = Requirement(str(requirement))
    if marker:
        copy.marker = Marker(f"({copy.marker}) and ({marker})" if copy.marker else str(marker))
    return copy


def pin_kinds(config: BuildConfig) -> dict[str, str]:
    uses = {use for extension in config.extensions for use in extension.uses}
    implied = {"torch": "exact"} if "torch" in uses else {"torch": "stable"} if "torch-stable" in uses else {}
    kinds = implied | {normalize(name): kind for name, kind in config.pins.items()}
    return {name: kind for name, kind in kinds.items() if kind != "none"}


def pin(name: str, kind: str, config: BuildConfig, templates: Templates) -> str:
    """The version range for a build dependency."""
    minimums = [
        Version(extension.torch_minimum) for extension in config.extensions if extension.torch_minimum
    ]
    stable = [extension for extension in config.extensions if "torch-stable" in extension.uses]
    if kind == "stable" and all(extension.torch_minimum for extension in stable):
        return f">={max(minimums)}"
    installed = templates.installed_version(name)
    if installed is None:
        raise Unavailable(
            f"{name} is pinned to the version built against, but it is not installed",
            f"run `pip install {name}`",
        )
    version = Version(installed)
    return {
        "exact": f"=={version.public}",
        "local": f"=={version}",
        "minor": f"=={f'{version.epoch}!' * bool(version.epoch)}{version.major}.{version.minor}.*",
        "minimum": f">={version.public}",
        "stable": f">={version.major}.{version.minor}" + ".dev0" * version.is_prerelease,
    }[kind]


class Needs:
    """Gathers what a merged table requires. For another platform's table, what cannot be known here is left out."""

    def __init__(self, spec: BuildSpec, templates: Templates, config: BuildConfig, foreign: bool) -> None:
        self._spec, self._templates, self._config, self._foreign = spec, templates, config, foreign

    def listed(self) -> Iterator[Need]:
        config = self._config
        main = self._read(config.requirements)
        extra_requires = (self._spec.settings.extra_requires or "").split("|")
        if lines := [line for line in extra_requires if line.strip()]:
            self.allow(None, self._spec.overrides.sources["extra-requires"])
        static = self._static(None)
        added = [
            *self.lines(config.dependencies, "dependencies"),
            *main.required,
            *self.lines(lines, "extra-requires"),
        ]
        yield from self._constrained(None, static, added, main.constraints)
        static_extras = self._spec.project.table.get("optional-dependencies", {})
        for extra in dict.fromkeys(
            [*config.extras, *config.extras_requirements, *(static_extras if main.constraints else ())]
        ):
            found = self._read(config.extras_requirements.get(extra, []))
            added = [*self.lines(config.extras.get(extra, []), f"extras.{extra}"), *found.required]
            if added or "optional-dependencies" in self._spec.project.dynamic:
                yield Need(None, normalize(extra), "")
                yield from self._constrained(
                    normalize(extra), self._static(extra), added, main.constraints + found.constraints
                )

    def implied(self) -> Iterator[Need]:
        for name, kind in pin_kinds(self._config).items():
            self.allow(None, f"pyproject.toml: the pin on {name}")
            try:
                yield Need(None, None, name + pin(name, kind, self._config, self._templates))
            except Unavailable as error:
                self._unknown(error)
        for rule in self._config.libraries.from_wheel:
            self.allow(rule.extra, "pyproject.toml: tool.wheelset.libraries.from-wheel")
            for requirement in self.lines([rule.requirement], "libraries.from-wheel"):
                yield Need(None, rule.extra and normalize(rule.extra), str(requirement))

    def allow(self, extra: str | None, cause: str) -> None:
        need_dynamic(self._spec.project.table, "optional-dependencies" if extra else "dependencies", cause)

    def lines(self, lines: list[str], key: str) -> Iterator[Requirement]:
        for line in lines:
            try:
                requirement = parse_requirement(self._templates.expand(line), key)
            except Unavailable as error:
                self._unknown(error)
                continue
            if self._config.url_requirements == "name":
                requirement.url = None
            yield requirement

    def _unknown(self, error: Unavailable) -> None:
        if not self._foreign:
            raise error
        report.warn(
            f"a requirement of another platform is left out: {error.problems[0][0]}", error.problems[0][1]
        )

    def _read(self, names: list[str]) -> Requirements:
        keep_urls = self._config.url_requirements == "keep"
        return RequirementsReader(self._spec.project.root, self._spec.target.env, keep_urls).read(names)

    def _static(self, extra: str | None) -> list[Requirement]:
        table = self._spec.project.table
        lines = (
            table.get("optional-dependencies", {}).get(extra, []) if extra else table.get("dependencies", [])
        )
        return [parse_requirement(line, "pyproject.toml") for line in lines]

    def _constrained(
        self,
        extra: str | None,
        static: list[Requirement],
        added: list[Requirement],
        constraints: list[Requirement],
    ) -> Iterator[Need]:
        """Constraints narrow what is required. A static line cannot change, so it gets a second one."""
        for requirement in [*static, *added]:
            is_static = any(requirement is item for item in static)
            narrowed, beside = Requirement(str(requirement)), []
            for bound in constraints:
                if normalize(bound.name) != normalize(requirement.name) or requirement.url:
                    continue
                if bound.marker or bound.url or is_static:
                    beside.append(with_marker(bound, requirement.marker))
                else:
                    narrowed.specifier &= bound.specifier
            yield from (Need(None, extra, str(item)) for item in ([] if is_static else [narrowed]) + beside)
