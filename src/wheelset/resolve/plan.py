"""What a build will make. No stage after `resolve` knows of variants, conditions or templates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelset.config.model import BuildConfig, CMake, Scalar
from wheelset.config.overrides import OptionValue
from wheelset.config.project import Project, SdistStamp
from wheelset.config.settings import Settings
from wheelset.host.git import Checkout
from wheelset.target import Target
from wheelset.wheel.names import normalize


@dataclass(frozen=True)
class WheelPlan:
    """One distribution of the set. Its metadata is final before anything compiles."""

    part: str | None
    name: str
    requirements: list[str]
    dist_info: Mapping[str, str]
    """The files of its dist-info folder that do not depend on the build."""
    siblings: dict[str, str | None]
    """The wheels of the set whose libraries it may use, each with the extra that installs it, if one must."""
    supplied: str | None = None
    """The wheel or installed distribution that `prebuilt-part` gave for it."""


@dataclass(frozen=True)
class Plan:
    project: Project
    checkout: Checkout | None
    target: Target
    settings: Settings
    release: bool
    variant: str | None
    options: Mapping[str, OptionValue]
    undecided_options: tuple[str, ...]
    """The "auto" options that conditions test and nobody has answered. While there are any, this is a draft."""
    tested: frozenset[str]
    config: BuildConfig
    cmake: CMake | None
    user_defines: Mapping[str, str]
    version: str
    commit: str | None
    epoch: int
    wheels: list[WheelPlan]
    """Each part after those that it needs, and the main wheel last."""
    label: str | None
    pins: Mapping[str, str]
    built_against: Mapping[str, str]
    toolkits: Mapping[str, str]
    conflicting_dists: list[str]
    """How the names of other flavours begin. Empty if there can be none."""
    differs_by_platform: bool
    """Whether another platform's wheel would hold other files."""
    origins: Mapping[str, str]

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
        asked = normalize(self.settings.part or "")
        named = (
            wheel for wheel in self.wheels if asked in (normalize(wheel.name), normalize(wheel.part or ""))
        )
        return next(named, self.main) if asked else None

    @property
    def parts_alone(self) -> list[str]:
        """The parts to build when one is asked for and all that it needs can be built without the rest."""
        if self.only is None:
            return []
        wheels = [wheel for wheel in self.wheels if wheel is self.only or wheel.name in self.only.siblings]
        keys = [wheel.part for wheel in wheels if wheel.part and self.config.parts[wheel.part].cmake.given()]
        return keys if len(keys) == len(wheels) else []

    @property
    def option_values(self) -> dict[str, Scalar]:
        return {name: option.value for name, option in self.options.items()}

    @property
    def compiles(self) -> bool:
        return bool(self.cmake or self.config.extensions)

    @property
    def stable_abi(self) -> tuple[int, int] | None:
        return self.target.python.stable_abi(self.config.python_tag)


@dataclass(frozen=True)
class SdistPlan:
    project: Project
    checkout: Checkout | None
    name: str
    stamp: SdistStamp
    pkg_info: str
    epoch: int
    needed: list[str]
    """Patterns of files that must be in it."""
    named: list[str]
    """Patterns of sources that are in it unless they are ignored."""
    include: list[str]
    exclude: list[str]
