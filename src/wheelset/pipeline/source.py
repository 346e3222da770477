"""Making sdists."""

from __future__ import annotations

from pathlib import Path

from wheelset.archive import codecs
from wheelset.archive.writer import Packing
from wheelset.config.choices import Call
from wheelset.git import Checkout
from wheelset.pipeline.start import start
from wheelset.resolve.sdist import resolve_sdist
from wheelset.resolve.selection import Selection
from wheelset.sdist import write_sdist
from wheelset.storage import Outputs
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
