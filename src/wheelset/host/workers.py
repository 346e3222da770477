"""Other Python processes, for work that threads cannot share because it is mostly Python.

multiprocessing will not do: it either forks a process that has threads, or runs the frontend's script again.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, TypeVar

from wheelset.host import report, utf8

T = TypeVar("T")

# The frontend may have changed the import path to isolate the build. So a worker takes ours, and runs no .pth file.
_SERVE = "import sys; sys.path[:] = sys.argv[2:]; from wheelset.host.workers import serve; serve(sys.argv[1])"


class Workers:
    """Threads that each have a process of their own, which starts at the thread's first `call`."""

    def __init__(self, count: int) -> None:
        self.threads = ThreadPoolExecutor(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._has_failed = False

    def call(self, function: Callable[..., T], *args: object) -> T | None:
        """Run `function` in this thread's process.

        From the first fault on, the result is None. The caller then does the work, and meets any real error itself.
        """
        if self._has_failed:
            return None
        try:
            return _ask(self._own_process(), function, args)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._has_failed = True
            report.detail("a worker process failed, so its work is done without it")
            return None

    def close(self) -> None:
        self.threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            process.kill()
            process.communicate()

    def _own_process(self) -> subprocess.Popen[bytes]:
        thread = threading.get_ident()
        if thread not in self._processes:
            report.detail("starting a worker process")
            command = [sys.executable, *utf8.python_options(), "-S", "-c", _SERVE, __file__, *sys.path]
            self._processes[thread] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        return self._processes[thread]


def _ask(process: subprocess.Popen[bytes], function: Callable[..., T], args: tuple[object, ...]) -> T:
    assert process.stdin and process.stdout
    _send((function, args), process.stdin)
    result: T = pickle.load(process.stdout)
    return result


def _send(message: object, pipe: IO[bytes]) -> None:
    # Earlier protocols copy a bytearray twice.
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


def serve(callers_file: str) -> None:
    """The worker's side. It ends with its input, so it cannot outlive a caller that is killed."""
    # An import hook may have given the caller another wheelset than the one on its path.
    if callers_file != __file__:
        return
    # Under PYTHONUNBUFFERED, a signal such as Ctrl-Z would cut a write to sys.stdout short.
    with open(sys.stdout.fileno(), "wb") as answers, suppress(EOFError):
        while True:
            function, args = pickle.load(sys.stdin.buffer)
            _send(function(*args), answers)
