"""Runs every check on a set of wheels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check import structure
from wheelset.commands.check.libraries import check_binaries
from wheelset.commands.check.verdict import ERROR, Verdict
from wheelset.host.errors import Problems, WheelsetError
from wheelset.link.finished import examine
from wheelset.target import Target
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet, companions_among


def check_wheels(paths: list[Path], target: Target, *, pypi: bool, excluded: list[str]) -> list[Verdict]:
    """A wheel's parts, if they are among the others, supply its libraries."""
    verdicts = [Verdict(path.name) for path in paths]
    opened: dict[Wheel, tuple[WheelFile, Verdict]] = {}
    for path, verdict in zip(paths, verdicts, strict=True):
        with _errors_into(verdict):
            file = WheelFile.open(path)
            wheel = file.load()
            wheel.load_record()
            opened[wheel] = file, verdict
    for wheel, (file, verdict) in opened.items():
        with _errors_into(verdict):
            structure.check_zip(file, verdict, pypi)
            structure.check_metadata(file, wheel, verdict)
            _check_contents(
                WheelSet.around(wheel, companions_among(wheel, list(opened))), target, excluded, verdict
            )
            if pypi:
                structure.check_for_pypi(file, wheel, verdict)
    return verdicts


def _check_contents(wheel_set: WheelSet, target: Target, excluded: list[str], verdict: Verdict) -> None:
    wheel = wheel_set.main
    damage = Problems()
    graph = examine(wheel_set, target, damage, excluded)
    # A pure wheel is held to the mildest rules for file names.
    system = "linux" if wheel.id.tag.platform == "any" else graph.system.platform.os
    structure.check_files(wheel, system, verdict)
    for message, _ in damage.found:
        verdict.add(ERROR, "content", message)
    check_binaries(graph, verdict)


@contextmanager
def _errors_into(verdict: Verdict) -> Iterator[None]:
    try:
        yield
    except WheelsetError as error:
        for message, hint in error.problems:
            verdict.add(ERROR, "invalid", message, hint)
