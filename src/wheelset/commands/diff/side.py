"""One side of a comparison: a wheel, or a set of them, seen as the one thing that a user installs."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wheelset.archive.wheelfile import WheelFile
from wheelset.binary import Binary
from wheelset.commands.diff import spelling
from wheelset.commands.inspect.integrity import settle
from wheelset.host.errors import Problems, UsageError, listing
from wheelset.link import licenses, sbom
from wheelset.link.binaries import read_nodes
from wheelset.target import resources
from wheelset.wheel import build_record
from wheelset.wheel.manifest import METADATA, Entry, installed_path
from wheelset.wheel.names import normalize, requirement_name
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import parts_among

# The dist-info files that are compared by meaning, or are only a trace of the tool that wrote the wheel.
_BOOKKEEPING = (
    "METADATA",
    "entry_points.txt",
    build_record.FILE,
    sbom.FILE,
    "sboms/auditwheel.cdx.json",
    "top_level.txt",
    "zip-safe",
    "not-zip-safe",
    "dependency_links.txt",
    "DESCRIPTION.rst",
    "metadata.json",
)
_ONE_SET = "name one wheel and its parts, with a quoted glob or paths joined by commas"


@dataclass(frozen=True)
class Side:
    filenames: list[str]
    wheels: list[Wheel]
    main: Wheel
    parts: list[Wheel]
    files: dict[str, Entry]
    binaries: dict[str, Binary]
    size: int
    """Of all its wheels."""

    @classmethod
    def read(cls, paths: list[Path]) -> Side:
        wheels = [WheelFile.open(path).load() for path in paths]
        for wheel in wheels:
            wheel.load_record()
        main = _main_of(wheels)
        parts = [wheel for wheel in wheels if wheel is not main]
        files = _installed_files([main, *parts])
        damage = Problems()
        nodes = read_nodes(wheels, resources.cpu_limit(), damage)
        settle(wheels, damage)
        binaries = {installed_path(node.path): node.binary for node in nodes}
        size = sum(path.stat().st_size for path in paths)
        return cls([path.name for path in paths], wheels, main, parts, files, binaries, size)

    def requirements(self) -> dict[tuple[str, ...], dict[str, str]]:
        """For each name and its extras, the lines by their meaning. Pins among the set are left out."""
        found: dict[tuple[str, ...], dict[str, str]] = {}
        for wheel in self.wheels:
            # The main wheel may require itself, so that one extra includes another.
            pinned = self.parts if wheel is self.main else self.wheels
            pinned_names = {normalize(other.id.name) for other in pinned}
            for line in wheel.requirements:
                if requirement_name(line) in pinned_names:
                    continue
                for extra in self._extras_of(wheel):
                    spelled = spelling.requirement(line, extra)
                    found.setdefault(spelled.key, {})[spelled.meaning] = spelled.text
        return found

    def _extras_of(self, wheel: Wheel) -> list[str | None]:
        """The extras that install a part, or just None if it is always installed."""
        if wheel is self.main:
            return [None]
        pins = [line for line in self.main.requirements if requirement_name(line) == normalize(wheel.id.name)]
        extras = [re.findall(r"""extra\s*==\s*["']([^"']+)""", line) for line in pins]
        if not extras or not all(extras):
            return [None]
        return [extra for names in extras for extra in names]

    def entry_points(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for wheel in self.wheels:
            found |= spelling.entry_points(wheel.text("entry_points.txt") or "")
        return found


def _installed_files(wheels: list[Wheel]) -> dict[str, Entry]:
    files: dict[str, Entry] = {}
    for wheel in wheels:
        for entry in wheel.manifest:
            if not entry.path.startswith(METADATA):
                first = files.setdefault(installed_path(entry.path), entry)
                if first is not entry:
                    raise UsageError(
                        f"{first.origin} and {entry.origin} both hold {entry.path}, "
                        "so they are not the wheels of one build",
                        _ONE_SET,
                    )
            elif not _is_bookkeeping(entry.path.removeprefix(f"{METADATA}/")):
                # Licences moved to a folder of their own in metadata 2.4, and each part has copies.
                files.setdefault(entry.path.replace(f"{METADATA}/licenses/", f"{METADATA}/"), entry)
    return files


def _is_bookkeeping(name: str) -> bool:
    """The licences of bundled libraries only follow those libraries, which are compared themselves."""
    return name in _BOOKKEEPING or name.startswith(f"{licenses.FOLDER}/")


def _main_of(wheels: list[Wheel]) -> Wheel:
    name, count = Counter(normalize(wheel.id.name) for wheel in wheels).most_common(1)[0]
    if count > 1:
        filenames = [wheel.id.filename for wheel in wheels if normalize(wheel.id.name) == name]
        raise UsageError(
            f"one side of the comparison has {count} wheels of {name}:" + listing(filenames), _ONE_SET
        )
    parts = {wheel: parts_among(wheel, wheels) for wheel in wheels}
    pinned = {part for own in parts.values() for part in own}
    return max(wheels, key=lambda wheel: (wheel not in pinned, len(parts[wheel])))
