"""An installed distribution as a wheel, so that the library analysis can read it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from wheelset.commands.doctor.layout import editable_root, installed_files
from wheelset.link.loader_data import LoaderPlan, read_plan
from wheelset.target import Target
from wheelset.target.installed import Distribution
from wheelset.wheel import build_record
from wheelset.wheel.build_record import BuildRecord, parse_record
from wheelset.wheel.content import OnDisk
from wheelset.wheel.fields import Fields
from wheelset.wheel.manifest import Entry, Manifest, path_fault
from wheelset.wheel.wheel import Tag, Wheel, WheelName

_SYSTEM_INSTALLER = "the system's package manager"


@dataclass(eq=False)
class Installation:
    distribution: Distribution
    wheel: Wheel
    """The files that are there now, whatever RECORD says."""
    editable_root: Path | None

    @classmethod
    def read(cls, distribution: Distribution, target: Target) -> Installation:
        manifest = Manifest()
        for path, file in installed_files(distribution).items():
            if not path_fault(path) and os.path.isfile(file) and os.access(file, os.R_OK):
                manifest.add(Entry(path, OnDisk(file), distribution.name))
        # What counts is this machine's platform, whichever the wheel was made for.
        name = WheelName(distribution.name, version_of(distribution), Tag(platform=target.platform.tag))
        generator = Fields(distribution.text("WHEEL")).get("Generator")
        wheel = Wheel(name, manifest, generator=generator, record=record_of(distribution))
        require(wheel, requirements_of(distribution))
        return cls(distribution, wheel, editable_root(distribution))

    @property
    def label(self) -> str:
        return label_of(self.distribution)

    @property
    def reinstall(self) -> str:
        """The remedy that puts its files back."""
        if self.editable_root:
            return f"install {self.editable_root} again with `pip install -e`"
        return reinstall_hint(self.distribution)

    @cached_property
    def loaders(self) -> list[LoaderPlan]:
        """The data of the loaders that wheelset generated for it."""
        if self.wheel.record is None:
            return []
        plans = [read_plan(entry) for entry in self.wheel.manifest if entry.path.endswith(".py")]
        return [plan for plan in plans if isinstance(plan, LoaderPlan)]


def require(wheel: Wheel, requirements: list[str]) -> None:
    metadata = wheel.metadata
    metadata.set("Requires-Dist", [*wheel.requirements, *requirements])
    wheel.set_text("METADATA", str(metadata))


def requirements_of(distribution: Distribution) -> list[str]:
    if distribution.text("requires.txt"):
        # An egg-info folder has a format of its own for these.
        return PathDistribution(distribution.folder).requires or []
    return distribution.metadata.all("Requires-Dist")


def version_of(distribution: Distribution) -> str:
    """distutils writes a file in place of a folder, and its name has the version."""
    _, _, rest = distribution.folder.stem.partition("-")
    return distribution.version or rest.partition("-")[0]


def label_of(distribution: Distribution) -> str:
    return f"{distribution.name} {version_of(distribution)}".strip()


def record_of(distribution: Distribution) -> BuildRecord | None:
    return parse_record(distribution.text(build_record.FILE) or None, label_of(distribution))


def installer_of(distribution: Distribution) -> str:
    installer = distribution.text("INSTALLER").strip().partition("\n")[0]
    # Debian's packages leave no INSTALLER file.
    if not installer and distribution.site.is_relative_to("/usr/lib"):
        return _SYSTEM_INSTALLER
    return installer


def is_repackaged(distribution: Distribution) -> bool:
    """Whether a packager may have stripped, patched or moved its files after RECORD was written."""
    return installer_of(distribution) in ("conda", "rpm", "debian", "dpkg", "brew", _SYSTEM_INSTALLER)


def reinstall_hint(distribution: Distribution) -> str:
    installer = installer_of(distribution)
    if installer not in ("", "pip", "uv"):
        return f"install {distribution.name} again with {installer}"
    pin = distribution.name
    if version := version_of(distribution):
        pin += f"=={version}"
    return f'run `pip install --force-reinstall --no-deps "{pin}"`'
