"""Runs programs, and wheelset itself."""

import os
import subprocess
import sys
from pathlib import Path

from support import ROOT

# Two ranks on this machine, talking over loopback alone.
MPIRUN = [
    "mpirun",
    "-n",
    "2",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,tcp",
    "--mca",
    "btl_tcp_if_include",
    "lo",
    "--mca",
    "oob_tcp_if_include",
    "lo",
]
MPI_ENV = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1"}


def run(*command, cwd=None, env=None, status=0, **more):
    """Run a program and check its exit status. In `env`, None removes a variable."""
    merged = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=merged, capture_output=True, text=True, errors="replace", **more
    )
    assert status is None or result.returncode == status, (
        f"{command} gave {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result


def source_env(env=None):
    """Makes a child import the wheelset under test, whichever is installed."""
    env = dict(env or {})
    return env | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT / "src"), str(env.get("PYTHONPATH") or "")]))
    }


def wheelset(*arguments, cwd=None, env=None, status=0, **more):
    result = run(
        sys.executable, "-m", "wheelset", *arguments, cwd=cwd, env=source_env(env), status=status, **more
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def written(result, cwd="."):
    return [Path(cwd, line) for line in result.stdout.splitlines()]
