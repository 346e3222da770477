"""Runs programs, and wheelset itself."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from support import ROOT

# Two ranks on this machine, talking over loopback alone.
MPIRUN = shlex.split(
    "mpirun -n 2 --oversubscribe --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
)
MPI_ENV = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1"}


def run(*command, cwd=None, env=None, status=0, **more):
    """Run a program and check its exit status, unless that is None. In `env`, None removes a variable."""
    merged = {**os.environ, **(env or {})}
    variables = {name: str(value) for name, value in merged.items() if value is not None}
    words = [str(word) for word in command]
    result = subprocess.run(
        words, cwd=cwd, env=variables, capture_output=True, text=True, errors="replace", **more
    )
    if status is not None:
        assert result.returncode == status, (
            f"{command} gave {result.returncode}\n{result.stdout}\n{result.stderr}"
        )
    return result


def source_env(env=None):
    """Variables that make a child import the wheelset under test, whichever is installed."""
    env = dict(env or {})
    folders = [str(ROOT / "src")]
    if env.get("PYTHONPATH"):
        folders.append(str(env["PYTHONPATH"]))
    env["PYTHONPATH"] = os.pathsep.join(folders)
    return env


def wheelset(*arguments, cwd=None, env=None, status=0, **more):
    result = run(
        sys.executable, "-m", "wheelset", *arguments, cwd=cwd, env=source_env(env), status=status, **more
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def written(result, cwd="."):
    """The files that a command says it wrote."""
    return [Path(cwd, line) for line in result.stdout.splitlines()]
