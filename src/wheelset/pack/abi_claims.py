"""Holding new wheels to the stable ABIs that they claim."""

from __future__ import annotations

from collections.abc import Sequence

from wheelset.config.model import Extension
from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.link.abi_use import FalseClaim, series_of
from wheelset.link.linker import LinkedWheel
from wheelset.link.stable_abi import false_abi3_claims
from wheelset.link.torch_abi import false_torch_claims


def refuse_false_claims(linked: list[LinkedWheel], extensions: Sequence[Extension]) -> None:
    """Compare what the new wheels say about the stable ABIs of Python and torch with their symbols."""
    torch_minimums = {
        extension.name: series_of(extension.torch_minimum or "")
        for extension in extensions
        if "torch-stable" in extension.uses
    }
    nodes = [node for result in linked for node in result.nodes]
    claims: list[FalseClaim] = []
    for result in linked:
        if result.nodes:
            claims += false_abi3_claims(result.wheel, nodes)
            claims += false_torch_claims(result.wheel, nodes, torch_minimums)
    problems = Problems()
    for claim in claims:
        if claim.is_certain:
            problems.add(claim.message, claim.hint)
        else:
            report.warn(claim.message, claim.hint)
    problems.raise_any()
