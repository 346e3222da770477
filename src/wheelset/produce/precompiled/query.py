"""What a selection asks of a donor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from wheelset.config.model import Scalar
from wheelset.host.git import Checkout
from wheelset.produce.precompiled.wheel import Wanted
from wheelset.produce.sources import Ignored
from wheelset.resolve.resolver import release_name
from wheelset.resolve.selection import Answers, Selection, select
from wheelset.resolve.templates import Templates, Unavailable
from wheelset.resolve.version import decide_version
from wheelset.wheel import build_record as record

T = TypeVar("T")


def describe_wanted(selection: Selection, checkout: Checkout | None) -> Wanted:
    project, settings, shape, templates = (
        selection.project,
        selection.settings,
        selection.shape,
        Templates(selection, checkout),
    )

    def if_known(compute: Callable[[], T]) -> T | None:
        # A label may name a toolkit that this machine lacks, which is the very reason to use a donor.
        try:
            return compute()
        except Unavailable:
            return None

    label = if_known(templates.local)
    stated = {"cuda": settings.cuda_version, "rocm": settings.rocm_version}
    return Wanted(
        source=settings.precompiled or "",
        check=settings.precompiled_check,
        root=project.root,
        ignored=Ignored(project.root, checkout),
        target=selection.target,
        names=list(
            dict.fromkeys(filter(None, (if_known(lambda: release_name(selection, templates)), project.name)))
        ),
        version=str(decide_version(selection, checkout)[0]),
        label=label,
        label_is_fixed=bool(label) and "{commit}" not in f"{shape.local}{shape.local_suffix}",
        release=selection.release,
        variant=selection.variant,
        variants=list(project.config.variants),
        options=selection.layered.options,
        build_type=settings.build_type,
        toolkits={kind: version for kind, version in stated.items() if version},
        recipe=lambda answers: _recipe(selection, answers),
        stores=lambda: [templates.expand(store) for store in shape.precompiled.stores],
    )


def _recipe(selection: Selection, options: Mapping[str, Scalar]) -> dict[str, str]:
    """With the donor's answers, since blocks that test them may add extensions."""
    answered = select(selection.request._replace(answers=Answers(options)))
    return record.recipe_of(answered.cmake, answered.shape, answered.choices.defines)
