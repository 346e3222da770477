"""Starting a command's process."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import process, report
from wheelset.produce.commands.job import CommandJob

_LIBRARY_PATH_VARIABLES = {"linux": "LD_LIBRARY_PATH", "macos": "DYLD_LIBRARY_PATH"}


def execute(job: CommandJob, library_dirs: list[Path]) -> None:
    report.step(f"running {job.label}")
    process.run(job.words, what=job.label, env=_environment(job, library_dirs), cwd=job.cwd)


def _environment(job: CommandJob, library_dirs: list[Path]) -> dict[str, str]:
    build = job.build
    jobs = build.jobs()
    env = {**build.toolchain.env, "MAX_JOBS": str(jobs), **job.variables}
    env.setdefault("MAKEFLAGS", f"-j{jobs}")
    # Importing an editable install of the project must not start a build, which would wait for this one.
    env["WHEELSET_REBUILDING"] = "1"
    if library_dirs:
        # A generator may import the extensions, whose run paths are set only later.
        variable = _LIBRARY_PATH_VARIABLES.get(build.target.host.os, "PATH")
        folders = [str(folder) for folder in library_dirs]
        if env.get(variable):
            folders.append(env[variable])
        env[variable] = os.pathsep.join(folders)
    return env
