"""The last stage of an editable install."""

from __future__ import annotations

from wheelset.host.storage import Outputs
from wheelset.link.linker import LinkedWheel
from wheelset.pack.editable.install import make_editable
from wheelset.pack.hollow import check_contents
from wheelset.pack.write import Writer, packing_for
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced


class EditableWriter(Writer):
    """Puts the built files in a tree, and writes a small wheel that points at it and at the sources."""

    def __init__(self, outputs: Outputs, build: Build, produced: Produced, *, refresh: bool) -> None:
        super().__init__(outputs, packing_for(build.plan.settings, build.plan.epoch))
        self._build = build
        self._produced = produced
        self._refresh = refresh

    def write(self, linked: list[LinkedWheel]) -> None:
        check_contents(self._build, self._produced, linked)
        (result,) = linked
        wheel = make_editable(self._build, result, self._produced, refresh=self._refresh)
        self.write_one(LinkedWheel(wheel))
