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
    for _ in range(60_000):
        if found := condition():
            return found
        time.sleep(0.001)
    raise AssertionError("it never happened")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
