"""What the build record says about the sources of a build."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from wheelset.host.fingerprints import ABSENT, changed_at, stamp_of
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce.build import Build
from wheelset.produce.inputs.edits import uncommitted_edits
from wheelset.produce.inputs.environment import describe_compilers, hash_variables
from wheelset.produce.inputs.globs import globs_beside, list_watched
from wheelset.produce.inputs.portable import search_project, telling_matches
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.produced import Produced
from wheelset.produce.recipe import recipe_of
from wheelset.wheel.build_record import BuildRecord, Sources, is_relative_path, short_hash


def blank_record(build: Build, produced: Produced, sources: Sources | None) -> BuildRecord:
    """With only what all wheels of one build share, even when separate jobs make them."""
    plan = build.plan
    facts = [plan.version, plan.variant, plan.option_values, plan.commit, plan.settings.build_type]
    record = BuildRecord(short_hash(facts))
    if plan.config.parts:
        record.state = short_hash([plan.commit, uncommitted_edits(build, produced)])
    elif sources and sources.inputs:
        # `split` may yet make halves of it.
        record.state = short_hash([sources.inputs, sources.optional])
    return record


def describe_sources(build: Build, produced: Produced) -> Sources | None:
    if build.precompiled:
        return build.precompiled.sources
    plan = build.plan
    tree = build.sources.with_sources(produced.inputs)
    needed, optional = _split_inputs(tree, produced)
    folders = sorted(folder for folder in produced.lookups.folders if tree.holds_folder(folder))
    watched = _watched(tree, produced, folders, needed)
    globs = _globs(tree, produced)

    search_dirs = _portable(tree, folders)
    search_names = sorted(produced.lookups.names) if search_dirs else []
    found = search_project(tree, search_dirs, search_names, needed | optional)
    found = [path for path in found if _was_there_to_find(tree.absolute(path), produced)]

    torch_cxx11_abi = None
    if "torch" in plan.built_against and plan.target.torch:
        torch_cxx11_abi = plan.target.torch.cxx11_abi
    build_type = produced.build_type or plan.settings.build_type
    has_built = bool(produced.inputs)
    return Sources(
        version=plan.version,
        version_use=produced.version_use,
        commit=plan.commit,
        variant=plan.variant,
        build_type=build_type,
        asked_build_type="" if build_type == plan.settings.build_type else plan.settings.build_type,
        options=plan.option_values,
        toolkits=dict(sorted({**plan.toolkits, **produced.toolkits}.items())),
        built_against=dict(plan.built_against),
        torch_cxx11_abi=torch_cxx11_abi,
        recipe=recipe_of(build.spec, plan.templates),
        machine=build.spec.merged.machine,
        complete=not build.prebuilt_parts.wheels,
        inputs=needed,
        prebuilt=_by_relative_path(tree, produced.prebuilt),
        watched=watched,
        listing=_listing(tree, watched),
        optional=optional,
        globs=globs,
        search_dirs=search_dirs,
        search_names=search_names,
        found=found,
        incidental=_incidental(tree, produced, globs, found),
        installed=sorted(filter(is_relative_path, set(produced.installed))),
        variables=hash_variables(plan.env, plan.root, produced.variables) if has_built else None,
        compilers=describe_compilers(plan) if has_built else {},
    )


def _split_inputs(tree: SourceTree, produced: Produced) -> tuple[dict[str, str], dict[str, str]]:
    """The inputs that a checkout must have, and those that it may lack since git does not bring them."""
    sources = {path: digest for path, digest in produced.inputs.items() if path not in produced.generated}
    # Without such a file, the build would not fail but give something else.
    replaceable = {os.path.basename(name) for name in produced.lookups.names | produced.lookups.found}
    needed = {}
    optional = {}
    for path, digest in _by_relative_path(tree, sources).items():
        file = tree.absolute(path)
        is_local_choice = os.path.basename(path) in replaceable and _is_ignored_alone(tree, file)
        if file in produced.uncertain:
            optional[path] = digest
        elif tree.is_in_any_checkout(file) or is_local_choice or digest == ABSENT:
            needed[path] = digest
        else:
            optional[path] = digest
    return needed, optional


def _is_ignored_alone(tree: SourceTree, path: str) -> bool:
    """A whole folder that git ignores was downloaded or built, and a single file is somebody's own setting."""
    return tree.is_ignored(path) and not tree.is_ignored(os.path.dirname(path), True)


def _watched(tree: SourceTree, produced: Produced, folders: list[str], inputs: Iterable[str]) -> list[str]:
    """The declared globs, and any new header where the compilers search."""
    suffixes = {os.path.splitext(path)[1] for path in inputs if path.endswith(HEADER_SUFFIXES)}
    searched = [os.path.join(folder, "any.h") for folder in folders if not tree.is_ignored(folder, True)]
    globs = {
        *produced.watched,
        *produced.suspected,
        *produced.installed,
        *globs_beside(tree.root, searched, suffixes | {".h"}),
    }
    return sorted(filter(is_relative_path, globs))


def _listing(tree: SourceTree, watched: list[str]) -> list[str]:
    paths = map(tree.absolute, list_watched(tree.root, watched))
    return _portable(tree, [path for path in paths if tree.holds(path) and not tree.is_ignored(path)])


def _globs(tree: SourceTree, produced: Produced) -> dict[str, list[str]]:
    globs = {}
    for pattern, matches in sorted(produced.globs.items()):
        if tree.holds(pattern) and is_relative_path(tree.relative(pattern)):
            globs[tree.relative(pattern)] = sorted(
                filter(is_relative_path, telling_matches(tree, pattern, matches))
            )
    return globs


def _was_there_to_find(path: str, produced: Produced) -> bool:
    if path in produced.lookups.found or path in produced.generated:
        return True
    return changed_at(stamp_of(path)) < produced.started


def _incidental(
    tree: SourceTree, produced: Produced, globs: Mapping[str, list[str]], found: list[str]
) -> list[str]:
    """The matches that a checkout of the same sources may have or lack."""
    paths = set(filter(tree.holds, produced.generated.intersection(produced.inputs)))
    for path in map(tree.absolute, set(found).union(*globs.values())):
        is_local_choice = path in produced.globs and _is_ignored_alone(tree, path)
        if path in produced.generated or not (tree.is_in_any_checkout(path) or is_local_choice):
            paths.add(path)
    return _portable(tree, paths)


def _by_relative_path(tree: SourceTree, digests: Mapping[str, str]) -> dict[str, str]:
    """Those of the project's own files."""
    relative = {tree.relative(path): digests[path] for path in digests if tree.holds(path)}
    return {path: relative[path] for path in sorted(relative) if is_relative_path(path)}


def _portable(tree: SourceTree, paths: Iterable[str]) -> list[str]:
    return sorted(filter(is_relative_path, map(tree.relative, paths)))
