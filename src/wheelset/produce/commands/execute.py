"""Starting a command's process."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import process, report
from wheelset.produce.commands.job import CommandJob
from wheelset.produce.commands.situation import Situation

_LIBRARY_PATH_VARIABLES = {"linux": "LD_LIBRARY_PATH", "macos": "DYLD_LIBRARY_PATH"}


def execute(situation: Situation) -> None:
    job = situation.job
    report.step(f"running {job.label}")
    env = _environment(job)
    package = situation.package
    if package is None:
        process.run(job.words, what=job.label, env=env, cwd=job.cwd, limit=job.build.time_limit)
        return
    with package.laid_out():
        _prepend(env, "PYTHONPATH", package.python_path)
        env.setdefault("PYTHONDONTWRITEBYTECODE", "1")
        # Run paths are set only later.
        variable = _LIBRARY_PATH_VARIABLES.get(job.build.target.host.os, "PATH")
        _prepend(env, variable, situation.earlier.library_dirs + package.library_dirs)
        process.run(job.words, what=job.label, env=env, cwd=job.cwd, limit=job.build.time_limit)


def _environment(job: CommandJob) -> dict[str, str]:
    build = job.build
    jobs = build.jobs()
    env = {**build.toolchain.env, "MAX_JOBS": str(jobs), **job.variables}
    env.setdefault("MAKEFLAGS", f"-j{jobs}")
    # Importing an editable install of the project must not start a build, which would wait for this one.
    env["WHEELSET_REBUILDING"] = "1"
    return env


def _prepend(env: dict[str, str], variable: str, folders: list[Path]) -> None:
    if folders:
        env[variable] = os.pathsep.join(filter(None, [*map(str, folders), env.get(variable)]))
