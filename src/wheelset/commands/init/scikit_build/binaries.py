"""The modules and shared libraries that a configured CMake project would put into its wheel."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wheelset.commands.init.scikit_build.trial import Call, Trial
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.moves import moved
from wheelset.produce.cmake.stage import SCHEME_DIRS


class Binary(NamedTuple):
    target: str
    path: str
    """In the wheel."""
    stack: list[Call]
    """The calls that led to its install() rule."""


def installed_binaries(trial: Trial) -> Iterator[Binary]:
    cmake = trial.spec.cmake
    assert cmake
    if not cmake.install or (cmake.install_targets and not cmake.components):
        return
    for rule in trial.file_api().installed_libraries():
        is_chosen = rule.component in cmake.components if cmake.components else not rule.is_excluded_from_all
        path = wheel_path(trial, rule.path)
        stack = _stack_of(trial, rule)
        # CMake skips the install rules of a folder that was added with EXCLUDE_FROM_ALL.
        is_skipped = any(
            "EXCLUDE_FROM_ALL" in call.arguments for call in stack if call.command == "add_subdirectory"
        )
        if is_chosen and path and stack and not is_skipped:
            yield Binary(rule.target, path, stack)


def wheel_path(trial: Trial, destination: str) -> str | None:
    """None if it is not installed into the wheel."""
    cmake = trial.spec.cmake
    assert cmake
    # As in a build, a project's own prefix counts only if it lies in the wheel.
    own_prefix = Path(replies.read_report(trial.folder).get("CMAKE_INSTALL_PREFIX", ""))
    path = Path(os.path.normpath(own_prefix / destination))
    if not own_prefix.is_relative_to(trial.stage) and not os.path.isabs(destination):
        return moved(posixpath.normpath(posixpath.join(cmake.install_dir, destination)), cmake.move)

    places = {trial.stage / name: scheme for name, scheme in SCHEME_DIRS.items()}
    for package, source in trial.spec.config.package_sources.items():
        places[trial.spec.project.root / source] = package
    for folder, place in places.items():
        if path.is_relative_to(folder):
            return moved(posixpath.join(place, path.relative_to(folder).as_posix()), cmake.move)
    return None


def _stack_of(trial: Trial, rule: replies.InstalledLibrary) -> list[Call]:
    """Empty unless one call of install() is sure to be the rule's."""
    stacks = [stack for stack in trial.stacks if _installs(stack[-1], rule.target)]
    if len(stacks) > 1:
        folder = posixpath.normpath(posixpath.dirname(rule.path))
        stacks = [stack for stack in stacks if folder in map(posixpath.normpath, stack[-1].arguments)]
    return stacks[0] if len(stacks) == 1 else []


def _installs(call: Call, target: str) -> bool:
    if call.command != "install":
        return False
    return target in listed_targets(call.arguments) or f"$<TARGET_FILE:{target}>" in call.arguments


def listed_targets(arguments: list[str]) -> list[str]:
    """The words of an install() rule that name targets."""
    if arguments[:1] != ["TARGETS"]:
        return []
    keywords = ("EXPORT", "DESTINATION", "LIBRARY", "RUNTIME", "ARCHIVE", "COMPONENT", "CONFIGURATIONS")
    end = next((index for index, word in enumerate(arguments) if word in keywords), len(arguments))
    return arguments[1:end]
