"""Decides which variant and which `when` blocks apply. This is all that the `get_requires` hooks need."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from wheelset.config.model import BuildConfig, CMake, Config, When
from wheelset.config.overrides import PROJECT_SETTINGS, Invocation, Overrides, read_overrides
from wheelset.config.project import Project, layers
from wheelset.config.reader import FILE
from wheelset.config.rules import AUTO, declared_options
from wheelset.config.settings import PREFER, Settings
from wheelset.config.skbuild_variables import with_skbuild_variables
from wheelset.config.templates import OPTION_PREFIX, sites, templates_in
from wheelset.host.errors import WheelsetError
from wheelset.resolve.conditions import Facts, blocks_for, conditions_of
from wheelset.resolve.early_values import early_values, with_early_values
from wheelset.resolve.machine import Detected as Detected
from wheelset.resolve.machine import Machine
from wheelset.resolve.merging import MergedConfig, merge_tables
from wheelset.resolve.variants import choose_variant
from wheelset.target import Target

if TYPE_CHECKING:
    from wheelset.target.cuda_wheels import CudaWheels

_MAX_ROUNDS = 5


class Cell(NamedTuple):
    """One of the builds that a command asks for. Where a field is None, the settings or the machine decide."""

    variant: str | None = None
    torch: str | None = None
    target: str | None = None
    python: str | None = None
    """A version or a path."""

    def __str__(self) -> str:
        words = [f"{axis} {value}" for axis, value in self._asdict().items() if value]
        return ", ".join(words) or "the default build"

    @property
    def for_any_python(self) -> Cell:
        """Cells that agree in this share a build dir and their parts."""
        return self._replace(python=None)

    @property
    def has_own_environment(self) -> bool:
        return bool(self.python or self.torch)


class Request(NamedTuple):
    """Everything that a spec is resolved from."""

    project: Project
    invocation: Invocation
    target_for: Callable[[Settings, Mapping[str, str]], Target]
    now: float
    detected: Detected = Detected()
    version: str | None = None
    """The version that the metadata hook gave, which the wheel must keep."""
    editable: bool = False
    cell: Cell = Cell()
    is_forecast: bool = False
    """Whether it is only planned, for a machine that has what this one may lack."""
    must_compile: bool = False
    """Whether `precompiled = "prefer"` has come to nothing."""


class BuildSpec(NamedTuple):
    """The settings, target, variant and merged configuration of one build."""

    request: Request
    overrides: Overrides
    target: Target
    facts: Facts
    variant_origin: str
    merged: MergedConfig
    cmake: CMake | None
    """None if CMake does not run."""

    @property
    def project(self) -> Project:
        return self.request.project

    @property
    def settings(self) -> Settings:
        return self.overrides.settings

    @property
    def cell(self) -> Cell:
        return self.request.cell

    @property
    def variant(self) -> str | None:
        return self.facts.variant

    @property
    def config(self) -> BuildConfig:
        return self.merged.config

    @property
    def release(self) -> bool:
        return self.settings.release or self.settings.part is not None

    @property
    def needs_optional_extensions(self) -> bool:
        """`wheelset install` builds as a release does, but for this machine alone."""
        return self.release and not self.request.invocation.installs

    @property
    def blocks(self) -> list[When]:
        """The `when` blocks of the top table and of the variant, whether they hold or not."""
        return [block for _, block in blocks_for(self.project.config, self.variant)]

    @property
    def undecided_options(self) -> tuple[str, ...]:
        """The "auto" options that the undecided blocks and the templates depend on."""
        names = [name for name in self.options_in_templates() if self.merged.options[name].value == AUTO]
        for block in self.merged.undecided:
            for condition in conditions_of(block):
                option = self.merged.options.get(condition.name)
                if option and option.value == AUTO:
                    names.append(condition.name)
        return tuple(dict.fromkeys(names))

    def templates_used(self, *keys: str) -> list[str]:
        """The templates in these keys of the merged configuration, or in any key."""
        names = []
        for site in sites(self.config):
            if not keys or site.path.split(".")[2] in keys:
                names += templates_in(site.text, self.merged.options)
        return list(dict.fromkeys(names))

    def options_in_templates(self, *keys: str) -> list[str]:
        used = self.templates_used(*keys)
        return [name for name in self.merged.options if OPTION_PREFIX + name in used]

    def tested_values(self, name: str) -> list[str]:
        """The values that conditions on `name` list."""
        config = self.project.config
        options = declared_options(config)
        values: set[str] = set()
        for block in self.blocks:
            for condition in conditions_of(block):
                if condition.name == name:
                    values.update(map(str, condition.values(config, options)))
        return sorted(values)

    def compiling(self) -> BuildSpec:
        """The same build, with no precompiled wheel."""
        return resolve_spec(self.request._replace(must_compile=True))

    def toolkit_version(self, kind: str) -> str | None:
        return Machine(self.settings, self.request.detected, self.target).toolkit_version(kind)

    def config_under(self, facts: Facts) -> BuildConfig:
        """The merged configuration as it is on some platform and Python, which need not be the target's."""
        return _merge(self.request, self.overrides, self.target, facts).config


