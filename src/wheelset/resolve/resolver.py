"""Completes a selection into a plan: names, version, requirements and metadata."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelset.config.model import Shape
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
from wheelset.resolve.selection import Selection
from wheelset.resolve.templates import Templates
from wheelset.resolve.variants import needed_toolkits, uses_torch
from wheelset.resolve.version import decide_version, with_local
from wheelset.target.toolkits import INSTALL_HINTS
from wheelset.wheel.names import escape, normalize, requirement_name
from wheelset.wheel.wheel import Fields

_CONTENT_KEYS = {"packages", "files", "exclude", "commands", "extensions", "cmake"}


def resolve(selection: Selection, checkout: Checkout | None) -> Plan:
    project, settings, shape = selection.project, selection.settings, selection.shape
    templates = Templates(selection, checkout)
    metadata = Metadata(project, shape)
    _check_python(selection)
    toolkits = _toolkits(selection)
    origins = {**selection.layered.origins, **selection.choices.sources, "variant": selection.why_variant}
    name = release_name(selection, templates) if selection.release else project.name
    version, origins["version"] = _version(selection, checkout, templates)
    if not selection.release:
        origins["name"] = "project.name"
        for setting in filter(settings.given().get, ("name", "name-suffix", "local")):
            report.note(
                f"{selection.choices.sources[setting]} applies only to release builds; add -C release=true"
            )
    wheels = _wheels(selection, templates, metadata, name, version)
    pins = {name: pin(name, kind, shape, templates) for name, kind in pin_kinds(shape).items()}
    against = {
        name: found
        for name in [*pins, *["torch"] * uses_torch(project)]
        if (found := templates.installed_version(name))
    }
    _check_pins(selection, wheels[-1], against)
    return Plan(
        project=project,
        checkout=checkout,
        target=selection.target,
        settings=settings,
        release=selection.release,
        variant=selection.variant,
        options=selection.layered.options,
        waiting=selection.waiting,
        tested=frozenset(selection.layered.tested),
        shape=_with_requirements_expanded(shape, templates),
        cmake=selection.cmake,
        user_defines=selection.choices.defines,
        version=version,
        commit=templates.commit,
        epoch=epoch_from(selection.target.env),
        wheels=wheels,
        label=standard_variants.label_of(project.config, selection.variant) if selection.release else None,
        pins=pins,
        built_against=against,
        toolkits=toolkits,
        rivals=_rivals(selection, name),
        differs_by_platform=any(
            {"platform", "arch"} & {*block.if_, *block.unless} and _CONTENT_KEYS & block.given().keys()
            for _, block in selection.blocks
        ),
        origins=origins,
    )


def release_name(selection: Selection, templates: Templates) -> str:
    project, settings = selection.project, selection.settings
    configured = None if project.name != project.base_name else selection.shape.name
    name = templates.expand(settings.name or configured or project.name)
    return f"{name}-{settings.name_suffix.lstrip('-_.')}" if settings.name_suffix else name


def _version(selection: Selection, checkout: Checkout | None, templates: Templates) -> tuple[str, str]:
    if selection.request.version:
        return selection.request.version, "the metadata hook"
    version, origin = decide_version(selection, checkout)
    settings = selection.settings
    # A label that is part of a stated version is as strong as that setting.
    if selection.release and (settings.local or not (settings.version and version.local)):
        label = templates.local()
        if label or settings.local or selection.shape.local:
            version = with_local(version, label)
    return str(version), origin


def _wheels(
    selection: Selection, templates: Templates, metadata: Metadata, name: str, version: str
) -> list[WheelPlan]:
    def needs_of(shape: Shape, foreign: bool) -> Iterator[Need]:
        needs = Needs(selection, templates, shape, foreign)
        yield from needs.listed()
        yield from needs.implied()
        yield from Parts(selection, templates, shape, name).needs(needs, version)

    parts = Parts(selection, templates, selection.shape, name)
    order, needs = parts.in_order(), across_platforms(selection, needs_of)
    shared = {f"licenses/{path}": text for path, text in metadata.license_files.items()}
    if (
        selection.release
        and selection.variant
        and standard_variants.label_of(selection.project.config, selection.variant)
    ):
        shared["variant.json"] = standard_variants.variant_document(
            selection.project.config, [selection.variant]
        )
    _check_part_setting(selection, parts, name)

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
        package = selection.shape.parts[key].package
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


def _check_part_setting(selection: Selection, parts: Parts, name: str) -> None:
    asked, known = (
        selection.settings.part,
        [*parts.names, *parts.names.values(), name, selection.project.name],
    )
    if asked and normalize(asked) not in map(normalize, known):
        raise UsageError(
            f'{selection.choices.sources["part"]} names the unknown part "{asked}"',
            suggest(asked, set(known)),
        )


def _check_python(selection: Selection) -> None:
    wanted, python = selection.project.table.get("requires-python", ""), selection.target.python
    if not SpecifierSet(wanted).contains(python.dotted):
        raise WheelsetError(
            f"{selection.project.name} needs Python {wanted}, and this is {python.dotted}",
            "build with another Python; `wheelset build` takes --python",
        )


def _toolkits(selection: Selection) -> dict[str, str]:
    """The versions of the toolkits that this build is for."""
    settings, found = selection.settings, dict(selection.request.answers.toolkits)
    stated = {
        kind: ""
        for kind, version in (("cuda", settings.cuda_version), ("rocm", settings.rocm_version))
        if version
    }
    shape = selection.shape
    # An install build has no use for a name or a label, nor for the toolkit that they mention.
    needed = needed_toolkits(
        shape if selection.release else shape.changed(name=None, local=None, local_suffix=None)
    )
    for kind, versions in (stated | needed).items():
        version = selection.toolkit_version(kind)
        subject = f'the variant "{selection.variant}"' if selection.variant else selection.project.name
        if version is None and kind in needed_toolkits(shape.changed(extensions=[])):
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


def _check_pins(selection: Selection, main: WheelPlan, built_against: dict[str, str]) -> None:
    for line in main.requirements:
        if (version := built_against.get(requirement_name(line))) is None:
            continue
        requirement = Requirement(line)
        if not requirement.marker and not requirement.specifier.contains(Version(version), prereleases=True):
            raise WheelsetError(
                f"{selection.project.name} requires {line}, and is being built against {requirement.name} {version}",
                "install a version in that range, or widen the requirement",
            )


def _with_requirements_expanded(shape: Shape, templates: Templates) -> Shape:
    rules = [
        rule.changed(
            **{
                name: templates.expand(text)
                for name in ("pattern", "requirement", "dir")
                if (text := getattr(rule, name))
            }
        )
        for rule in shape.libraries.from_wheel
    ]
    return shape.changed(libraries=shape.libraries.changed(from_wheel=rules)) if rules else shape


def _rivals(selection: Selection, name: str) -> list[str]:
    project = selection.project
    names = {project.base_name, name, *(layer.name for _, layer in layers(project.config) if layer.name)}
    if len({normalize(item) for item in names}) == 1:
        return []
    return sorted({escape(item.partition("{")[0]).rstrip("_") for item in names})
