"""Runs every examination on an installed distribution."""

from __future__ import annotations

from collections.abc import Iterator

from wheelset.commands.check.verdict import WARNING, Finding
from wheelset.commands.doctor import gpus
from wheelset.commands.doctor.analysis import analyze_installed
from wheelset.commands.doctor.files import check_damage, check_files
from wheelset.commands.doctor.impact import Impact
from wheelset.commands.doctor.installation import Installation
from wheelset.commands.doctor.libraries import Libraries, check_preload_groups
from wheelset.commands.doctor.loads import Loads, roots_of
from wheelset.commands.doctor.lookup import find_distribution, members_of_set
from wheelset.commands.doctor.modules import built_for, check_modules
from wheelset.commands.doctor.report import Report, describe_distribution, describe_machine, make_report
from wheelset.commands.doctor.requirements import check_parts, check_requirements, named_by_loaders
from wheelset.commands.doctor.shadows import check_shadows, is_harmful
from wheelset.commands.doctor.sources import Sources
from wheelset.commands.doctor.symbols import check_symbols, check_versions_beyond
from wheelset.commands.doctor.torch import check_torch
from wheelset.host.errors import Problems
from wheelset.link.binaries import read_nodes
from wheelset.link.graph import Node
from wheelset.target import Target
from wheelset.wheel.wheel_set import WheelSet


def diagnose(name: str, target: Target) -> Report:
    """A main distribution and its parts are examined together, whichever of them is named."""
    distribution = find_distribution(name, target)
    members = [Installation.read(member, target) for member in members_of_set(distribution, target)]
    subject = next(member for member in members if member.distribution.name == distribution.name)
    main, *parts = members

    findings = [*check_torch(main, target), *check_parts(main, parts)]
    findings += check_requirements(main, target)
    binaries = read_nodes([member.wheel for member in members], 1, Problems(), verify=False)
    for member in members:
        findings += check_files(member, target)
        findings += check_damage(member, binaries)
    findings += check_modules(main, binaries, target)
    loadable = [node for node in binaries if built_for(node, target) is None]
    damage = Problems()
    with damage.collect():
        findings += _check_loading(main, parts, loadable, target, damage)
    for message, _ in damage.found:
        findings.append(
            Finding(WARNING, "damaged-binary", message, "install that library again, or remove it")
        )

    devices = gpus.find_gpus(target.env)
    code = gpus.read_gpu_code(loadable)
    findings += gpus.check_gpu_code(code, devices)
    findings += gpus.check_driver(loadable, devices)
    records = [member.wheel.record for member in members if member.wheel.record]
    findings += dict.fromkeys(
        finding for record in records for finding in gpus.check_pruning(record, devices)
    )

    facts = describe_distribution(subject, members)
    facts["gpu-code"] = ", ".join(gpus.all_archs(code))
    if pruned_for := next((record.gpu_archs for record in records if record.gpu_archs), None):
        facts["gpu-archs"] = ", ".join(pruned_for)
    facts |= describe_machine(target, devices)
    return make_report(subject, facts, target.env, findings)


def _check_loading(
    main: Installation, parts: list[Installation], binaries: list[Node], target: Target, damage: Problems
) -> Iterator[Finding]:
    wheel_set = WheelSet(main.wheel, [part.wheel for part in parts])
    for wheel in wheel_set.wheels:
        wheel.siblings = dict.fromkeys(other.id.name for other in wheel_set.wheels)
    graph = analyze_installed(wheel_set, binaries, target)
    impact = Impact(roots_of(graph), Sources(wheel_set.wheels))
    loader = Loads(graph, main.loaders, damage)
    loads = [load for root in impact.roots for load in loader.of(root)]
    libraries = Libraries(graph, impact, named_by_loaders(main))
    yield from libraries.check(loads)
    yield from check_preload_groups(main, graph)
    yield from check_shadows(loads, graph, impact)
    yield from check_versions_beyond(graph, loads, impact)
    # A missing or shadowed library has a finding already, which names the cause.
    explained = {load.root for load in [*libraries.missing(loads), *filter(is_harmful, loads)]}
    put_first = loader.preloaded + [load.actual for load in loads if load.actual and load.is_redirected]
    yield from check_symbols(graph, explained, put_first, impact)
