"""Making sdists."""

from __future__ import annotations

from pathlib import Path

from wheelset.archive import codecs
from wheelset.archive.writer import Packing
from wheelset.config.choices import Call
from wheelset.host.git import Checkout
from wheelset.host.storage import Outputs
from wheelset.pack.sdist.plan import resolve_sdist
from wheelset.pack.sdist.write import write_sdist
from wheelset.resolve.load import start
from wheelset.resolve.selection import Selection
from wheelset.target import resources


def build_sdist(call: Call, folder: str) -> str:
    """For the hook."""
    return build_sdists([start(Path(), call)], Path(folder))[0].name


def build_sdists(selections: list[Selection], folder: Path) -> list[Path]:
    with Outputs(folder) as outputs:
        for selection in selections:
            plan, settings = (
                resolve_sdist(selection, Checkout.find(selection.project.root, selection.target.env)),
                selection.settings,
            )
            compressor = codecs.compressor(settings.compression, settings.codec)
            write_sdist(plan, Packing(compressor, resources.cpu_limit(), plan.epoch), outputs)
    return outputs.paths
