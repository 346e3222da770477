"""Runs wheelset on a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

from support.commands import source_env

_PATIENCE = 90


def _take_terminal():
    """Only a controlling terminal turns Ctrl-C into a signal."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(2, termios.TIOCSCTTY, 0)


class Terminal:
    """A command whose stderr is a terminal."""

    def __init__(self, project, *arguments, columns=80, env=None):
        self._leader, follower = pty.openpty()
        fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self._received = b""
        self._deadline = time.monotonic() + _PATIENCE
        variables = {**os.environ, "TERM": "xterm", "NO_COLOR": "1", **source_env(env)}
        self._child = subprocess.Popen(
            [sys.executable, "-m", "wheelset", *arguments],
            cwd=project.root,
            env={name: str(value) for name, value in variables.items()},
            stdout=subprocess.DEVNULL,
            stderr=follower,
            start_new_session=True,
            preexec_fn=_take_terminal,
        )
        os.close(follower)

    @property
    def drawn(self):
        """Every state of the progress line."""
        return re.findall(r"\r([^\r\n]+)\x1b\[K", self._received.decode(errors="replace"))

    @property
    def screen(self):
        """The text that is left, once lines have been drawn over."""
        lines = self._received.decode(errors="replace").split("\r\n")
        return "\n".join(line.rpartition("\r")[2].replace("\x1b[K", "") for line in lines)

    def wait_until(self, condition):
        while not condition():
            assert self._read(), self.screen

    def press_ctrl_c(self):
        os.write(self._leader, b"\x03")

    def finish(self, status=0):
        while self._read():
            pass
        os.close(self._leader)
        assert self._child.wait() == status, self.screen
        assert "Traceback" not in self.screen, self.screen
        return self

    def _read(self):
        patience = self._deadline - time.monotonic()
        if patience < 0 or not select.select([self._leader], [], [], patience)[0]:
            self._child.terminate()
            raise AssertionError(f"it has not ended:\n{self.screen}")
        block = b""
        # Linux reports the end as an error.
        with suppress(OSError):
            block = os.read(self._leader, 65536)
        self._received += block
        return block
