"""Runs the checks of `wheelset check` on repaired wheels, before they are published."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace

from wheelset.archive.reader import FileSource, ZipReader
from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check.checker import check_wheel
from wheelset.commands.check.verdict import ERROR, Finding, Verdict
from wheelset.commands.repair.like_delocate import check_archs, warn_of_newer_macos
from wheelset.commands.repair.options import RepairOptions
from wheelset.commands.repair.writer import StagedWheel
from wheelset.host.errors import Problems
from wheelset.link.binaries import read_nodes
from wheelset.link.cpu_level import isa_faults
from wheelset.link.finished import examine_binaries
from wheelset.link.graph import Node
from wheelset.target import Target, resources
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet, companions_among

# Where `check` would advise running `repair`, or has no advice.
_REMEDIES = {
    "executable-stack": "link with -z noexecstack; if it needs no such stack, pass --clear-execstack",
    "python-tag": "build it with the right tag, or change that with `python -m wheel tags`",
}


def check_staged(staged: list[StagedWheel], target: Target, options: RepairOptions) -> None:
    """Raise if `check` would fail one of the wheels."""
    files: dict[Wheel, WheelFile] = {}
    binaries: list[Node] = []
    # Windows cannot rename a file that is still open.
    with ExitStack() as opened:
        for item in staged:
            source = FileSource(item.path)
            opened.callback(source.close)
            file = WheelFile(ZipReader(source, item.filename), item.filename)
            wheel = file.load()
            wheel.load_record()
            files[wheel] = file
            binaries += _binaries_of(wheel, item)
        binaries.sort(key=lambda node: node.path)
        if options.check_cpu_level:
            _check_cpu_level([node for item in staged for node in item.nodes])
        check_archs([node for item in staged for node in item.nodes], options.required_archs)
        for wheel in files:
            warn_of_newer_macos(wheel, options.deployment_target)
        _check_all(files, binaries, target, options)


def _check_all(
    files: dict[Wheel, WheelFile], binaries: list[Node], target: Target, options: RepairOptions
) -> None:
    problems = Problems()
    for wheel, file in files.items():
        wheel_set = WheelSet.around(wheel, companions_among(wheel, list(files)))
        verdict = _check(file, wheel_set, binaries, target, options.exclude)
        for finding in verdict.findings:
            if finding.level == ERROR:
                message = f"{file.filename} would fail `wheelset check`: {finding.message}"
                problems.add(message, _remedy(finding, options))
    problems.raise_any()


def _binaries_of(wheel: Wheel, staged: StagedWheel) -> list[Node]:
    """The link stage has read them, and inflating them again would double the time of a repair."""
    if not staged.nodes:
        # It tells nothing of other systems' binaries, which matter when there are no others.
        return read_nodes([wheel], resources.cpu_limit(), Problems(), verify=False)
    return [replace(node, wheel=wheel, bundled_from=None, loaded_by=None) for node in staged.nodes]


def _check(
    file: WheelFile, wheel_set: WheelSet, binaries: list[Node], target: Target, excluded: list[str]
) -> Verdict:
    damage = Problems()
    in_set = [node for node in binaries if node.wheel in wheel_set.wheels]
    graph = examine_binaries(wheel_set, in_set, target, damage, excluded)
    verdict = Verdict(file.filename)
    check_wheel(file, graph, damage, verdict, pypi=False)
    return verdict


def _check_cpu_level(binaries: list[Node]) -> None:
    """As strict as auditwheel: a manylinux or musllinux tag promises that any x86-64 processor will do."""
    problems = Problems()
    for fault in isa_faults(binaries):
        problems.add(fault, "build it with -march=x86-64; if it is meant, pass --disable-isa-ext-check")
    problems.raise_any()


def _remedy(finding: Finding, options: RepairOptions) -> str | None:
    if finding.code == "platform-tag" and not options.update_tags:
        return "leave out --no-update-tags"
    return _REMEDIES.get(finding.code, finding.hint)
