"""Runs every check on a set of wheels."""

from __future__ import annotations

from pathlib import Path

from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check import structure
from wheelset.commands.check.findings import ERROR, Verdict
from wheelset.commands.check.libraries import check_binaries
from wheelset.host.errors import WheelsetError
from wheelset.link.survey import Survey
from wheelset.target import Target, resources
from wheelset.wheel.wheel import Wheel, pinned_among


def check_wheels(paths: list[Path], target: Target, *, pypi: bool, excluded: list[str]) -> list[Verdict]:
    """A wheel's parts, if they are among the others, supply its libraries."""
    verdicts = [Verdict(path.name) for path in paths]
    opened: list[tuple[WheelFile, Wheel, Verdict]] = []
    for path, verdict in zip(paths, verdicts, strict=True):
        try:
            file = WheelFile.open(path)
            opened.append((file, file.load(), verdict))
        except WheelsetError as error:
            _record(error, verdict)
    wheels = [wheel for _, wheel, _ in opened]
    for file, wheel, verdict in opened:
        try:
            structure.check_zip(file, verdict, pypi)
            structure.check_metadata(file, wheel, verdict)
            related = (
                pinned_among(wheel, wheels)
                or [other for other in wheels if wheel in pinned_among(other, wheels)][:1]
            )
            survey = Survey(wheel, related, resources.cpu_limit(), target, excluded)
            structure.check_files(
                wheel, survey.platform.os if wheel.id.tag.platform != "any" else "linux", verdict
            )
            check_binaries(survey, verdict)
            if pypi:
                structure.check_for_pypi(file, wheel, verdict)
        except WheelsetError as error:
            _record(error, verdict)
    return verdicts


def _record(error: WheelsetError, verdict: Verdict) -> None:
    for message, hint in error.problems:
        verdict.add(ERROR, "invalid", message, hint)
