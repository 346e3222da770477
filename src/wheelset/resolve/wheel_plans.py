"""Plans each wheel of a set: its name, its requirements and its dist-info files."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from wheelset.config.model import BuildConfig
from wheelset.host.errors import UsageError, suggest
from wheelset.resolve import standard_variants
from wheelset.resolve.entry_points import entry_points_text
from wheelset.resolve.markers import across_platforms
from wheelset.resolve.metadata import Metadata
from wheelset.resolve.parts import Parts
from wheelset.resolve.plan import WheelPlan
from wheelset.resolve.requirements import RequirementCollector, WheelRequirement
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Fields

# The entry point group through which build backends find an installed package's CMake files.
_CMAKE_PREFIX = "cmake.prefix"


def plan_wheels(
    spec: BuildSpec, templates: Templates, metadata: Metadata, name: str, version: str
) -> list[WheelPlan]:
    """Each part that is a wheel of its own, after those that it depends on, and then the main wheel."""
    parts = Parts(spec, templates, spec.config, name)
    keys = parts.in_order()
    requirements = across_platforms(spec, partial(_requirements_of, spec, templates, name, version))
    shared_files = _shared_files(spec, metadata)
    _check_part_setting(spec, parts, name)

    wheels = []
    main_entry_points = metadata.entry_points()
    for key in keys:
        package = spec.config.parts[key].package
        prefixes = {package: package} if package else {}
        if parts.is_separate(key):
            own = [requirement for requirement in requirements if requirement.part == key]
            text = metadata.render_part(parts.names[key], version, name, own)
            files = _own_files(text, {_CMAKE_PREFIX: prefixes}) | shared_files
            wheels.append(_wheel_plan(parts, key, parts.names[key], files))
        elif prefixes:
            main_entry_points.setdefault(_CMAKE_PREFIX, {}).update(prefixes)

    own = [requirement for requirement in requirements if requirement.part is None]
    files = _own_files(metadata.render(name, version, own), main_entry_points) | shared_files
    wheels.append(_wheel_plan(parts, None, name, files))
    return wheels


def variant_label(spec: BuildSpec) -> str | None:
    """The PEP 825 label in the wheels' file names. Only release builds have one."""
    if not spec.release:
        return None
    return standard_variants.label_of(spec.project.config, spec.variant)


def _requirements_of(
    spec: BuildSpec, templates: Templates, name: str, version: str, config: BuildConfig
) -> list[WheelRequirement]:
    """What the wheels of the set require under one platform's configuration."""
    collector = RequirementCollector(spec, templates, config, other_platform=config != spec.config)
    requirements = collector.listed()
    requirements += collector.implied()
    requirements += Parts(spec, templates, config, name).requirements(collector, version)
    return requirements


def _shared_files(spec: BuildSpec, metadata: Metadata) -> dict[str, str]:
    """The dist-info files that are the same in every wheel of the set."""
    files = {f"licenses/{path}": text for path, text in metadata.license_files.items()}
    if spec.variant and variant_label(spec):
        files["variant.json"] = standard_variants.variant_document(spec.project.config, [spec.variant])
    return files


def _own_files(metadata_text: str, entry_points: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    files = {"METADATA": metadata_text}
    if text := entry_points_text(entry_points):
        files["entry_points.txt"] = text
    return files


def _wheel_plan(parts: Parts, key: str | None, name: str, files: dict[str, str]) -> WheelPlan:
    return WheelPlan(
        part=key,
        name=name,
        requirements=Fields(files["METADATA"]).all("Requires-Dist"),
        dist_info=files,
        siblings=parts.siblings(key),
        supplied=parts.supplied.get(key or ""),
    )


def _check_part_setting(spec: BuildSpec, parts: Parts, main_name: str) -> None:
    asked = spec.settings.part
    if not asked:
        return
    known = {*parts.names, *parts.names.values(), main_name, spec.project.name}
    if normalize(asked) not in map(normalize, known):
        source = spec.overrides.sources["part"]
        raise UsageError(f'{source} names the unknown part "{asked}"', suggest(asked, known))
