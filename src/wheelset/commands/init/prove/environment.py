"""A virtual environment that holds a wheel, what it requires, and nothing else."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
import venv
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from wheelset.commands.diff.side import Side
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.target import environments
from wheelset.target.installed import Distribution, Installed
from wheelset.wheel.names import normalize
from wheelset.wheel.unpack import unpack


class Supplier:
    """Finds distributions among the installed ones, or fetches them.

    It fetches one at a time and without dependencies, since an installer would download torch for any that needs it.
    """

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self._folder = folder
        self._env = env
        self._installed = Installed([path for path in sys.path if os.path.isdir(path)], {})
        self._fetched: dict[str, Distribution | None] = {}
        self.unavailable: dict[str, None] = {}

    def closure(self, side: Side) -> list[Distribution]:
        own = {normalize(wheel.id.name) for wheel in side.wheels}
        found: dict[str, Distribution] = {}
        seen = set()
        queue: list[tuple[str, Iterable[str]]] = [
            (line, ()) for wheel in side.wheels for line in wheel.requirements
        ]
        for line, extras in queue:
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            name = normalize(requirement.name)
            key = (name, frozenset(requirement.extras))
            if name in own or key in seen or not self._installed.applies(requirement, extras):
                continue
            seen.add(key)
            if distribution := found.get(name) or self._find(name, requirement):
                found[name] = distribution
                queue += [(line, requirement.extras) for line in distribution.metadata.all("Requires-Dist")]
            else:
                self.unavailable[name] = None
        return list(found.values())

    def _find(self, name: str, requirement: Requirement) -> Distribution | None:
        installed = self._installed.get(name)
        if name == "torch":
            return installed
        if (
            installed
            and installed.files
            and requirement.specifier.contains(installed.version, prereleases=True)
        ):
            return installed
        line = f"{name} @ {requirement.url}" if requirement.url else f"{name}{requirement.specifier}"
        if line not in self._fetched:
            self._fetched[line] = self._fetch(name, line)
        return self._fetched[line]

    def _fetch(self, name: str, line: str) -> Distribution | None:
        report.step(f"fetching {line} for the imports")
        target = self._folder / str(len(self._fetched))
        # Building one from source could take hours, and would download its build requirements.
        arguments: list[str | Path] = ["--no-deps", "--only-binary", ":all:", "--target", target, line]
        try:
            environments.install(sys.executable, arguments, self._env, quiet=True)
        except WheelsetError:
            return None
        return Installed([str(target)], {}).get(name)


def make_environment(folder: Path, side: Side, supplier: Supplier) -> Path:
    """Returns its interpreter."""
    venv.create(folder, symlinks=os.name != "nt")
    scheme = "nt" if os.name == "nt" else "posix_prefix"
    paths = sysconfig.get_paths(scheme, {"base": str(folder), "platbase": str(folder)})
    site = Path(paths["purelib"])
    for distribution in supplier.closure(side):
        _link(distribution, site)
    for wheel in side.wheels:
        unpack(wheel, site)
    for path, entry in side.files.items():
        if path.startswith("{data}/"):
            target = folder / path.removeprefix("{data}/")
            target.unlink(missing_ok=True)
            entry.content.save(target)
    return Path(paths["scripts"], "python.exe" if os.name == "nt" else "python")


def _link(distribution: Distribution, site: Path) -> None:
    """File by file, since distributions share folders, and nothing may be written into the originals'."""
    for name in distribution.files:
        source = distribution.site / name
        link = site / name
        if name.startswith("..") or os.path.isabs(name) or os.path.lexists(link) or not source.is_file():
            continue
        link.parent.mkdir(parents=True, exist_ok=True)
        try:
            link.symlink_to(source)
        except OSError:
            # Windows lets few users make links.
            shutil.copy2(source, link)
