"""The files that builds have written into the source tree, which every variant, Python and build dir shares.

This module says only where their record is, so that a project without one imports nothing more.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from wheelset.host.user_cache import cache_dir
from wheelset.produce.build import Build


def record_folders(build: Build) -> list[Path]:
    """Where the record may be. The cache outlives the build dirs, and the second place serves without a cache."""
    key = hashlib.sha256(os.fsencode(os.path.realpath(build.plan.root))).hexdigest()[:16]
    return [cache_dir(build.plan.env) / "generated" / key, build.build_dir.root.parent / f"generated-{key}"]


def has_record(build: Build) -> bool:
    return any(folder.is_dir() for folder in record_folders(build))


def commands_have_run(build: Build) -> bool:
    """Whether any build of the project has run a command."""
    folders = [*record_folders(build), build.build_dir.root]
    return any((folder / "commands").exists() for folder in folders)
