"""The generated module that describes a build."""

from __future__ import annotations

from collections.abc import Mapping

from wheelset.resolve.plan import Plan
from wheelset.runtime import BUILD_INFO_HEADER
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry


def build_info(plan: Plan, toolkits: Mapping[str, str]) -> list[Entry]:
    if not plan.config.build_info:
        return []
    values = {
        "name": plan.main.name,
        "version": plan.version,
        "__version__": plan.version,
        "commit": plan.commit,
        "variant": plan.variant,
        "options": plan.option_values,
        "toolkits": dict(sorted(toolkits.items())),
        "pins": dict(plan.pins),
    }
    text = BUILD_INFO_HEADER + "".join(f"{name} = {value!a}\n" for name, value in values.items())
    return [Entry(plan.config.build_info, Generated(text), "tool.wheelset.build-info")]
