"""Completes a spec into a plan: names, version, requirements and metadata."""

from __future__ import annotations

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelset.config.model import BuildConfig
from wheelset.config.project import layers
from wheelset.config.settings import Settings, epoch_from
from wheelset.config.table import Affects
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.resolve.conditions import TOOLKITS, conditions_of
from wheelset.resolve.metadata import Metadata
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.resolve.requirements import pin_kinds, pin_range
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates, missing_toolkit_hint
from wheelset.resolve.toolkits import ANY_VERSION, required_toolkits, stated_version
from wheelset.resolve.variants import uses_torch
from wheelset.resolve.version import decide_version, with_local
from wheelset.resolve.wheel_plans import plan_wheels, variant_label
from wheelset.target.toolkits import INSTALL_HINTS
from wheelset.wheel.names import escape, normalize, requirement_name


def resolve_plan(spec: BuildSpec, checkout: Checkout | None) -> Plan:
    templates = Templates(spec, checkout)
    metadata = Metadata(spec.project, spec.config)
    _check_python(spec)
    toolkits = _toolkit_versions(spec)
    name = _name(spec, templates)
    version, version_origin = _version(spec, checkout, templates)
    _note_ignored_settings(spec)
    wheels = plan_wheels(spec, templates, metadata, name, version)
    pins = _pins(spec.config, templates)
    built_against = _built_against(spec, templates, list(pins))
    _check_built_against(spec, wheels[-1], built_against)
    return Plan(
        project=spec.project,
        checkout=checkout,
        target=spec.target,
        settings=spec.settings,
        release=spec.release,
        variant=spec.variant,
        options=spec.merged.options,
        undecided_options=spec.undecided_options,
        tested=frozenset(spec.merged.tested),
        config=_expand_from_wheel_rules(spec.config, templates),
        cmake=spec.cmake,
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
        origins=_origins(spec, version_origin),
    )


def release_name(spec: BuildSpec, templates: Templates) -> str:
    """The main distribution's name in a release build."""
    project = spec.project
    settings = spec.settings
    name = project.name
    # A variant's sdist already has its final name in `[project]`.
    is_renamed_sdist = project.name != project.base_name
    if settings.name:
        name = settings.name
    elif spec.config.name and not is_renamed_sdist:
        name = spec.config.name
    name = templates.expand(name)
    if settings.name_suffix:
        name += "-" + settings.name_suffix.lstrip("-_.")
    return name


def _name(spec: BuildSpec, templates: Templates) -> str:
    if spec.release:
        return release_name(spec, templates)
    return spec.project.name


def _version(spec: BuildSpec, checkout: Checkout | None, templates: Templates) -> tuple[str, str]:
    """The version with its local label, and where it came from."""
    if spec.request.version:
        return spec.request.version, "the metadata hook"
    version, origin = decide_version(spec, checkout)
    settings = spec.settings
    # A label within the `version` setting outranks the configuration, and yields only to the `local` setting.
    keeps_label = settings.version and version.local and not settings.local
    if spec.release and not keeps_label:
        label = templates.local()
        if label or settings.local or spec.config.local:
            version = with_local(version, label)
    return str(version), origin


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
    for kind, accepted in ranges.items():
        version = spec.toolkit_version(kind)
        if not version:
            # A toolkit that only sources call for is reported when they are compiled, which may be never.
            if kind in required_toolkits(root, spec.config.changed(extensions=[])):
                raise WheelsetError(
                    f"{subject} needs {kind}, and no such toolkit is present", missing_toolkit_hint(kind)
                )
            continue
        if not SpecifierSet(accepted).contains(version):
            raise WheelsetError(
                f"{subject} needs {kind}{accepted}, and {version} is present", INSTALL_HINTS[kind]
            )
        versions[kind] = version
    return versions


def _pins(config: BuildConfig, templates: Templates) -> dict[str, str]:
    return {name: pin_range(name, kind, config, templates) for name, kind in pin_kinds(config).items()}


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
        before_template = item.partition("{")[0]
        prefixes.add(escape(before_template).rstrip("_"))
    return sorted(prefixes)


def _differs_by_platform(spec: BuildSpec) -> bool:
    for block in spec.blocks:
        tests_platform = any(condition.name in ("platform", "arch") for condition in conditions_of(block))
        if tests_platform and block.given_affecting(Affects.FILES):
            return True
    return False
