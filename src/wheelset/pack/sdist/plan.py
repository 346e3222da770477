"""Plans an sdist. This needs no toolkit and no build dependency, and covers every variant."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.config.merge import merge_configs
from wheelset.config.model import BuildConfig, CMake
from wheelset.config.project import Project, SdistStamp, layers
from wheelset.config.settings import epoch_from
from wheelset.config.templates import map_text, sites
from wheelset.host.git import Checkout
from wheelset.produce.producers import compiling_producers
from wheelset.resolve.metadata import Metadata
from wheelset.resolve.plan import SdistPlan
from wheelset.resolve.project_table import IMPORT_FIELDS
from wheelset.resolve.requirements import RequirementCollector, WheelRequirement
from wheelset.resolve.requirements_file import RequirementsReader
from wheelset.resolve.sdist_tables import possible_tables
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates
from wheelset.resolve.version import decide_version


def resolve_sdist(spec: BuildSpec, checkout: Checkout | None) -> SdistPlan:
    project = spec.project
    templates = Templates(spec, checkout)
    name = _name(spec, templates)
    version, _ = decide_version(spec, checkout)
    config = map_text(spec.config, lambda site: templates.fill_known(site.text))
    metadata = Metadata(project, config)
    requirements = _common_requirements(spec, templates)
    pkg_info = metadata.render(name, str(version), requirements, _dynamic_fields(project))
    variant = spec.variant if _is_for_one_variant(spec) else None

    required = list(metadata.source_files)
    sources = []
    include = []
    tables = possible_tables(spec, templates)
    for table in tables:
        required += _metadata_inputs(spec, table)
        sources += _source_patterns(table)
        include += table.sdist.include
    return SdistPlan(
        project=project,
        checkout=checkout,
        name=name,
        stamp=SdistStamp(str(version), templates.commit, variant, project.base_name),
        pkg_info=pkg_info,
        epoch=epoch_from(spec.target.env),
        required=list(dict.fromkeys(required)),
        sources=list(dict.fromkeys(sources)),
        include=list(dict.fromkeys(include)),
        exclude=config.sdist.exclude,
        tables=[*tables, *_plain_cmake(spec)],
        cmake=config.cmake if isinstance(config.cmake, CMake) else spec.cmake,
        license_files=metadata.license_paths,
    )


def _plain_cmake(spec: BuildSpec) -> list[BuildConfig]:
    """A table for the builds that run CMake with no `cmake` table, if this machine's build is not among them."""
    if spec.cmake or not (spec.project.root / "CMakeLists.txt").is_file():
        return []
    for _, table in layers(spec.project.config):
        if table.cmake is True and (table is spec.project.config or "cmake" in table.given()):
            return [BuildConfig(cmake=CMake())]
    return []


def _is_for_one_variant(spec: BuildSpec) -> bool:
    if spec.project.sdist and spec.project.sdist.variant:
        return True
    return spec.release and bool(spec.settings.variant)


def _name(spec: BuildSpec, templates: Templates) -> str:
    is_renamed = _is_for_one_variant(spec) or spec.settings.name or spec.settings.name_suffix
    if spec.release and is_renamed:
        return templates.release_name()
    return spec.project.name


def _common_requirements(spec: BuildSpec, templates: Templates) -> list[WheelRequirement]:
    """The requirements that every wheel will have: those of the top table that hold no template."""
    top = merge_configs(BuildConfig(), spec.project.config)
    common = top.changed(
        dependencies=_without_templates(top.dependencies),
        extras={extra: _without_templates(lines) for extra, lines in top.extras.items()},
        requirements=_without_templates(top.requirements),
        extras_requirements={
            extra: _without_templates(names) for extra, names in top.extras_requirements.items()
        },
    )
    return RequirementCollector(spec, templates, common).listed()


def _without_templates(lines: list[str]) -> list[str]:
    return [line for line in lines if "{" not in line]


def _dynamic_fields(project: Project) -> list[str]:
    """The fields that may differ between this sdist and a wheel that is built from it."""
    # Pins, parts and settings can add requirements to any build.
    may_differ = {"dependencies", "optional-dependencies"}
    for _, table in layers(project.config):
        if table is project.config:
            may_differ.update(
                filter(None, (table.keys[site.path.split(".")[2]].field for site in sites(table)))
            )
            continue
        for name in table.given():
            if field := table.keys[name].field:
                may_differ.add(field)
        if "packages" in table.given() or table.extensions:
            may_differ.update(IMPORT_FIELDS)
    return [field for field in project.dynamic if field in may_differ]


def _metadata_inputs(spec: BuildSpec, table: BuildConfig) -> list[str]:
    """The files without which a build that uses this table cannot even write its metadata."""
    root = spec.project.root
    names = list(table.requirements)
    for extra_names in table.extras_requirements.values():
        names += extra_names
    requirements = RequirementsReader(root, spec.target.env, keep_urls=False).read(names)
    inputs = [Path(os.path.relpath(path, root)).as_posix() for path in requirements.files]
    for name in (table.readme, *table.license_files, table.version.file):
        if name:
            inputs.append(name)
    return inputs


def _source_patterns(table: BuildConfig) -> list[str]:
    """The patterns of a table's sources. What they match goes in even if it is untracked, unless it is ignored."""
    cmake = table.cmake if isinstance(table.cmake, CMake) else None
    patterns = [pattern for producer in compiling_producers(table, cmake) for pattern in producer.sources()]
    return [pattern for pattern in patterns if _names_sources(pattern)]


def _names_sources(pattern: str) -> bool:
    """False for a path in the build dir, for an exclusion, and for the whole project."""
    return not pattern.startswith(("{", "!")) and os.path.normpath(pattern) != "."
