"""What a selection asks of a donor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from wheelset.config.model import Scalar
from wheelset.host.git import Checkout
from wheelset.produce.precompiled.wheel import WheelQuery
from wheelset.produce.sources import Ignored
from wheelset.resolve.resolver import release_name
from wheelset.resolve.spec import BuildSpec, Detected, resolve_spec
from wheelset.resolve.templates import Templates, Unavailable
from wheelset.resolve.version import decide_version
from wheelset.wheel import build_record as record

T = TypeVar("T")


def describe_wanted(spec: BuildSpec, checkout: Checkout | None) -> WheelQuery:
    project, settings, config, templates = (
        spec.project,
        spec.settings,
        spec.config,
        Templates(spec, checkout),
    )

    def if_known(compute: Callable[[], T]) -> T | None:
        # A label may name a toolkit that this machine lacks, which is the very reason to use a donor.
        try:
            return compute()
        except Unavailable:
            return None

    label = if_known(templates.local)
    stated = {"cuda": settings.cuda_version, "rocm": settings.rocm_version}
    return WheelQuery(
        source=settings.precompiled or "",
        check=settings.precompiled_check,
        root=project.root,
        ignored=Ignored(project.root, checkout),
        target=spec.target,
        names=list(
            dict.fromkeys(filter(None, (if_known(lambda: release_name(spec, templates)), project.name)))
        ),
        version=str(decide_version(spec, checkout)[0]),
        label=label,
        label_is_fixed=bool(label) and "{commit}" not in f"{config.local}{config.local_suffix}",
        release=spec.release,
        variant=spec.variant,
        variants=list(project.config.variants),
        options=spec.merged.options,
        build_type=settings.build_type,
        toolkits={kind: version for kind, version in stated.items() if version},
        recipe=lambda detected: _recipe(spec, detected),
        stores=lambda: [templates.expand(store) for store in config.precompiled.stores],
    )


def _recipe(spec: BuildSpec, options: Mapping[str, Scalar]) -> dict[str, str]:
    """With the donor's answers, since blocks that test them may add extensions."""
    answered = resolve_spec(spec.request._replace(detected=Detected(options)))
    return record.recipe_of(answered.cmake, answered.config, answered.overrides.defines)
