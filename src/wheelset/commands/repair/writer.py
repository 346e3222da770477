"""Writes repaired wheels to the staging folder, and notes what checking them will need."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wheelset.archive.codecs import CodecLevel, Compressor
from wheelset.commands.finished import Rewriter, ensure_record
from wheelset.commands.repair.like_delvewheel import add_files_beside
from wheelset.commands.repair.options import RepairOptions
from wheelset.config.settings import Settings
from wheelset.host.storage import Outputs
from wheelset.link.graph import Node, Outside, Unbundled
from wheelset.link.linker import LinkedWheel
from wheelset.pack.finish import attach_record
from wheelset.pack.summary import wheel_summary
from wheelset.wheel.wheel import Wheel


class StagedWheel(NamedTuple):
    """A wheel that is complete, and does not have its name yet."""

    filename: str
    path: Path
    nodes: list[Node]
    """Its binaries for its own platform, as they were written."""


class RepairWriter(Rewriter):
    def __init__(
        self,
        outputs: Outputs,
        wheels: list[Wheel],
        options: RepairOptions,
        settings: Settings,
        env: Mapping[str, str],
    ) -> None:
        super().__init__(outputs, settings, env)
        self._options = options
        self._original_tags = {wheel: wheel.id.tag for wheel in wheels}
        self.staged: list[StagedWheel] = []
        self.summaries: list[list[str]] = []
        if options.zip_level is not None:
            self.packing = self.packing._replace(compressor=_zlib_at(options.zip_level))
            self._recompress = True

    def write(self, linked: list[LinkedWheel]) -> None:
        for result in linked:
            wheel = result.wheel
            if not self._options.update_tags:
                wheel.retag(platform=self._original_tags[wheel].platform)
                result.tag_reason = "--no-update-tags keeps the tag that it had"
            add_files_beside(result, self._options.beside_suffixes)
            _record_system_files(result)
            super().write([result])
            filename = wheel.id.filename
            path = self.outputs.staged(filename)
            self.staged.append(StagedWheel(filename, path, result.nodes))
            self.summaries.append(wheel_summary("repaired", filename, path.stat().st_size, result))

    def copy(self, path: Path) -> None:
        staged = self.outputs.add(path.name)
        shutil.copyfile(path, staged)
        self.staged.append(StagedWheel(path.name, staged, []))
        self.summaries.append([f"copied {path.name}, which has no binary to repair"])


def _record_system_files(result: LinkedWheel) -> None:
    """Only this machine shows that a DLL is the system's, so a wheel that has no record needs one to say so."""
    reasons = {location.unbundled for location in result.locations if isinstance(location, Outside)}
    if Unbundled.IN_SYSTEM_FOLDER in reasons:
        ensure_record(result.wheel).system = sorted(result.left_to_the_system)
        attach_record(result.wheel)


def _zlib_at(level: int) -> Compressor | None:
    """None stores."""
    if level == 0:
        return None
    zlib = CodecLevel("zlib", level)
    return Compressor(zlib, zlib)
