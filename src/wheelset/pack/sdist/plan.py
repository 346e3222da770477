"""The plan of an sdist. It needs no toolkit and no build dependency, and covers every variant."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.config.merge import merge_shapes
from wheelset.config.model import CMake, Shape
from wheelset.config.project import Project, SdistStamp, layers
from wheelset.config.settings import epoch_from
from wheelset.host.git import Checkout
from wheelset.resolve.metadata import Metadata
from wheelset.resolve.plan import SdistPlan
from wheelset.resolve.requirements import Needs
from wheelset.resolve.requirements_file import RequirementsReader
from wheelset.resolve.resolver import release_name
from wheelset.resolve.selection import Selection
from wheelset.resolve.templates import Templates
from wheelset.resolve.version import decide_version

_MAY_DIFFER = {
    "readme": "readme",
    "license-files": "license-files",
    "classifiers": "classifiers",
    "import-names": "packages",
    "import-namespaces": "packages",
}


def resolve_sdist(selection: Selection, checkout: Checkout | None) -> SdistPlan:
    project, templates = selection.project, Templates(selection, checkout)
    for_variant = bool(selection.release and selection.settings.variant) or bool(
        project.sdist and project.sdist.variant
    )
    renamed = selection.release and (for_variant or selection.settings.name or selection.settings.name_suffix)
    name = release_name(selection, templates) if renamed else project.name
    version = str(decide_version(selection, checkout)[0])
    metadata = Metadata(project, selection.shape)
    # Only what every wheel will have. Requires-Dist is marked as dynamic whenever there can be more.
    top = merge_shapes(Shape(), project.config)
    certain = top.changed(
        dependencies=[line for line in top.dependencies if "{" not in line],
        extras={extra: [line for line in lines if "{" not in line] for extra, lines in top.extras.items()},
    )
    pkg_info = metadata.render(
        name, version, Needs(selection, templates, certain, False).listed(), _dynamic_fields(project)
    )
    every = [selection.shape, *(layer for _, layer in layers(project.config))]
    stamp = SdistStamp(
        version, templates.commit, selection.variant if for_variant else None, project.base_name
    )
    return SdistPlan(
        project=project,
        checkout=checkout,
        name=name,
        stamp=stamp,
        pkg_info=pkg_info,
        epoch=epoch_from(selection.target.env),
        needed=list(
            dict.fromkeys(
                [*metadata.source_files, *(path for shape in every for path in _needed(selection, shape))]
            )
        ),
        named=list(dict.fromkeys(pattern for shape in every for pattern in _named(shape))),
        include=list(dict.fromkeys(pattern for shape in every for pattern in shape.sdist.include)),
        exclude=selection.shape.sdist.exclude,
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


def _needed(selection: Selection, shape: Shape) -> list[str]:
    """Files without which some build cannot even write its metadata."""
    root = selection.project.root
    names = [*shape.requirements, *(name for names in shape.extras_requirements.values() for name in names)]
    included = RequirementsReader(root, selection.target.env, keep_urls=False).read(names).files
    direct = [shape.readme, *shape.license_files, shape.version.file]
    return [*(Path(os.path.relpath(path, root)).as_posix() for path in included), *filter(None, direct)]


def _named(shape: Shape) -> list[str]:
    """Patterns of sources. What they match goes in even if it is untracked, though not if it is ignored."""
    patterns = [*shape.package_sources.values(), *(rule.from_ for rule in shape.files)]
    patterns += [pattern for command in shape.commands for pattern in command.inputs]
    patterns += [
        pattern for extension in shape.extensions for pattern in (*extension.sources, *extension.include_dirs)
    ]
    if isinstance(shape.cmake, CMake):
        patterns.append(shape.cmake.source_dir)
    return [
        pattern
        for pattern in patterns
        if not pattern.startswith(("{", "!")) and os.path.normpath(pattern) != "."
    ]
