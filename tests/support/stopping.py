"""Starts a build that a test can stop with a signal."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from support.commands import source_env


def start(project, *arguments):
    command = [sys.executable, "-m", "wheelset", "build", *arguments]
    return subprocess.Popen(
        command,
        cwd=project.root,
        env={**os.environ, **source_env()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_for(condition):
    """Poll for a minute, and return the condition's first true value."""
    for _ in range(60_000):
        found = condition()
        if found:
            return found
        time.sleep(0.001)
    raise AssertionError("the condition did not hold within a minute")


def is_running(pid):
    try:
        status = Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False
    # The state follows the program's name, which is in brackets. Z is a zombie.
    state = status.rpartition(")")[2].split()[0]
    return state != "Z"
