"""The distributions that `check --against` names, which take the place of any that are installed."""

from __future__ import annotations

from pathlib import Path

from wheelset.archive.wheelfile import WheelFile
from wheelset.host.errors import UsageError, listing
from wheelset.target.installed import Distribution, Installed
from wheelset.wheel.content import Content
from wheelset.wheel.manifest import installed_path, scheme_of
from wheelset.wheel.wheel import Wheel

_SITE_FOLDERS = ("lib/python*/site-packages", "Lib/site-packages")


class WheelDistribution(Distribution):
    """A wheel, seen as the distribution that installing it would give."""

    def __init__(self, path: Path, wheel: Wheel) -> None:
        super().__init__(path / f"{wheel.id.stem}.dist-info")
        self.wheel = wheel
        self._entries = {
            installed_path(entry.path): entry for entry in wheel.manifest if not scheme_of(entry.path)
        }

    def text(self, name: str) -> str:
        if name == "RECORD":
            # Only the paths are asked for, and the wheel's own RECORD has them as they are before installing.
            return "".join('"{}",\n'.format(path.replace('"', '""')) for path in self._entries)
        return self.wheel.text(name) or ""

    def content(self, path: str) -> Content | None:
        entry = self._entries.get(path)
        return entry.content if entry else None


def open_distributions(paths: list[Path]) -> list[Distribution]:
    """Each path is a wheel, a folder of wheels, a folder of installed packages, or a virtual environment."""
    found: dict[str, Distribution] = {}
    for path in paths:
        for distribution in _distributions_at(path):
            first = found.setdefault(distribution.name, distribution)
            if first.site != distribution.site:
                raise UsageError(
                    f"--against names {distribution.name} twice:" + listing([first.site, distribution.site]),
                    "only one can be installed at a time, so check against each in a run of its own",
                )
    return list(found.values())


def _distributions_at(path: Path) -> list[Distribution]:
    if not path.is_dir():
        return [_open_wheel(path)]
    sites = [path]
    for pattern in _SITE_FOLDERS:
        sites += sorted(path.glob(pattern))
    distributions = list(Installed(map(str, sites), markers={}))
    distributions += [_open_wheel(wheel) for wheel in sorted(path.glob("*.whl"))]
    if not distributions:
        raise UsageError(
            f"--against names {path}, which holds no wheel and no installed distribution",
            "name a wheel, a folder of wheels, a site-packages folder or a virtual environment",
        )
    return distributions


def _open_wheel(path: Path) -> Distribution:
    return WheelDistribution(path, WheelFile.open(path).load())
