"""The generated module that describes a build."""

from __future__ import annotations

from collections.abc import Mapping

from wheelset.host.redaction import hide_credentials_in
from wheelset.resolve.plan import Plan
from wheelset.runtime import BUILD_INFO_HEADER
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry


def build_info(path: str, plan: Plan, used_toolkits: Mapping[str, str]) -> Entry:
    toolkits = {**plan.toolkits, **used_toolkits}
    values = {
        "name": plan.main.name,
        "version": plan.version,
        "__version__": plan.version,
        "commit": plan.commit,
        "variant": plan.variant,
        "options": hide_credentials_in(plan.option_values),
        "toolkits": dict(sorted(toolkits.items())),
        "pins": dict(plan.pins),
    }
    assignments = "".join(f"{name} = {value!a}\n" for name, value in values.items())
    return Entry(path, Generated(BUILD_INFO_HEADER + assignments), "tool.wheelset.build-info")
