"""What the build record says about the sources of a build."""

from __future__ import annotations

import os
from collections.abc import Mapping

from wheelset.produce.build import Build
from wheelset.produce.produced import Produced, list_watched
from wheelset.produce.recipe import recipe_of
from wheelset.resolve.plan import Plan
from wheelset.wheel.build_record import Sources, short_hash
from wheelset.wheel.manifest import path_fault


def build_id(plan: Plan) -> str:
    """The same for all wheels of one build, even when separate jobs make them."""
    return short_hash([plan.version, plan.variant, plan.option_values, plan.commit, plan.settings.build_type])


def describe_sources(build: Build, produced: Produced) -> Sources | None:
    if build.precompiled:
        return build.precompiled.sources
    plan = build.plan
    watched = sorted({glob for glob in produced.watched if not path_fault(glob.removeprefix("./"))})
    listing = [path for path in list_watched(plan.root, watched) if build.is_source(str(plan.root / path))]
    toolkits = {**plan.toolkits, **produced.toolkits}
    torch_cxx11_abi = None
    if "torch" in plan.built_against and plan.target.torch:
        torch_cxx11_abi = plan.target.torch.cxx11_abi
    return Sources(
        version=plan.version,
        version_use=produced.version_use,
        commit=plan.commit,
        variant=plan.variant,
        build_type=plan.settings.build_type,
        options=plan.option_values,
        toolkits=dict(sorted(toolkits.items())),
        built_against=dict(plan.built_against),
        torch_cxx11_abi=torch_cxx11_abi,
        recipe=recipe_of(build.spec),
        complete=not build.prebuilt_parts.wheels,
        inputs=_of_project(build, produced.inputs),
        prebuilt=_of_project(build, produced.prebuilt),
        watched=watched,
        listing=listing,
    )


def _of_project(build: Build, digests: Mapping[str, str]) -> dict[str, str]:
    """The digests of the files that any checkout has, by relative path."""
    root = os.path.join(build.plan.root, "")
    sources = [path for path in sorted(digests) if build.is_source(path)]
    return {path.removeprefix(root).replace(os.sep, "/"): digests[path] for path in sources}
