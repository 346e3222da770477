"""The generated module that describes a build."""

from __future__ import annotations

from collections.abc import Mapping

from wheelset.host.redaction import hide_credentials_in
from wheelset.resolve.plan import Plan
from wheelset.runtime import BUILD_INFO_HEADER
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry
from wheelset.wheel.version_values import is_scm_module, version_values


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
    # `import *` passes over the names between double underscores unless they are listed.
    values["__all__"] = list(values)
    assignments = "".join(f"{name} = {value!a}\n" for name, value in values.items())
    return Entry(path, Generated(BUILD_INFO_HEADER + assignments), "tool.wheelset.build-info")


def is_left_by_scm(entry: Entry, path: str) -> bool:
    """Whether it is the module that build-info took over, as an old build or an old sdist left it."""
    return entry.path == path and is_scm_module(entry.content.read().decode(errors="replace"))
