"""Writing linked wheels to the output folder."""

from __future__ import annotations

from pathlib import Path

from wheelset.archive import codecs
from wheelset.archive.item import Item
from wheelset.archive.wheelfile import write_wheel
from wheelset.archive.writer import Packing, ZipWriter
from wheelset.config.settings import Settings
from wheelset.host import report
from wheelset.host.storage import Outputs
from wheelset.link.linker import LinkedWheel
from wheelset.pack.credentials import warn_of_credentials_in_metadata
from wheelset.target import resources
from wheelset.wheel.content import Content


def packing_for(settings: Settings, epoch: int) -> Packing:
    return Packing(codecs.compressor(settings.compression, settings.codec), resources.cpu_limit(), epoch)


class Writer:
    """Writes each wheel as it is."""

    def __init__(self, outputs: Outputs, packing: Packing) -> None:
        self.outputs = outputs
        self.packing = packing

    def write(self, linked: list[LinkedWheel]) -> None:
        for result in linked:
            self.write_one(result)

    def write_one(self, result: LinkedWheel, reuse: Path | None = None) -> dict[str, str]:
        """Returns each file's hash. `reuse` is where compressed members are kept between builds."""
        filename = result.wheel.id.filename
        warn_of_credentials_in_metadata(result.wheel.text("METADATA") or "", f"the metadata of {filename}")
        digests = write_wheel(self.outputs.add(filename), result.wheel, self.packing, reuse)
        if result.symbols:
            self._write_symbols(filename.removesuffix(".whl") + ".debug.zip", result.symbols)
        return digests

    def _write_symbols(self, filename: str, symbols: dict[str, Content]) -> None:
        items = [Item(name, content) for name, content in sorted(symbols.items())]
        size = sum(item.content.size for item in items)
        with self.outputs.add(filename).open("wb") as file, report.Progress("symbols", size) as progress:
            writer = ZipWriter(file, self.packing, progress)
            writer.write(items)
            writer.finish()
