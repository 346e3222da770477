"""Completes a selection into a plan: names, version, requirements and metadata."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelset.config.model import BuildConfig
from wheelset.config.project import layers
from wheelset.config.settings import epoch_from
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError, suggest
from wheelset.host.git import Checkout
from wheelset.resolve import standard_variants
from wheelset.resolve.markers import across_platforms
from wheelset.resolve.metadata import Metadata, entry_points_text
from wheelset.resolve.parts import Parts
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.resolve.requirements import Need, Needs, pin, pin_kinds
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates
from wheelset.resolve.variants import needed_toolkits, uses_torch
from wheelset.resolve.version import decide_version, with_local
from wheelset.target.toolkits import INSTALL_HINTS
from wheelset.wheel.names import escape, normalize, requirement_name
from wheelset.wheel.wheel import Fields

_CONTENT_KEYS = {"packages", "files", "exclude", "commands", "extensions", "cmake"}


def resolve_plan(spec: BuildSpec, checkout: Checkout | None) -> Plan:
    project, settings, config = spec.project, spec.settings, spec.config
    templates = Templates(spec, checkout)
    metadata = Metadata(project, config)
    _check_python(spec)
    toolkits = _toolkits(spec)
    origins = {**spec.merged.origins, **spec.overrides.sources, "variant": spec.why_variant}
    name = release_name(spec, templates) if spec.release else project.name
    version, origins["version"] = _version(spec, checkout, templates)
    if not spec.release:
        origins["name"] = "project.name"
        for setting in filter(settings.given().get, ("name", "name-suffix", "local")):
            report.note(
                f"{spec.overrides.sources[setting]} applies only to release builds; add -C release=true"
            )
    wheels = _wheels(spec, templates, metadata, name, version)
    pins = {name: pin(name, kind, config, templates) for name, kind in pin_kinds(config).items()}
    against = {
        name: found
        for name in [*pins, *["torch"] * uses_torch(project)]
        if (found := templates.installed_version(name))
    }
    _check_pins(spec, wheels[-1], against)
    return Plan(
        project=project,
        checkout=checkout,
        target=spec.target,
        settings=settings,
        release=spec.release,
        variant=spec.variant,
        options=spec.merged.options,
        undecided_options=spec.undecided_options,
        tested=frozenset(spec.merged.tested),
        config=_with_requirements_expanded(config, templates),
        cmake=spec.cmake,
        user_defines=spec.overrides.defines,
        version=version,
        commit=templates.commit,
        epoch=epoch_from(spec.target.env),
        wheels=wheels,
        label=standard_variants.label_of(project.config, spec.variant) if spec.release else None,
        pins=pins,
        built_against=against,
        toolkits=toolkits,
        conflicting_dists=_conflicting_dists(spec, name),
        differs_by_platform=any(
            {"platform", "arch"} & {*block.if_, *block.unless} and _CONTENT_KEYS & block.given().keys()
            for _, block in spec.blocks
        ),
        origins=origins,
    )


def release_name(spec: BuildSpec, templates: Templates) -> str:
    project, settings = spec.project, spec.settings
    configured = None if project.name != project.base_name else spec.config.name
    name = templates.expand(settings.name or configured or project.name)
    return f"{name}-{settings.name_suffix.lstrip('-_.')}" if settings.name_suffix else name


def _version(spec: BuildSpec, checkout: Checkout | None, templates: Templates) -> tuple[str, str]:
    if spec.request.version:
        return spec.request.version, "the metadata hook"
    version, origin = decide_version(spec, checkout)
    settings = spec.settings
    # A label that is part of a stated version is as strong as that setting.
    if spec.release and (settings.local or not (settings.version and version.local)):
        label = templates.local()
        if label or settings.local or spec.config.local:
            version = with_local(version, label)
    return str(version), origin


def _wheels(
    spec: BuildSpec, templates: Templates, metadata: Metadata, name: str, version: str
) -> list[WheelPlan]:
    def needs_of(config: BuildConfig, foreign: bool) -> Iterator[Need]:
        needs = Needs(spec, templates, config, foreign)
        yield from needs.listed()
        yield from needs.implied()
        yield from Parts(spec, templates, config, name).needs(needs, version)

    parts = Parts(spec, templates, spec.config, name)
    order, needs = parts.in_order(), across_platforms(spec, needs_of)
    shared = {f"licenses/{path}": text for path, text in metadata.license_files.items()}
    if spec.release and spec.variant and standard_variants.label_of(spec.project.config, spec.variant):
        shared["variant.json"] = standard_variants.variant_document(spec.project.config, [spec.variant])
    _check_part_setting(spec, parts, name)

    def wheel(key: str | None, name: str, text: str, points: dict[str, dict[str, str]]) -> WheelPlan:
        files = {"METADATA": text, "entry_points.txt": entry_points_text(points), **shared}
        if not files["entry_points.txt"]:
            del files["entry_points.txt"]
        return WheelPlan(
            key,
            name,
            Fields(text).all("Requires-Dist"),
            files,
            parts.siblings(key),
            parts.supplied.get(key or ""),
        )

    wheels, main_points = [], metadata.entry_points()
    for key in order:
        package = spec.config.parts[key].package
        prefix = {"cmake.prefix": {package: package}} if package else {}
        if parts.apart(key):
            text = metadata.render_part(
                parts.names[key], version, name, [need for need in needs if need.part == key]
            )
            wheels.append(wheel(key, parts.names[key], text, prefix))
        elif package:
            main_points.setdefault("cmake.prefix", {})[package] = package
    return [
        *wheels,
        wheel(
            None,
            name,
            metadata.render(name, version, [need for need in needs if need.part is None]),
            main_points,
        ),
    ]


def _check_part_setting(spec: BuildSpec, parts: Parts, name: str) -> None:
    asked, known = (
        spec.settings.part,
        [*parts.names, *parts.names.values(), name, spec.project.name],
    )
    if asked and normalize(asked) not in map(normalize, known):
        raise UsageError(
            f'{spec.overrides.sources["part"]} names the unknown part "{asked}"',
            suggest(asked, set(known)),
        )


def _check_python(spec: BuildSpec) -> None:
    wanted, python = spec.project.table.get("requires-python", ""), spec.target.python
    if not SpecifierSet(wanted).contains(python.dotted):
        raise WheelsetError(
            f"{spec.project.name} needs Python {wanted}, and this is {python.dotted}",
            "build with another Python; `wheelset build` takes --python",
        )


def _toolkits(spec: BuildSpec) -> dict[str, str]:
    """The versions of the toolkits that this build is for."""
    settings, found = spec.settings, dict(spec.request.detected.toolkits)
    stated = {
        kind: ""
        for kind, version in (("cuda", settings.cuda_version), ("rocm", settings.rocm_version))
        if version
    }
    config = spec.config
    # An install build has no use for a name or a label, nor for the toolkit that they mention.
    needed = needed_toolkits(
        config if spec.release else config.changed(name=None, local=None, local_suffix=None)
    )
    for kind, versions in (stated | needed).items():
        version = spec.toolkit_version(kind)
        subject = f'the variant "{spec.variant}"' if spec.variant else spec.project.name
        if version is None and kind in needed_toolkits(config.changed(extensions=[])):
            raise WheelsetError(
                f"{subject} needs {kind}, and no such toolkit is present",
                f"{INSTALL_HINTS[kind]}; for prebuilt files, state it with -C {kind}-version=X.Y",
            )
        if version and not SpecifierSet(versions).contains(version):
            raise WheelsetError(
                f"{subject} needs {kind}{versions}, and {version} is present", INSTALL_HINTS[kind]
            )
        if version:
            found[kind] = version
    return found


def _check_pins(spec: BuildSpec, main: WheelPlan, built_against: dict[str, str]) -> None:
    for line in main.requirements:
        if (version := built_against.get(requirement_name(line))) is None:
            continue
        requirement = Requirement(line)
        if not requirement.marker and not requirement.specifier.contains(Version(version), prereleases=True):
            raise WheelsetError(
                f"{spec.project.name} requires {line}, and is being built against {requirement.name} {version}",
                "install a version in that range, or widen the requirement",
            )


def _with_requirements_expanded(config: BuildConfig, templates: Templates) -> BuildConfig:
    rules = [
        rule.changed(
            **{
                name: templates.expand(text)
                for name in ("pattern", "requirement", "dir")
                if (text := getattr(rule, name))
            }
        )
        for rule in config.libraries.from_wheel
    ]
    return config.changed(libraries=config.libraries.changed(from_wheel=rules)) if rules else config


def _conflicting_dists(spec: BuildSpec, name: str) -> list[str]:
    project = spec.project
    names = {project.base_name, name, *(layer.name for _, layer in layers(project.config) if layer.name)}
    if len({normalize(item) for item in names}) == 1:
        return []
    return sorted({escape(item.partition("{")[0]).rstrip("_") for item in names})
