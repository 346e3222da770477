"""Running a project's own code for a limited time, and leaving none of its processes behind."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from wheelset.host import process


def run_timed(command: list[str], cwd: Path, env: Mapping[str, str], log: Path, timeout: float) -> int | None:
    """The command's exit status, or None if time ran out."""
    # With a pipe, a grandchild that kept it open would keep us waiting.
    with log.open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return child.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        _kill_with_descendants(child)


def _kill_with_descendants(child: subprocess.Popen[bytes]) -> None:
    is_running = child.returncode is None
    if sys.platform == "win32":
        if is_running:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
    else:
        # Descendants may have left the process group, and the group may hold orphans.
        if is_running:
            for pid in list(process.descendants(child.pid)):
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
