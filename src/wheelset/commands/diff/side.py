"""One side of a comparison: a wheel, or a set of them, seen as the one thing that a user installs."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.diff import spelling
from wheelset.commands.inspect.integrity import settle
from wheelset.host.errors import Problems, UsageError, listing
from wheelset.link.graph import read_nodes
from wheelset.wheel import build_record as record
from wheelset.wheel.manifest import METADATA, Entry, installed_path
from wheelset.wheel.names import normalize, requirement_name
from wheelset.wheel.wheel import Wheel, pinned_among

# Compared by meaning, or only a trace of the tool that wrote the wheel.
_BOOKKEEPING = {
    f"{METADATA}/{name}"
    for name in (
        "METADATA", "entry_points.txt", record.FILE, "sboms/wheelset.cdx.json", "sboms/auditwheel.cdx.json",
        "top_level.txt", "zip-safe", "not-zip-safe", "dependency_links.txt", "DESCRIPTION.rst", "metadata.json",
    )
}  # fmt: skip
_ONE_SET = "name one wheel and its parts, with a quoted glob or paths joined by commas"


class Side:
    def __init__(self, paths: list[Path], threads: int) -> None:
        self.filenames = [path.name for path in paths]
        self.wheels = [WheelFile.open(path).load() for path in paths]
        self.main = _main_of(self.wheels)
        self.parts = [wheel for wheel in self.wheels if wheel is not self.main]
        for wheel in self.wheels:
            record.restore(wheel)
        self.files = self._files()
        problems = Problems()
        nodes = read_nodes(self.wheels, [], threads, problems)
        settle(self.wheels, problems)
        self.binaries = {installed_path(node.entry.path): node.binary for node in nodes}

    def _files(self) -> dict[str, Entry]:
        files: dict[str, Entry] = {}
        for wheel in (self.main, *self.parts):
            for entry in wheel.manifest:
                if entry.path.startswith(METADATA):
                    # Licences moved to a folder of their own in metadata 2.4, and each part has copies.
                    if entry.path not in _BOOKKEEPING:
                        files.setdefault(entry.path.replace(f"{METADATA}/licenses/", f"{METADATA}/"), entry)
                elif (first := files.setdefault(installed_path(entry.path), entry)) is not entry:
                    raise UsageError(
                        f"{first.origin} and {entry.origin} both hold {entry.path}, so they are not one set",
                        _ONE_SET,
                    )
        return files

    def requirements(self) -> dict[tuple[str, ...], dict[str, str]]:
        """For each name and its extras, the lines by their meaning. Pins among the set are left out."""
        inside = {normalize(part.id.name) for part in self.parts}
        found: dict[tuple[str, ...], dict[str, str]] = {}
        for wheel in self.wheels:
            own = inside | {normalize(self.main.id.name)} if wheel is not self.main else inside
            for line in wheel.metadata.all("Requires-Dist"):
                for extra in self._extras_of(wheel) if requirement_name(line) not in own else ():
                    key, meaning, text = spelling.requirement(line, extra)
                    found.setdefault(key, {})[meaning] = text
        return found

    def _extras_of(self, wheel: Wheel) -> list[str | None]:
        """The extras that install a part, or just None if it is always installed."""
        lines = self.main.metadata.all("Requires-Dist") if wheel is not self.main else []
        pins = [line for line in lines if requirement_name(line) == normalize(wheel.id.name)]
        extras = [re.findall(r"""extra\s*==\s*["']([^"']+)""", line) for line in pins]
        return [extra for names in extras for extra in names] if extras and all(extras) else [None]

    def entry_points(self) -> dict[str, str]:
        return {
            name: target
            for wheel in self.wheels
            for name, target in spelling.entry_points(wheel.text("entry_points.txt") or "").items()
        }


def _main_of(wheels: list[Wheel]) -> Wheel:
    name, count = Counter(normalize(wheel.id.name) for wheel in wheels).most_common(1)[0]
    if count > 1:
        twins = [wheel.id.filename for wheel in wheels if normalize(wheel.id.name) == name]
        raise UsageError(f"one side has {count} wheels of {name}:" + listing(twins), _ONE_SET)
    pins = {wheel: pinned_among(wheel, wheels) for wheel in wheels}
    pinned = {part for parts in pins.values() for part in parts}
    return max(wheels, key=lambda wheel: (wheel not in pinned, len(pins[wheel])))
