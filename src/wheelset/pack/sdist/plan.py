"""The plan of an sdist. It needs no toolkit and no build dependency, and covers every variant."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.config.merge import merge_configs
from wheelset.config.model import BuildConfig, CMake
from wheelset.config.project import Project, SdistStamp, layers
from wheelset.config.settings import epoch_from
from wheelset.host.git import Checkout
from wheelset.resolve.metadata import Metadata
from wheelset.resolve.plan import SdistPlan
from wheelset.resolve.requirements import Needs
from wheelset.resolve.requirements_file import RequirementsReader
from wheelset.resolve.resolver import release_name
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates
from wheelset.resolve.version import decide_version

_MAY_DIFFER = {
    "readme": "readme",
    "license-files": "license-files",
    "classifiers": "classifiers",
    "import-names": "packages",
    "import-namespaces": "packages",
}


def resolve_sdist(spec: BuildSpec, checkout: Checkout | None) -> SdistPlan:
    project, templates = spec.project, Templates(spec, checkout)
    for_variant = bool(spec.release and spec.settings.variant) or bool(
        project.sdist and project.sdist.variant
    )
    renamed = spec.release and (for_variant or spec.settings.name or spec.settings.name_suffix)
    name = release_name(spec, templates) if renamed else project.name
    version = str(decide_version(spec, checkout)[0])
    metadata = Metadata(project, spec.config)
    # Only what every wheel will have. Requires-Dist is marked as dynamic whenever there can be more.
    top = merge_configs(BuildConfig(), project.config)
    certain = top.changed(
        dependencies=[line for line in top.dependencies if "{" not in line],
        extras={extra: [line for line in lines if "{" not in line] for extra, lines in top.extras.items()},
    )
    pkg_info = metadata.render(
        name, version, Needs(spec, templates, certain, False).listed(), _dynamic_fields(project)
    )
    every = [spec.config, *(layer for _, layer in layers(project.config))]
    stamp = SdistStamp(version, templates.commit, spec.variant if for_variant else None, project.base_name)
    return SdistPlan(
        project=project,
        checkout=checkout,
        name=name,
        stamp=stamp,
        pkg_info=pkg_info,
        epoch=epoch_from(spec.target.env),
        needed=list(
            dict.fromkeys(
                [*metadata.source_files, *(path for config in every for path in _needed(spec, config))]
            )
        ),
        named=list(dict.fromkeys(pattern for config in every for pattern in _named(config))),
        include=list(dict.fromkeys(pattern for config in every for pattern in config.sdist.include)),
        exclude=spec.config.sdist.exclude,
    )


def _dynamic_fields(project: Project) -> list[str]:
    conditional = [layer for _, layer in layers(project.config) if layer is not project.config]
    return [
        field
        for field in project.dynamic
        if field in ("dependencies", "optional-dependencies")
        or any(
            _MAY_DIFFER.get(field) in layer.given() or (field.startswith("import-") and layer.extensions)
            for layer in conditional
        )
    ]


def _needed(spec: BuildSpec, config: BuildConfig) -> list[str]:
    """Files without which some build cannot even write its metadata."""
    root = spec.project.root
    names = [*config.requirements, *(name for names in config.extras_requirements.values() for name in names)]
    included = RequirementsReader(root, spec.target.env, keep_urls=False).read(names).files
    direct = [config.readme, *config.license_files, config.version.file]
    return [*(Path(os.path.relpath(path, root)).as_posix() for path in included), *filter(None, direct)]


def _named(config: BuildConfig) -> list[str]:
    """Patterns of sources. What they match goes in even if it is untracked, though not if it is ignored."""
    patterns = [*config.package_sources.values(), *(rule.from_ for rule in config.files)]
    patterns += [pattern for command in config.commands for pattern in command.inputs]
    patterns += [
        pattern
        for extension in config.extensions
        for pattern in (*extension.sources, *extension.include_dirs)
    ]
    if isinstance(config.cmake, CMake):
        patterns.append(config.cmake.source_dir)
    return [
        pattern
        for pattern in patterns
        if not pattern.startswith(("{", "!")) and os.path.normpath(pattern) != "."
    ]
