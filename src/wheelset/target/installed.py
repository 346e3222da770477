"""The distributions installed in a build environment, read without importing any of them."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from wheelset.wheel.content import Content, OnDisk
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Fields

_SHARED_LIBRARY = re.compile(r"\.(so(\.\d[^/]*)?|dylib|dll)$")


class Distribution:
    """An installed distribution.

    importlib.metadata would parse every METADATA file to list names, which costs more than a whole rebuild.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.site = folder.parent
        self.name = normalize(folder.stem.partition("-")[0])

    def text(self, name: str) -> str:
        """The text of a metadata file; empty if there is none."""
        try:
            with open(os.path.join(self.folder, name), encoding="utf-8", errors="replace") as file:
                return file.read()
        except OSError:
            return ""

    def content(self, path: str) -> Content | None:
        """One of its files, by its path in the site folder. None if it is gone."""
        file = self.site / path
        return OnDisk(file) if file.is_file() else None

    @cached_property
    def metadata(self) -> Fields:
        return Fields(self.text("METADATA") or self.text("PKG-INFO"))

    @property
    def version(self) -> str:
        return self.metadata.get("Version")

    @cached_property
    def files(self) -> dict[str, str]:
        """Paths relative to the site folder, with their hashes."""
        return _parse_record(self.text("RECORD").splitlines())

    @cached_property
    def libraries(self) -> dict[str, str]:
        """The paths of its shared libraries, by file name."""
        # Of torch's 14,000 rows, a dozen are worth parsing.
        lines = [line for line in self.text("RECORD").splitlines() if ".so" in line or ".d" in line]
        paths = [path for path in _parse_record(lines) if _is_library_in_site(path)]
        # Where two have the same name, the shorter path comes later and wins.
        paths.sort(key=len, reverse=True)
        return {path.rpartition("/")[2]: path for path in paths}

    @cached_property
    def _entry_points_text(self) -> str:
        return self.text("entry_points.txt")

    def entry_points(self, group: str) -> dict[str, str]:
        if f"[{group}]" not in self._entry_points_text:
            return {}
        # importlib.metadata is slow to import, and few builds get here.
        from importlib.metadata import PathDistribution

        points = PathDistribution(self.folder).entry_points.select(group=group)
        return {point.name: point.value for point in points}


def _parse_record(lines: Iterable[str]) -> dict[str, str]:
    return {row[0]: row[1] for row in csv.reader(lines) if len(row) > 1}


def _is_library_in_site(path: str) -> bool:
    return _SHARED_LIBRARY.search(path) is not None and not path.startswith("../")


class Installed:
    """The distributions on an interpreter's module path. The first one of a name hides the others."""

    def __init__(self, site_dirs: Iterable[str], markers: Mapping[str, str]) -> None:
        self.markers = markers
        self._found: dict[str, Distribution] = {}
        for site in site_dirs:
            if not os.access(site, os.R_OK):
                continue
            for name in sorted(os.listdir(site)):
                if name.endswith((".dist-info", ".egg-info")):
                    distribution = Distribution(Path(site, name))
                    self._found.setdefault(distribution.name, distribution)

    def __iter__(self) -> Iterator[Distribution]:
        return iter(self._found.values())

    def get(self, name: str) -> Distribution | None:
        return self._found.get(normalize(name))

    def applies(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        """Whether a requirement's marker holds here, without an extra or with one of these."""
        marker = requirement.marker
        if marker is None:
            return True
        return any(marker.evaluate({**self.markers, "extra": extra}) for extra in ("", *extras))

    def closure(self, requirements: Iterable[str]) -> list[Distribution]:
        """What is installed of these requirements and of all that they require, nearest first."""
        found: dict[tuple[str, frozenset[str]], Distribution] = {}
        queue: list[tuple[str, Iterable[str]]] = [(line, ()) for line in requirements]
        for line, extras in queue:
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            distribution = self.get(requirement.name)
            key = (normalize(requirement.name), frozenset(requirement.extras))
            if distribution and key not in found and self.applies(requirement, extras):
                found[key] = distribution
                queue += [(line, requirement.extras) for line in distribution.metadata.all("Requires-Dist")]
        return list(dict.fromkeys(found.values()))

    def owner_of(self, file: Path) -> tuple[Distribution, str] | None:
        """The distribution that installed a library, and the library's path in it."""
        real = file.parent.resolve() / file.name
        for distribution in self:
            site = distribution.site.resolve()
            if not real.is_relative_to(site):
                continue
            path = real.relative_to(site).as_posix()
            if path in distribution.files:
                return distribution, path
        return None


def numpy_include(numpy: Distribution) -> Path:
    folder = numpy.site / "numpy/_core/include"
    if folder.is_dir():
        return folder
    return numpy.site / "numpy/core/include"  # before NumPy 2
