"""What a build will make. No stage after `resolve` knows of variants or conditions."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wheelset.config.model import BuildConfig, CMake, Scalar
from wheelset.config.overrides import OptionValue
from wheelset.config.project import Project, SdistStamp
from wheelset.config.settings import Settings
from wheelset.host.git import Checkout
from wheelset.resolve.spec import Cell
from wheelset.resolve.templates import Templates
from wheelset.target import Target
from wheelset.target.abi import StableAbi
from wheelset.wheel.names import normalize


class WheelPlan(NamedTuple):
    """One distribution of the set. Its metadata is final before anything compiles."""

    part: str | None
    name: str
    requirements: list[str]
    dist_info: Mapping[str, str]
    """The files of its dist-info folder that do not depend on the build."""
    siblings: dict[str, str | None]
    """The wheels of the set whose libraries it may use, each with the extra that installs it, or None."""
    supplied: str | None = None
    """The wheel or installed distribution that `prebuilt-part` gave for it."""


class Plan(NamedTuple):
    """Everything that is decided before a build starts."""

    project: Project
    checkout: Checkout | None
    target: Target
    settings: Settings
    release: bool
    cell: Cell
    variant: str | None
    options: Mapping[str, OptionValue]
    undecided_options: tuple[str, ...]
    """The "auto" options that conditions or templates use and CMake has yet to decide. With any, this is a draft."""
    tested: frozenset[str]
    """The options that a condition or a template has read."""
    config: BuildConfig
    cmake: CMake | None
    templates: Templates
    """For generated files, whose text waits for the build."""
    user_defines: Mapping[str, str]
    version: str
    commit: str | None
    epoch: int
    wheels: list[WheelPlan]
    """Each part after those that it depends on, and the main wheel last."""
    label: str | None
    """The PEP 825 variant label."""
    pins: Mapping[str, str]
    """The version range that each pinned build dependency must have at run time."""
    built_against: Mapping[str, str]
    """The versions of the pinned build dependencies, and of torch."""
    toolkits: Mapping[str, str]
    conflicting_dists: list[str]
    """Prefixes of the names that the project is released under. Empty if it has only one name."""
    differs_by_platform: bool
    """Whether another platform's wheel would hold other files."""
    differs_by_python: bool
    """Whether another Python's wheel would hold other files, so that the tag must name this one."""
    origins: Mapping[str, str]
    """Where the value of each key and setting came from."""
    gpu_archs: list[str]
    """What nvcc compiles for by default. It covers the `gpu-archs` of all the variants that are cut together."""
    compiled_as: str | None
    """The first of those variants, which names their build dir, or else this build's own."""

    @property
    def root(self) -> Path:
        return self.project.root

    @property
    def env(self) -> Mapping[str, str]:
        return self.target.env

    @property
    def main(self) -> WheelPlan:
        return self.wheels[-1]

    @property
    def only(self) -> WheelPlan | None:
        """The one wheel that the `part` setting asks for."""
        if not self.settings.part:
            return None
        asked = normalize(self.settings.part)
        for wheel in self.wheels:
            if asked in (normalize(wheel.name), normalize(wheel.part or "")):
                return wheel
        return self.main

    @property
    def parts_alone(self) -> list[str]:
        """The part that is asked for and those that it depends on, if CMake can build them without the rest."""
        only = self.only
        if only is None:
            return []
        keys = []
        for wheel in self.wheels:
            if wheel is not only and wheel.name not in only.siblings:
                continue
            if not wheel.part or not self.config.parts[wheel.part].cmake.given():
                return []
            keys.append(wheel.part)
        return keys

    @property
    def option_values(self) -> dict[str, Scalar]:
        return {name: option.value for name, option in self.options.items()}

    @property
    def compiles(self) -> bool:
        return bool(self.cmake or self.config.extensions)

    @property
    def requested_tag(self) -> str | None:
        """The platform tag that the wheels must meet, if it is not left to their binaries."""
        settings = self.settings
        if settings.platform_tag:
            return settings.platform_tag
        if settings.target:
            promises_a_version = settings.target.startswith(("manylinux", "musllinux", "macosx"))
            return settings.target if promises_a_version else None
        if self.target.platform.os == "linux" and settings.repair:
            return self.env.get("AUDITWHEEL_PLAT") or None
        return None

    @property
    def stable_abi(self) -> StableAbi | None:
        return self.target.python.stable_abi(self.config.python_tag)


class SdistPlan(NamedTuple):
    """What an sdist will hold."""

    project: Project
    checkout: Checkout | None
    name: str
    stamp: SdistStamp
    pkg_info: str
    epoch: int
    required: list[str]
    """Patterns of files that must be in it."""
    sources: list[str]
    """Patterns of sources that are in it unless they are ignored."""
    include: list[str]
    exclude: list[str]
    tables: list[BuildConfig]
    """The merged configuration of this machine's build, and then every table that any build may use."""
    cmake: CMake | None
    license_files: dict[str, str]
    """Each licence file's name in the metadata, and its path."""
