"""Completes a spec into a plan: names, version, requirements and metadata."""

from __future__ import annotations

from pathlib import PurePath

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelset.config.model import BuildConfig, CMake
from wheelset.config.project import layers
from wheelset.config.reader import FILE
from wheelset.config.settings import Settings, epoch_from
from wheelset.config.table import Affects, Templating
from wheelset.config.templates import OPTION_PREFIX, as_written, sites, templates_in
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.resolve.conditions import TOOLKITS, tests_any
from wheelset.resolve.gpu_variants import compiled_archs, cut_together
from wheelset.resolve.metadata import Metadata
from wheelset.resolve.near_misses import warn_of_near_misses
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.resolve.pythons import differs_by_python
from wheelset.resolve.requirements import pin_kinds, pin_range
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates, missing_toolkit_hint
from wheelset.resolve.toolkits import ANY_VERSION, required_toolkits, stated_version
from wheelset.resolve.variants import uses_torch
from wheelset.resolve.wheel_plans import plan_wheels, variant_label
from wheelset.wheel.names import escape, normalize, requirement_name

_NATIVE_KEYS = ("commands", "cmake", "extensions")


def resolve_plan(spec: BuildSpec, checkout: Checkout | None) -> Plan:
    templates = Templates(spec, checkout)
    _check_python(spec)
    _check_templates(spec)
    toolkits = _toolkit_versions(spec)
    name = templates.name
    version = str(templates.version)
    _, version_origin = templates.decided_version
    config = _filled_config(spec, templates)
    metadata = Metadata(spec.project, config)
    _note_ignored_settings(spec)
    wheels = plan_wheels(spec, templates, metadata, name, version)
    pins = _pins(spec, templates)
    built_against = _built_against(spec, templates, list(pins))
    _check_built_against(spec, wheels[-1], built_against)
    return Plan(
        project=spec.project,
        checkout=checkout,
        target=spec.target,
        settings=spec.settings,
        release=spec.release,
        cell=spec.cell,
        variant=spec.variant,
        options=spec.merged.options,
        undecided_options=spec.undecided_options,
        tested=frozenset([*spec.merged.tested, *spec.options_in_templates()]),
        config=config,
        cmake=config.cmake if isinstance(config.cmake, CMake) else spec.cmake,
        templates=templates,
        user_defines=spec.overrides.defines,
        version=version,
        commit=templates.commit,
        epoch=epoch_from(spec.target.env),
        wheels=wheels,
        label=variant_label(spec),
        pins=pins,
        built_against=built_against,
        toolkits=toolkits,
        conflicting_dists=_conflicting_dists(spec, name),
        differs_by_platform=_differs_by_platform(spec),
        differs_by_python=_differs_by_python(spec),
        origins=_origins(spec, version_origin),
        gpu_archs=compiled_archs(spec),
        compiled_as=next(iter(cut_together(spec)), spec.variant),
    )


def _filled_config(spec: BuildSpec, templates: Templates) -> BuildConfig:
    config = _with_package_names(spec.config, templates)
    if spec.settings.precompiled or spec.request.is_forecast:
        # Nothing is compiled, so the native build's keys may name what this machine lacks.
        native = {name: getattr(config, name) for name in _NATIVE_KEYS if name in config.given()}
        rest = BuildConfig(**{name: value for name, value in vars(config).items() if name not in native})
        config = templates.fill_table(rest).changed(**native)
    else:
        config = templates.fill_table(config)
    return _expand_from_wheel_rules(config, templates)


def _with_package_names(config: BuildConfig, templates: Templates) -> BuildConfig:
    """A package that is named after its folder takes the last part of a template's value."""
    if not config.packages:
        return config
    packages = {}
    for name, source in config.package_sources.items():
        if "{" in as_written(name) and as_written(name) == PurePath(as_written(source)).name:
            name = PurePath(templates.fill(source)).name
        packages[name] = source
    return config.changed(packages=packages)


def _check_templates(spec: BuildSpec) -> None:
    options = spec.merged.options
    for site in sites(spec.config):
        if site.templating is Templating.TEXT:
            warn_of_near_misses(as_written(site.text), f"{FILE}: {site.path}", options)

    before = [command for command in spec.config.commands if command.stage == "before"]
    configuring = BuildConfig(
        cmake=spec.config.cmake, commands=before, build_requires=spec.config.build_requires
    )
    for site in sites(configuring):
        for name in templates_in(site.text, options):
            option = name.removeprefix(OPTION_PREFIX)
            if option in spec.undecided_options and not spec.settings.precompiled:
                raise WheelsetError(
                    f'{FILE}: {site.path} holds {{{name}}}, and that option is "auto"',
                    "this value is needed before CMake has decided the option; "
                    "set the option with -C NAME=VALUE, or give it another default",
                )


def _origins(spec: BuildSpec, version_origin: str) -> dict[str, str]:
    origins = spec.merged.origins | spec.overrides.sources
    origins["variant"] = spec.variant_origin
    origins["version"] = version_origin
    if not spec.release:
        origins["name"] = "project.name"
    return origins


def _note_ignored_settings(spec: BuildSpec) -> None:
    if spec.release:
        return
    for name, value in spec.settings.given().items():
        if value and Settings.keys[name].release_only:
            report.note(f"{spec.overrides.sources[name]} applies only to release builds; add -C release=true")


def _check_python(spec: BuildSpec) -> None:
    required = spec.project.table.get("requires-python", "")
    actual = spec.target.python.dotted
    if not SpecifierSet(required).contains(actual):
        raise WheelsetError(
            f"{spec.project.name} needs Python {required}, and this is {actual}",
            "build with another Python; `wheelset build` takes --python",
        )


