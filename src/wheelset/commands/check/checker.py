"""Runs every check on a set of wheels, and on its sdist."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check import structure
from wheelset.commands.check.libraries import check_binaries
from wheelset.commands.check.pypi import check_for_pypi, check_sdist_for_pypi, check_size, size_refusal
from wheelset.commands.check.sdist import read_sdist
from wheelset.commands.check.verdict import ERROR, NOTE, Verdict
from wheelset.host.errors import Problems, WheelsetError
from wheelset.link.finished import examine
from wheelset.link.library_graph import LibraryGraph
from wheelset.target import Target
from wheelset.target.installed import Distribution
from wheelset.wheel.build_record import BuildRecord
from wheelset.wheel.names import requirement_name
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet, companions_among


@dataclass(frozen=True)
class CheckOptions:
    pypi: bool
    excluded: list[str]
    allow_undefined: list[str]
    against: list[Distribution]
    max_size: int | None = None


def check_wheels(paths: list[Path], target: Target, options: CheckOptions) -> list[Verdict]:
    """A wheel's parts, if they are among the others, supply its libraries."""
    verdicts = [Verdict(path.name) for path in paths]
    opened: dict[Wheel, tuple[WheelFile, Verdict]] = {}
    for path, verdict in zip(paths, verdicts, strict=True):
        with _errors_into(verdict):
            file = WheelFile.open(path)
            wheel = file.load()
            wheel.load_record()
            _allow_undefined(wheel, options.allow_undefined)
            opened[wheel] = file, verdict
    for wheel, (file, verdict) in opened.items():
        with _errors_into(verdict):
            wheel_set = WheelSet.around(wheel, companions_among(wheel, list(opened)))
            damage = Problems()
            graph = examine(wheel_set, target, damage, options.excluded, options.against)
            check_wheel(file, graph, damage, verdict, pypi=options.pypi)
            check_size(
                file, graph.nodes_of(graph.wheel_set.main), verdict, options.max_size, pypi=options.pypi
            )
            _check_versions(wheel, options.against, verdict)
    return verdicts


def check_sdist(path: Path, options: CheckOptions) -> Verdict:
    """Its archive and its metadata. Only a build would show whether it is complete."""
    verdict = Verdict(path.name)
    with _errors_into(verdict):
        sdist = read_sdist(path)
        if options.pypi:
            check_sdist_for_pypi(sdist, verdict)
        remedy = "leave files out with sdist.exclude"
        if finding := size_refusal(path.stat().st_size, options.max_size, remedy, pypi=options.pypi):
            verdict.findings.append(finding)
    return verdict


def check_wheel(
    file: WheelFile, graph: LibraryGraph, damage: Problems, verdict: Verdict, *, pypi: bool
) -> None:
    """Every check of one wheel. `damage` is what could not be read for its graph."""
    wheel = graph.wheel_set.main
    structure.check_zip(file, verdict, pypi)
    structure.check_metadata(file, wheel, verdict)
    # A pure wheel is held to the mildest rules for file names.
    system = "linux" if wheel.id.tag.platform == "any" else graph.system.platform.os
    structure.check_files(wheel, system, verdict)
    for message, hint in damage.found:
        verdict.add(ERROR, "content", message, hint)
    check_binaries(graph, verdict)
    if pypi:
        check_for_pypi(file, wheel, verdict)


def _allow_undefined(wheel: Wheel, globs: list[str]) -> None:
    if globs:
        wheel.record = wheel.record or BuildRecord(build="")
        wheel.record.allow_undefined += globs


def _check_versions(wheel: Wheel, against: list[Distribution], verdict: Verdict) -> None:
    """Asking about a version that the wheel rules out is fair, as in asking whether its pin could be widened."""
    versions = {distribution.name: distribution.version for distribution in against}
    for line in wheel.requirements:
        version = versions.get(requirement_name(line))
        with suppress(InvalidRequirement, InvalidVersion):
            if version and not Requirement(line).specifier.contains(Version(version), prereleases=True):
                verdict.add(
                    NOTE,
                    "requirement",
                    f"it requires {line}, which the version {version} given with --against does not meet",
                )


@contextmanager
def _errors_into(verdict: Verdict) -> Iterator[None]:
    try:
        yield
    except WheelsetError as error:
        for message, hint in error.problems:
            verdict.add(ERROR, "invalid", message, hint)
