"""Making sdists."""

from __future__ import annotations

from pathlib import Path

from wheelset.archive import codecs
from wheelset.archive.writer import Packing
from wheelset.config.overrides import Invocation
from wheelset.host.git import Checkout
from wheelset.host.storage import Outputs
from wheelset.pack.sdist.plan import resolve_sdist
from wheelset.pack.sdist.write import write_sdist
from wheelset.resolve.load import start
from wheelset.resolve.spec import BuildSpec
from wheelset.target import resources


def build_sdist(invocation: Invocation, folder: str) -> str:
    """For the hook."""
    return build_sdists([start(Path(), invocation)], Path(folder))[0].name


def build_sdists(specs: list[BuildSpec], folder: Path) -> list[Path]:
    with Outputs(folder) as outputs:
        for spec in specs:
            plan, settings = (
                resolve_sdist(spec, Checkout.find(spec.project.root, spec.target.env)),
                spec.settings,
            )
            compressor = codecs.compressor(settings.compression, settings.codec)
            write_sdist(plan, Packing(compressor, resources.cpu_limit(), plan.epoch), outputs)
    return outputs.paths
