"""Running other programs."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from wheelset.host import report
from wheelset.host.errors import WheelsetError

Command = Sequence[str | Path]
Environ = Mapping[str, str]

MARK = "WHEELSET_BUILDING_IN"
"""Holds the build dir, in the environment of every process that a build starts."""

_TAIL = 64 << 10
_KILLED = (
    b"Killed signal terminated",
    b"died due to signal 9",
    b"[code=137]",
    b"[code=265]",
    b"Killed\n",
    b"out of memory",
    b"virtual memory exhausted",
)


def run(
    command: Command,
    *,
    what: str,
    env: Environ,
    cwd: Path | None = None,
    hint: str | None = None,
    quiet: bool = False,
) -> None:
    """Run a build step. Its output goes to stderr; if it or the build is quiet, only when it fails."""
    report.detail("$ " + join(command))
    tail, shown = b"", report.level > report.QUIET + quiet
    with _start(command, env, cwd, subprocess.STDOUT) as child:
        assert child.stdout is not None
        try:
            while block := os.read(child.stdout.fileno(), _TAIL):
                tail = (tail + block)[-_TAIL:]
                if shown:
                    _echo(block)
            status = child.wait()
        except BaseException:
            _stop(child)
            raise
    if status == 0:
        return
    if not shown:
        _echo(tail)
    if status == -9 or any(sign in tail for sign in _KILLED):
        raise WheelsetError(
            f"{what} failed: a process was killed, most likely because memory ran out",
            "run fewer jobs at once, such as with --jobs 1, -C jobs=1 or MAX_JOBS=1",
        )
    raise WheelsetError(f"{what} failed with status {status}; its output is above", hint)


def capture(command: Command, *, env: Environ, cwd: Path | None = None, hint: str | None = None) -> str:
    """A program's standard output."""
    with _start(command, env, cwd, subprocess.PIPE) as child:
        try:
            output, errors = child.communicate()
        except BaseException:
            _stop(child)
            raise
    if child.returncode:
        words = (errors or output).decode(errors="replace").strip()[-2000:]
        raise WheelsetError(f"{Path(command[0]).name} failed with status {child.returncode}: {words}", hint)
    return output.decode(errors="surrogateescape")


def try_capture(command: Command, *, env: Environ, cwd: Path | None = None) -> str | None:
    try:
        return capture(command, env=env, cwd=cwd)
    except WheelsetError:
        return None


def which(name: str, env: Environ) -> str | None:
    import shutil

    return shutil.which(name, path=env.get("PATH", os.defpath))


def split(words: str, label: str) -> list[str]:
    """Split a variable's value as a shell would."""
    lexer = shlex.shlex(words, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise WheelsetError(f"cannot split {label}={words!r}: {error}", "balance its quotes") from None


def join(command: Command) -> str:
    """A command line for this machine's shell."""
    words = [os.fspath(word) for word in command]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _start(command: Command, env: Environ, cwd: Path | None, stderr: int) -> subprocess.Popen[bytes]:
    words = [os.fspath(word) for word in command]
    if not os.path.dirname(words[0]):
        # Windows would search our own PATH, not the child's.
        words[0] = which(words[0], env) or words[0]
    try:
        return subprocess.Popen(
            words, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr
        )
    except OSError as error:
        if cwd is not None and not cwd.is_dir():
            raise WheelsetError(f"cannot run {words[0]} in {cwd}: no such folder") from None
        raise WheelsetError(
            f"cannot run {words[0]}: {error.strerror}", "install it, or put it on PATH"
        ) from None


def _stop(child: subprocess.Popen[bytes]) -> None:
    """End a child and all that it started, which a signal sent to us alone has not reached."""
    import signal
    from contextlib import suppress

    for pid in [*descendants(child.pid), child.pid]:
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    try:
        child.wait(5)
    except subprocess.TimeoutExpired:
        child.kill()


def kill_marked(name: str, value: str) -> None:
    """Kill the processes that have this variable. It finds none where there is no /proc."""
    import signal
    from contextlib import suppress

    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if os.fsencode(f"{name}={value}") in environ.read_bytes().split(
                b"\0"
            ) and environ.parent.name != str(os.getpid()):
                os.kill(int(environ.parent.name), getattr(signal, "SIGKILL", signal.SIGTERM))


def descendants(pid: int) -> list[int]:
    """Empty where there is no /proc. Ninja and make pass a signal on by themselves."""
    parents: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        parents.setdefault(parent, []).append(int(stat.parent.name))
    found = list(parents.get(pid, ()))
    for child in found:
        found.extend(parents.get(child, ()))
    return found


def _echo(block: bytes) -> None:
    sys.stderr.write(block.decode(errors="replace").replace("\r\n", "\n"))
    sys.stderr.flush()
