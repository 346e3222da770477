"""The options that CMake would decide, learnt without changing the build dir."""

from __future__ import annotations

import tempfile
from pathlib import Path

from wheelset.config.model import CMake, Scalar
from wheelset.produce.build import Build
from wheelset.produce.cmake.producer import configure_cmake, current_decisions
from wheelset.produce.environment import check_installed
from wheelset.produce.prebuilt_parts import load_prebuilt_parts


def preview_options(build: Build, cmake: CMake, versions: str) -> dict[str, Scalar]:
    """From the build dir if it is up to date, and otherwise by configuring in a temporary one."""
    if any(command.stage == "before" for command in build.plan.config.commands):
        # CMake may need what those commands write, and running them would change the project.
        return {}
    check_installed(build.spec)
    decided = current_decisions(build, cmake, versions)
    if decided is not None:
        return decided
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        trial = build.in_dir(build.build_dir.at(Path(folder).resolve()))
        with trial.build_dir.hold():
            trial.prebuilt_parts = load_prebuilt_parts(trial.plan, trial.build_dir.root / "prebuilt")
            return configure_cmake(trial, cmake, versions)
