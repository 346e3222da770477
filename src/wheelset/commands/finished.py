"""What the commands for finished wheels share: opening them, and writing them again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from wheelset.archive.reader import Zipped
from wheelset.archive.wheelfile import WheelFile
from wheelset.config.settings import Settings, epoch_from
from wheelset.host.errors import WheelsetError
from wheelset.host.storage import Outputs
from wheelset.link.linker import LinkedWheel
from wheelset.pack.write import Writer, packing_for
from wheelset.wheel.build_record import BuildRecord, short_hash
from wheelset.wheel.content import Overlaid
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Wheel


def open_wheel(path: Path) -> Wheel:
    """A wheel that is to be written again, under the name that its METADATA spells."""
    wheel = WheelFile.open(path).load(to_rewrite=True)
    name = wheel.metadata.get("Name")
    if normalize(name) != normalize(wheel.id.name):
        raise WheelsetError(
            f'{path.name} says in its METADATA that it is "{name}"', "give the file its original name back"
        )
    wheel.load_record()
    wheel.id = wheel.id._replace(name=name)
    return wheel


def ensure_record(wheel: Wheel) -> BuildRecord:
    """Another tool's wheel has none. Its files then stand for the build that made them."""
    if wheel.record is None:
        wheel.record = BuildRecord(short_hash([entry.content.digest() for entry in wheel.manifest]))
    return wheel.record


class Rewriter(Writer):
    """Copies unchanged members without inflating them, unless a compression or a codec is asked for."""

    def __init__(self, outputs: Outputs, settings: Settings, env: Mapping[str, str]) -> None:
        super().__init__(outputs, packing_for(settings, epoch_from(env)))
        self._recompress = "compression" in settings.given() or settings.codec is not None

    def write(self, linked: list[LinkedWheel]) -> None:
        for result in linked:
            if self._recompress:
                self._write_recompressed(result)
            else:
                self.write_one(result)

    def _write_recompressed(self, result: LinkedWheel) -> None:
        recorded = {}
        for entry in list(result.wheel.manifest):
            if isinstance(entry.content, Zipped):
                recorded[entry.path] = entry.content.digest()
                # The archive writer copies a member raw only when it is handed the member itself.
                result.wheel.manifest.replace(replace(entry, content=Overlaid(entry.content, [])))
        written = self.write_one(result)
        # The new RECORD has fresh hashes, which must not vouch for a file that the old one gave away.
        for path, digest in recorded.items():
            if written[path] != digest:
                raise WheelsetError(
                    f"{result.wheel.manifest[path].origin}: {path} does not match its hash in RECORD",
                    "the wheel was changed after it was built; build it again",
                )
