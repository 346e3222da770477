"""What may make a precompiled wheel's binaries differ from this machine's build, and is no reason to refuse them."""

from __future__ import annotations

import os

from wheelset.host import report
from wheelset.host.errors import listing
from wheelset.produce.inputs.environment import FLAG_VARIABLES, describe_compilers, hash_variables
from wheelset.resolve.plan import Plan
from wheelset.wheel.build_record import Sources


def warn_of_differences(plan: Plan, filename: str, sources: Sources) -> None:
    # Conda and many CI systems set flags in every shell, so a refusal would lock their users out.
    if differences := _of_variables(plan, sources) + _of_compilers(plan, sources):
        report.warn(
            f"{filename} was built with other flags or compilers than a build here would use:"
            + listing(differences),
            "its binaries are taken as they are; build without precompiled if these must take effect",
        )
    if lacking := [path for path in sources.optional if not os.path.exists(plan.root / path)]:
        report.warn(
            f"{filename} was built from files that are not part of this checkout, and so were not compared:"
            + listing(lacking, 5)
        )


def _of_variables(plan: Plan, sources: Sources) -> list[str]:
    if sources.variables is None:
        return []
    ours = hash_variables(plan.env, plan.root, sources.variables)
    differences = []
    for name in sorted(ours.keys() | sources.variables.keys()):
        here = ours.get(name, "")
        there = sources.variables.get(name, "")
        if here == there:
            continue
        if not here:
            differences.append(f"{name} was set, and is not here")
            continue
        shown = f"{name}={plan.env[name]}" if name in FLAG_VARIABLES else name
        before = "had another value" if there else "was not set"
        differences.append(f"{shown} is set here, and {before}")
    return differences


def _of_compilers(plan: Plan, sources: Sources) -> list[str]:
    if not sources.compilers:
        return []
    differences = []
    for variable, ours in describe_compilers(plan).items():
        theirs = sources.compilers.get(variable, ours)
        if theirs != ours:
            differences.append(f"{variable} is {ours}, and was {theirs}")
    return differences
