"""`wheelset build --sdist`, and the hook that does the same."""

from __future__ import annotations

from pathlib import Path

from wheelset.host.git import Checkout
from wheelset.host.storage import Outputs
from wheelset.pack.sdist.plan import resolve_sdist
from wheelset.pack.sdist.write import write_sdist
from wheelset.pack.write import packing_for
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.unfinished import warn_of_unfinished


def build_sdists(specs: list[BuildSpec], folder: Path) -> list[Path]:
    with Outputs(folder) as outputs:
        for spec in specs:
            warn_of_unfinished(spec.config)
            plan = resolve_sdist(spec, Checkout.find(spec.project.root, spec.target.env))
            write_sdist(plan, packing_for(spec.settings, plan.epoch), outputs)
    return outputs.paths