def resolve_spec(request: Request) -> BuildSpec:
    config = request.project.config
    options = declared_options(config)
    cmake_variables = _cmake_variables(config)
    overrides = read_overrides(request.invocation, config, options, cmake_variables)
    # A variant or a block may bring settings and variables of its own, which may in turn change the blocks.
    for _ in range(_MAX_ROUNDS):
        spec = _spec_with(request, _as_requested(overrides, request))
        uses_cmake = spec.cmake is not None
        overrides = read_overrides(
            request.invocation, spec.config, options, cmake_variables, uses_cmake=uses_cmake
        )
        if _as_requested(overrides, request) == spec.overrides:
            if _overrules_preference(spec):
                return spec.compiling()
            return spec
    raise WheelsetError(
        f"{FILE}: the `when` blocks keep switching each other on and off",
        "do not set a setting in a block whose condition tests it",
    )


def _as_requested(overrides: Overrides, request: Request) -> Overrides:
    settings = overrides.settings
    if request.must_compile:
        settings = settings.changed(precompiled=None)
    if request.editable and overrides.sources.get("release") == PROJECT_SETTINGS:
        # A project's default is for its wheels. Only a user who asks for both is refused.
        settings = settings.changed(release=False)
    return overrides._replace(settings=settings)


def _overrules_preference(spec: BuildSpec) -> bool:
    """Whether a build compiles although `precompiled` is "prefer"."""
    settings = spec.settings
    if settings.precompiled != PREFER:
        return False
    if settings.configure_only or settings.prebuilt_part:
        return True
    if spec.request.editable and settings.rebuild:
        return True
    # A project's default is for those who install it. A release must not pass old binaries off as new.
    is_release = (spec.release and not spec.request.invocation.installs) or "CIBUILDWHEEL" in spec.target.env
    return is_release and spec.overrides.sources["precompiled"] == PROJECT_SETTINGS


def _spec_with(request: Request, overrides: Overrides) -> BuildSpec:
    """Probe the target, choose the variant and merge the tables."""
    project = request.project
    settings = overrides.settings
    target = request.target_for(settings, overrides.env)
    machine = Machine(settings, request.detected, target)
    choice = choose_variant(project, overrides, target, machine.toolkit_version)
    facts = Facts(
        platform=target.platform.os,
        archs=target.platform.archs,
        variant=choice.name,
        nightly=settings.nightly,
        build_type=settings.build_type,
        python=target.python.dotted,
        free_threaded=target.python.free_threaded,
        editable=request.editable,
        from_sdist=bool(project.sdist) or (project.root / "PKG-INFO").is_file(),
        find=machine.find,
    )
    merged = _merge(request, overrides, target, facts)
    if wheels := _cuda_wheels(request, merged.config, settings, target):
        # Conditions and templates must see the toolkit that the build will use.
        target = target.with_cuda_wheels(wheels)
        facts = facts._replace(find=machine._replace(target=target).find)
        merged = _merge(request, overrides, target, facts)
    cmake = _cmake_table(project, merged.config)
    if cmake and (steered := with_skbuild_variables(cmake, overrides.env, merged.options)) != cmake:
        cmake = steered
        merged.config = merged.config.changed(cmake=cmake)
    return BuildSpec(request, overrides, target, facts, choice.origin, merged, cmake)


def _cuda_wheels(
    request: Request, config: BuildConfig, settings: Settings, target: Target
) -> CudaWheels | None:
    """Unasked, only the `toolkit` key causes a download: an optional extension is simply left out."""
    has_key = (config.toolkit or "").startswith("cuda")
    is_allowed = settings.cuda_toolkit == "pypi" or (settings.cuda_toolkit == "auto" and has_key)
    if not is_allowed or settings.precompiled or "cuda" in request.detected.toolkits:
        return None
    compiles = config.extensions or _cmake_table(request.project, config)
    if not compiles and not (config.commands and settings.cuda_toolkit == "pypi"):
        # The files may be prebuilt, and a toolkit that we chose would say nothing about them.
        return None
    # Imported here to keep subprocess out of the `get_requires` hooks of other projects.
    from wheelset.resolve.toolkit_sources import cuda_wheels_for

    return cuda_wheels_for(request.project.root, config, settings, target)


def _merge(request: Request, overrides: Overrides, target: Target, facts: Facts) -> MergedConfig:
    merged = merge_tables(request.project, facts, overrides.options, request.detected.options)
    values = early_values(merged.config, merged.options, facts.variant, target)
    merged.config = with_early_values(merged.config, values)
    return merged


def _cmake_table(project: Project, config: BuildConfig) -> CMake | None:
    if isinstance(config.cmake, CMake):
        return config.cmake
    if not config.cmake:
        return None
    if "cmake" in config.given() or (project.root / "CMakeLists.txt").is_file():
        return CMake()
    return None


def _cmake_variables(config: Config) -> list[str]:
    """The names and patterns of the variables that some table forwards to CMake or defines for it."""
    names: list[str] = []
    for _, table in layers(config):
        if isinstance(table.cmake, CMake):
            names += table.cmake.forward_env
            names += table.cmake.defines
    return names
