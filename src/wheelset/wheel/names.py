"""The names of distributions."""

from __future__ import annotations

import re

from packaging.utils import InvalidName, canonicalize_name


def normalize(name: str) -> str:
    """A distribution's name as indexes compare it."""
    return canonicalize_name(name)


def escape(name: str) -> str:
    """A distribution's name as file and folder names spell it."""
    return normalize(name).replace("-", "_")


def requirement_name(requirement: str) -> str:
    """The normalized name that a requirement starts with. The rest need not be valid: it may hold templates."""
    name = re.split(r"[^A-Za-z0-9._-]", requirement.strip(), maxsplit=1)[0]
    return normalize(name)


def part_name(key: str, project_name: str, main_name: str) -> str:
    """A part's distribution name.

    Variants that rename the main wheel must never share a part's name and version, so the new name is in it.
    """
    project = normalize(project_name)
    if normalize(main_name) == project:
        return key
    if project in normalize(key):
        return normalize(key).replace(project, main_name, 1)
    return f"{main_name}-{key}"


def is_valid_name(name: str) -> bool:
    try:
        canonicalize_name(name, validate=True)
    except InvalidName:
        return False
    return True
