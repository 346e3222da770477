"""The generated module that describes a build."""

from __future__ import annotations

from collections.abc import Mapping

from wheelset.host.redaction import hide_credentials_in
from wheelset.resolve.plan import Plan
from wheelset.runtime import BUILD_INFO_HEADER
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry
from wheelset.wheel.version_values import version_values


def build_info(path: str, plan: Plan, used_toolkits: Mapping[str, str]) -> Entry:
    toolkits = {**plan.toolkits, **used_toolkits}
    # setuptools-scm gives the commit as `git describe` does.
    commit_id = plan.commit and f"g{plan.commit[:9]}"
    values = {
        "name": plan.main.name,
        **version_values(plan.version),
        "commit": plan.commit,
        "commit_id": commit_id,
        "__commit_id__": commit_id,
        "variant": plan.variant,
        "options": hide_credentials_in(plan.option_values),
        "toolkits": dict(sorted(toolkits.items())),
        "pins": dict(plan.pins),
    }
    assignments = "".join(f"{name} = {value!a}\n" for name, value in values.items())
    return Entry(path, Generated(BUILD_INFO_HEADER + assignments), "tool.wheelset.build-info")
