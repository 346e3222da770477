"""The names of distributions."""

from __future__ import annotations

import re


def normalize(name: str) -> str:
    """A distribution's name as indexes compare it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def escape(name: str) -> str:
    """A distribution's name as file and folder names spell it."""
    return normalize(name).replace("-", "_")


def requirement_name(requirement: str) -> str:
    return normalize(re.split(r"[^A-Za-z0-9._-]", requirement.strip(), maxsplit=1)[0])


def part_name(key: str, project_name: str, main_name: str) -> str:
    """Two flavours must never share a part's name and version, so the flavour's name is always in it."""
    if normalize(main_name) == normalize(project_name):
        return key
    if normalize(project_name) in normalize(key):
        return normalize(key).replace(normalize(project_name), main_name, 1)
    return f"{main_name}-{key}"


def is_valid_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", name) is not None
