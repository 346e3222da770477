"""Telling the user about inputs that changed."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from wheelset.host import report
from wheelset.produce.build import Build
from wheelset.produce.ninja.spelling import relative


def names_of(build: Build, paths: Iterable[str]) -> str:
    """The first few, for a message."""
    return ", ".join(relative(Path(path), build.plan.root) for path in sorted(paths)[:5])


def warn_of_unsettled(build: Build, paths: Iterable[str]) -> None:
    report.warn(
        f"{names_of(build, paths)} changed during the build, so the binaries may not match the sources",
        "build again; if the build itself writes the file, make the steps that read it depend on that step",
    )