def _toolkit_versions(spec: BuildSpec) -> dict[str, str]:
    """The versions of the toolkits that this build is for."""
    root = spec.project.root
    config = spec.config
    if not spec.release:
        # An install build has no use for a name or a label, nor for the toolkit that they mention.
        config = config.changed(name=None, local=None, local_suffix=None)
    ranges = {kind: ANY_VERSION for kind in TOOLKITS if stated_version(spec.settings, kind)}
    ranges |= required_toolkits(root, config)

    subject = f'the variant "{spec.variant}"' if spec.variant else spec.project.name
    versions = dict(spec.request.detected.toolkits)
    if spec.request.is_forecast:
        ranges = {kind: ranges[kind] for kind in ranges if kind in versions}
    for kind, accepted in ranges.items():
        version = spec.toolkit_version(kind)
        if kind == "cuda" and not spec.request.is_forecast:
            _check_cuda_from_pypi(spec, subject, accepted)
        if not version:
            # A toolkit that only the native build calls for is reported by that build, which may never run.
            if kind in required_toolkits(root, spec.config.changed(extensions=[], commands=[], cmake=False)):
                hint = missing_toolkit_hint(kind, _install_hint(spec, kind, accepted))
                raise WheelsetError(f"{subject} needs {kind}, and no such toolkit is present", hint)
            continue
        if not SpecifierSet(accepted).contains(version):
            raise WheelsetError(
                f"{subject} needs {kind}{accepted}, and {version} is present",
                _install_hint(spec, kind, accepted),
            )
        versions[kind] = version
    return versions


def _install_hint(spec: BuildSpec, kind: str, accepted: str) -> str:
    # Only a build that fails needs to import this.
    from wheelset.resolve.toolkit_sources import toolkit_hint

    return toolkit_hint(kind, accepted, spec.settings, spec.target)


def _check_cuda_from_pypi(spec: BuildSpec, subject: str, accepted: str) -> None:
    """With cuda-toolkit=pypi, the machine's toolkit must not stand in for wheels that do not exist."""
    settings = spec.settings
    if settings.cuda_toolkit != "pypi" or settings.precompiled or spec.target.cuda_wheels:
        return
    if not (spec.cmake or spec.config.extensions or spec.config.commands):
        return
    from wheelset.target.cuda_wheels import why_no_wheels

    if settings.cuda_version:
        accepted = f"=={settings.cuda_version}"
    if reason := why_no_wheels(accepted, spec.target):
        raise WheelsetError(
            f"{subject} needs cuda{accepted} and cuda-toolkit is pypi, but {reason}",
            "install that CUDA toolkit, and pass -C cuda-toolkit=system",
        )


def _pins(spec: BuildSpec, templates: Templates) -> dict[str, str]:
    pins = {}
    for name, kind in pin_kinds(spec.config).items():
        if templates.installed_version(name) or not spec.request.is_forecast:
            pins[name] = pin_range(name, kind, spec.config, templates)
    return pins


def _built_against(spec: BuildSpec, templates: Templates, pinned: list[str]) -> dict[str, str]:
    """The installed versions of the pinned distributions, and of torch if the project uses it."""
    names = list(pinned)
    if uses_torch(spec.project):
        names.append("torch")
    versions = {}
    for name in names:
        if version := templates.installed_version(name):
            versions[name] = version
    return versions


def _check_built_against(spec: BuildSpec, main: WheelPlan, built_against: dict[str, str]) -> None:
    """Refuse a wheel whose requirements exclude a version that it is built against."""
    for line in main.requirements:
        version = built_against.get(requirement_name(line))
        if version is None:
            continue
        requirement = Requirement(line)
        if not requirement.marker and not requirement.specifier.contains(Version(version), prereleases=True):
            raise WheelsetError(
                f"{spec.project.name} requires {line}, and is being built against {requirement.name} {version}",
                "install a version in that range, or widen the requirement",
            )


def _expand_from_wheel_rules(config: BuildConfig, templates: Templates) -> BuildConfig:
    if not config.libraries.from_wheel:
        return config
    rules = []
    for rule in config.libraries.from_wheel:
        expanded = {}
        for attribute in ("pattern", "requirement", "dir"):
            if text := getattr(rule, attribute):
                expanded[attribute] = templates.expand(text)
        rules.append(rule.changed(**expanded))
    return config.changed(libraries=config.libraries.changed(from_wheel=rules))


def _conflicting_dists(spec: BuildSpec, name: str) -> list[str]:
    """The prefixes of all the names that this project is released under, if there are several names."""
    names = {spec.project.base_name, name}
    for _, table in layers(spec.project.config):
        if table.name:
            names.add(table.name)
    if len({normalize(item) for item in names}) == 1:
        return []
    prefixes = set()
    for item in names:
        before_template = item.replace("{project.name}", spec.project.base_name).partition("{")[0]
        prefixes.add(escape(before_template).rstrip("_"))
    return sorted(prefixes)


def _differs_by_platform(spec: BuildSpec) -> bool:
    blocks = [block for block in spec.blocks if tests_any(block, "platform", "arch")]
    return any(block.given_affecting(Affects.FILES) for block in blocks)


def _differs_by_python(spec: BuildSpec) -> bool:
    """A tag that the project has chosen stands, with a warning."""
    if not differs_by_python(spec):
        return False
    tag = spec.config.python_tag or ""
    if not tag.endswith("-none") and not spec.target.python.stable_abi(tag):
        return True
    report.warn(
        f"the tag {tag} lets other Python versions install this wheel, "
        "but a `when` block chooses different files for some of them",
        "set python-tag under the same condition, or leave it out",
    )
    return False
