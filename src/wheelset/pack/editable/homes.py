"""The folder that holds one environment's editable install, in the build dir."""

from __future__ import annotations

import os
import time
from pathlib import Path

from wheelset import runtime
from wheelset.host import storage
from wheelset.pack.editable.state import RebuildCommand
from wheelset.pack.editable.tree import STATE, bring_edits_home
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.runtime.editable_support.install import USERS
from wheelset.target.python import is_temporary
from wheelset.wheel.build_record import short_hash

_PARENT = "editable"
# uv installs a cached wheel into a new environment without asking us, so a deleted environment's files stay a while.
_KEPT_SECONDS = 30 * 24 * 3600


def home_for(build: Build, produced: Produced, command: RebuildCommand) -> Path:
    python = build.plan.target.python
    environment: object = python.prefix
    if is_temporary(python.prefix):
        # uv and PDM build in an environment of their own, and do not say for which one.
        environment = {path: digest for path, digest in produced.inputs.items() if build.sources.holds(path)}
    key = short_hash([environment, command.arguments, command.env, dict(build.plan.built_against)])
    return build.build_dir.root / _PARENT / f"{python.abi}-{key[:8]}"


def homes_in(build_dir: Path) -> list[Path]:
    return sorted(users.parent for users in build_dir.glob(f"{_PARENT}/*/{USERS}"))


def rescue_edits(build_dir: Path) -> None:
    """Before a build dir is removed, move what somebody wrote in its trees to the sources."""
    for home in homes_in(build_dir):
        bring_edits_home(home, take_all=True)


def remove_abandoned(build_dir: Path, current: Path) -> None:
    """Remove the folders whose environments have all installed the project again, or are long gone."""
    for home in homes_in(build_dir):
        finders = [Path(os.fsdecode(note.read_bytes())) for note in (home / USERS).iterdir()]
        if home == current or not finders or any(_is_served_by(finder, home) for finder in finders):
            continue
        state = home / STATE
        is_old = not state.exists() or time.time() - state.stat().st_mtime > _KEPT_SECONDS
        if is_old or all(finder.exists() for finder in finders):
            bring_edits_home(home, take_all=True)
            storage.remove_tree(home)


def _is_served_by(finder: Path, home: Path) -> bool:
    if not finder.is_file():
        return False
    plan = runtime.plan_in(finder.read_text(encoding="utf-8", errors="replace")) or {}
    return Path(plan.get("tree", "")).parent == home
