"""The headers that `pch` names."""

from __future__ import annotations

from wheelset.produce.build import Build


def spelled_header(build: Build, name: str) -> str:
    """As it follows #include: a file of the project, or else a name to search for."""
    path = build.path(name)
    if path.is_file():
        return f'"{path.as_posix()}"'
    return f"<{build.expand(name)}>"
