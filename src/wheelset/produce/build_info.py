"""The generated module that describes a build."""

from __future__ import annotations

from collections.abc import Mapping

from packaging.version import Version

from wheelset.host.redaction import hide_credentials_in
from wheelset.resolve.plan import Plan
from wheelset.runtime import BUILD_INFO_HEADER
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry


def version_values(text: str) -> dict[str, object]:
    """The names that hold the version, as in the file that setuptools-scm writes."""
    version = Version(text)
    fields: list[int | str] = list(version.release)
    if version.epoch:
        fields.insert(0, f"{version.epoch}!")
    if version.pre:
        fields.append(f"{version.pre[0]}{version.pre[1]}")
    if version.post is not None:
        fields.append(f"post{version.post}")
    if version.dev is not None:
        fields.append(f"dev{version.dev}")
    if version.local:
        fields.append(version.local)
    return {
        "version": text,
        "__version__": text,
        "version_tuple": tuple(fields),
        "__version_tuple__": tuple(fields),
    }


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
