"""Checks of what a wheel claims about stable ABIs and processors."""

from __future__ import annotations

from wheelset.commands.check.verdict import ERROR, WARNING, Verdict
from wheelset.link import cpu_level
from wheelset.link.abi_use import FalseClaim
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.stable_abi import false_abi3_claims
from wheelset.link.torch_abi import false_torch_claims


def check_abis(graph: LibraryGraph, verdict: Verdict) -> None:
    wheel = graph.wheel_set.main
    nodes = [node for node in graph.nodes if graph.is_for_this_processor(node)]
    for claim in false_abi3_claims(wheel, nodes):
        _add(verdict, "abi3", claim)
    for claim in false_torch_claims(wheel, nodes, {}):
        _add(verdict, "torch-abi", claim)
    for fault in cpu_level.isa_faults(node for node in nodes if node.wheel is wheel):
        verdict.add(WARNING, "cpu-level", fault, cpu_level.REMEDY)


def _add(verdict: Verdict, code: str, claim: FalseClaim) -> None:
    level = ERROR if claim.is_certain else WARNING
    verdict.add(level, code, claim.message, claim.hint)
