"""Checks entry points and writes them as entry_points.txt."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wheelset.host.errors import Problems

_GROUP = re.compile(r"[\w.-]+")
_NAME = re.compile(r"[^\s=\[#;/\\]([^=\n\r/\\]*[^\s=/\\])?")
# package.module:object.attribute [extras]
_OBJECT_REFERENCE = re.compile(r"[\w]+(\.\w+)*(\s*:\s*\w+(\.\w+)*)?(\s*\[[\w\s,.-]*\])?")


def entry_points_text(groups: Mapping[str, Mapping[str, str]]) -> str:
    """The text of entry_points.txt, which is empty if there are no entry points."""
    problems = Problems()
    sections = []
    for group, entries in groups.items():
        if not entries:
            continue
        section = f"[{group}]\n"
        for name, value in entries.items():
            if not _NAME.fullmatch(name) or not _GROUP.fullmatch(group):
                problems.add(
                    f'"{name}" in {group} is not a name for an entry point',
                    'write the name and its group with letters, digits, "_", "." and "-"',
                )
            if not _is_valid_reference(group, value):
                problems.add(
                    f'the entry point {name} is "{value}", which is not a reference to a Python object',
                    'write it as "package.module:function"',
                )
            section += f"{name} = {value}\n"
        sections.append(section)
    problems.raise_any()
    return "\n".join(sections)


def _is_valid_reference(group: str, value: str) -> bool:
    if "\n" in value or not _OBJECT_REFERENCE.fullmatch(value):
        return False
    # A script calls a function, so a module alone will not do.
    return ":" in value or not group.endswith("_scripts")
