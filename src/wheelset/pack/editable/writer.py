"""The last stage of an editable install."""

from __future__ import annotations

from wheelset.host.storage import Outputs
from wheelset.link.linker import LinkedWheel
from wheelset.pack.editable.install import make_editable
from wheelset.pack.write import Writer, packing_for
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced


class EditableWriter(Writer):
    """Lays the wheel's files out on disk, and writes a small wheel that points at them."""

    def __init__(self, outputs: Outputs, build: Build, produced: Produced) -> None:
        super().__init__(outputs, packing_for(build.plan.settings, build.plan.epoch))
        self._build = build
        self._produced = produced

    def write(self, linked: list[LinkedWheel]) -> None:
        (result,) = linked
        build = self._build
        skipped = [path for path, _ in build.collector.skipped]
        wheel = make_editable(build, result.wheel, self._produced, result.loaders, skipped)
        self.write_one(LinkedWheel(wheel))
