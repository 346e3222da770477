"""The distributions installed in a build environment, read without importing any of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Fields

if TYPE_CHECKING:
    from packaging.requirements import Requirement


class Distribution:
    """importlib.metadata would parse every METADATA file to list names, which costs more than a whole rebuild."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.site = folder, folder.parent
        self.name = normalize(folder.stem.partition("-")[0])

    def text(self, name: str) -> str:
        try:
            return (self.folder / name).read_text(encoding="utf-8", errors="replace")
        except OSError:
            return ""

    @cached_property
    def metadata(self) -> Fields:
        return Fields(self.text("METADATA") or self.text("PKG-INFO"))

    @property
    def version(self) -> str:
        return self.metadata.get("Version")

    @cached_property
    def files(self) -> dict[str, str]:
        """Paths relative to the site folder, with their hashes."""
        return _rows(self.text("RECORD").splitlines())

    @cached_property
    def libraries(self) -> dict[str, str]:
        """The paths of its shared libraries, by file name."""
        # Of torch's 14,000 rows, a dozen are worth parsing.
        lines = (line for line in self.text("RECORD").splitlines() if ".so" in line or ".d" in line)
        paths = (
            path
            for path in _rows(lines)
            if re.search(r"\.(so(\.\d[^/]*)?|dylib|dll)$", path) and path[:3] != "../"
        )
        return {path.rpartition("/")[2]: path for path in sorted(paths, key=len, reverse=True)}

    def entry_points(self, group: str) -> dict[str, str]:
        text = self.text("entry_points.txt")
        if f"[{group}]" not in text:
            return {}
        from importlib.metadata import PathDistribution

        return {
            point.name: point.value
            for point in PathDistribution(self.folder).entry_points.select(group=group)
        }


def _rows(lines: Iterable[str]) -> dict[str, str]:
    import csv

    return {row[0]: row[1] for row in csv.reader(lines) if len(row) > 1}


class Installed:
    def __init__(self, site_dirs: Iterable[str], markers: Mapping[str, str]) -> None:
        self.markers = markers
        self._found: dict[str, Distribution] = {}
        for site in site_dirs:
            for name in sorted(os.listdir(site)) if os.access(site, os.R_OK) else ():
                if name.endswith((".dist-info", ".egg-info")):
                    distribution = Distribution(Path(site, name))
                    self._found.setdefault(distribution.name, distribution)

    def __iter__(self) -> Iterator[Distribution]:
        return iter(self._found.values())

    def get(self, name: str) -> Distribution | None:
        return self._found.get(normalize(name))

    def applies(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        marker = requirement.marker
        return marker is None or any(
            marker.evaluate({**self.markers, "extra": extra}) for extra in ("", *extras)
        )

    def closure(self, requirements: Iterable[str]) -> list[Distribution]:
        """What is installed of these requirements and of all that they require, nearest first."""
        from packaging.requirements import InvalidRequirement, Requirement

        found: dict[tuple[str, frozenset[str]], Distribution] = {}
        queue: list[tuple[str, Iterable[str]]] = [(line, ()) for line in requirements]
        for line, extras in queue:
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            distribution, key = (
                self.get(requirement.name),
                (normalize(requirement.name), frozenset(requirement.extras)),
            )
            if distribution and key not in found and self.applies(requirement, extras):
                found[key] = distribution
                queue += [(line, requirement.extras) for line in distribution.metadata.all("Requires-Dist")]
        return list(dict.fromkeys(found.values()))

    def owner_of(self, file: Path) -> tuple[Distribution, str] | None:
        """The distribution that installed a library, and the library's path in it."""
        real = file.parent.resolve() / file.name
        for distribution in self:
            site = distribution.site.resolve()
            if (
                real.is_relative_to(site)
                and (path := real.relative_to(site).as_posix()) in distribution.files
            ):
                return distribution, path
        return None


def numpy_include(numpy: Distribution) -> Path:
    folder = numpy.site / "numpy/_core/include"
    return folder if folder.is_dir() else numpy.site / "numpy/core/include"
