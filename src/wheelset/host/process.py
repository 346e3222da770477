"""Running other programs."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelset.host import report, time_limit
from wheelset.host.errors import StepFailed, WheelsetError
from wheelset.host.memory import ran_out_of_memory
from wheelset.host.redaction import hide_credentials
from wheelset.host.rpath_padding import without_padding
from wheelset.host.time_limit import OutOfTime

Command = Sequence[str | Path]
Environ = Mapping[str, str]

MARK = "WHEELSET_BUILDING_IN"
"""Holds the build dir, in the environment of every process that a build starts."""

_TAIL = 64 << 10
# Windows knows no single quotes, but variables that serve every system have them around a word or a value.
_SINGLE_QUOTED = r"(?<![^\s=])'[^']*'(?!\S)"
_WINDOWS_WORD = re.compile(rf'(?:{_SINGLE_QUOTED}|"(?:\\[\\"]|[^"])*"?|\\[\\"]|\S)+')
_WINDOWS_QUOTING = re.compile(r"""(?<![^=])'(?P<single>[^']*)'$|(?P<backslashes>\\*)\"""")


def run(
    command: Command,
    *,
    what: str,
    env: Environ,
    cwd: Path | None = None,
    hint: str | None = None,
    quiet: bool = False,
    hide: re.Pattern[bytes] | None = None,
    limit: float | None = None,
    on_start: Callable[[int], None] | None = None,
    show: Callable[[bytes], None] | None = None,
) -> None:
    """Run a build step. Its output goes to stderr, less `hide`; if it or the build is quiet, only when it fails.

    It is stopped once wheelset has run for `limit` seconds. `on_start` is given its process id. `show` takes
    the place of stderr.
    """
    report.detail("$ " + join([hide_credentials(os.fspath(word)) for word in command]))
    lowest_level = report.VERBOSE if quiet else report.NORMAL
    echo = None
    if report.level >= lowest_level:
        echo = show or _echo
    with _start(command, env, cwd, subprocess.STDOUT) as child, _stopped_at(limit, child):
        try:
            if on_start:
                on_start(child.pid)
            tail = _read_output(child, hide, echo)
            status = child.wait()
        except BaseException:
            _stop(child)
            raise
    if status == 0:
        return
    if limit and time_limit.elapsed() >= limit:
        raise OutOfTime(
            f"{what} was stopped at the time limit",
            "what is compiled has been kept; to go on, run the build again with the same build dir or objects folder",
        )
    if len(tail) == _TAIL:
        # The first line has lost its start, and what is left of it could pass for a tool's message
        # or be the end of a password.
        tail = tail.partition(b"\n")[2]
    if not echo:
        _echo(tail)
    output = tail.decode(errors="replace")
    if ran_out_of_memory(status, output):
        raise WheelsetError(
            f"{what} failed: a process was killed, most likely because memory ran out",
            "run fewer jobs at once, such as with --jobs 1, -C jobs=1 or MAX_JOBS=1",
        )
    raise StepFailed(f"{what} failed with status {status}; its output is above", hint, output)


@contextmanager
def _stopped_at(limit: float | None, child: subprocess.Popen[bytes]) -> Iterator[None]:
    if limit is None:
        yield
        return
    remaining = min(limit - time_limit.elapsed(), threading.TIMEOUT_MAX)
    timer = threading.Timer(remaining, _stop, [child])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def capture(command: Command, *, env: Environ, cwd: Path | None = None, hint: str | None = None) -> str:
    """A program's standard output."""
    with _start(command, env, cwd, subprocess.PIPE) as child:
        try:
            output, errors = child.communicate()
        except BaseException:
            _stop(child)
            raise
    if child.returncode:
        program = Path(command[0]).name
        message = hide_credentials((errors or output).decode(errors="replace").strip())
        raise WheelsetError(f"{program} failed with status {child.returncode}: {message[-2000:]}", hint)
    return output.decode(errors="surrogateescape")


def try_capture(command: Command, *, env: Environ, cwd: Path | None = None) -> str | None:
    try:
        return capture(command, env=env, cwd=cwd)
    except WheelsetError:
        return None


def which(name: str, env: Environ) -> str | None:
    return shutil.which(name, path=env.get("PATH", os.defpath))


def split(words: str, label: str) -> list[str]:
    """Split a variable's value as a shell would."""
    if os.name == "nt":
        return split_for_windows(words)
    lexer = shlex.shlex(words, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise WheelsetError(
            f"cannot split {label}={words!r} into words as a shell would: {error}", "balance its quotes"
        ) from None


def split_for_windows(line: str) -> list[str]:
    """A backslash escapes only a double quote, and an apostrophe may be part of a path."""
    return [_WINDOWS_QUOTING.sub(_unquote_for_windows, word) for word in _WINDOWS_WORD.findall(line)]


def _unquote_for_windows(match: re.Match[str]) -> str:
    if match["single"] is not None:
        return match["single"]
    count, is_escaped = divmod(len(match["backslashes"]), 2)
    if is_escaped:
        return "\\" * count + '"'
    return "\\" * count


def variable(name: str, env: Environ) -> str | None:
    """What a child finds under this name. Windows ignores its case, and there Python keeps it in capitals."""
    if os.name == "nt":
        return env.get(name.upper(), env.get(name))
    return env.get(name)


def join(command: Command) -> str:
    """A command line for this machine's shell."""
    words = [os.fspath(word) for word in command]
    if os.name == "nt":
        return subprocess.list2cmdline(words)
    return shlex.join(words)


def _start(command: Command, env: Environ, cwd: Path | None, stderr: int) -> subprocess.Popen[bytes]:
    words = [os.fspath(word) for word in command]
    if not os.path.dirname(words[0]):
        # Windows would search our own PATH, not the child's.
        words[0] = which(words[0], env) or words[0]
    elif os.name == "nt" and cwd:
        # And it would start a relative path in our own folder.
        words[0] = os.path.normpath(cwd / words[0])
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


def _read_output(
    child: subprocess.Popen[bytes], hide: re.Pattern[bytes] | None, echo: Callable[[bytes], None] | None
) -> bytes:
    """Read a child's output until it ends, and return the last of it."""
    assert child.stdout is not None
    tail = b""
    unfinished = b""
    while block := os.read(child.stdout.fileno(), _TAIL):
        block = without_padding(block)
        if hide:
            block = hide.sub(b"", block)
        tail = (tail + block)[-_TAIL:]
        if echo:
            finished, unfinished = _split_last_word(unfinished + block)
            echo(finished)
    if echo:
        echo(unfinished)
    return tail


def _split_last_word(output: bytes) -> tuple[bytes, bytes]:
    """Hold back what may be the start of a URL, whose password can be hidden only if it is printed whole."""
    start = max(map(output.rfind, (b" ", b"\n", b"\r"))) + 1
    word = output[start:]
    if b":" in word and len(word) < _TAIL:
        return output[:start], word
    return output, b""


def _stop(child: subprocess.Popen[bytes]) -> None:
    """End a child and all that it started, which a signal sent to us alone has not reached."""
    if os.name == "nt":
        # Nothing is passed on there: Ninja's compilers would outlive it.
        with suppress(OSError):
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    for pid in [*descendants(child.pid), child.pid]:
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    try:
        child.wait(5)
    except subprocess.TimeoutExpired:
        child.kill()


def kill_marked(name: str, value: str) -> None:
    """Kill the processes that have this variable. It finds none where there is no /proc."""
    mark = os.fsencode(f"{name}={value}")
    kill = getattr(signal, "SIGKILL", signal.SIGTERM)
    for environ in Path("/proc").glob("[0-9]*/environ"):
        pid = int(environ.parent.name)
        if pid == os.getpid():
            continue
        with suppress(OSError):
            variables = environ.read_bytes().split(b"\0")
            if mark in variables:
                os.kill(pid, kill)


def descendants(pid: int) -> list[int]:
    """The processes below `pid`. It finds none where there is no /proc, but ninja and make pass signals on."""
    return processes_below(pid, children_by_parent())


def children_by_parent() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            # The line reads "pid (name) state parent ...", and the name may hold anything.
            after_name = stat.read_bytes().rpartition(b")")[2]
            parent = int(after_name.split()[1])
        except (OSError, IndexError):
            continue
        children.setdefault(parent, []).append(int(stat.parent.name))
    return children


def processes_below(pid: int, children: Mapping[int, list[int]]) -> list[int]:
    """Each comes after its parent."""
    found = list(children.get(pid, ()))
    # The list grows as it is walked, by one generation after another.
    for child in found:
        found.extend(children.get(child, ()))
    return found


def _echo(block: bytes) -> None:
    sys.stderr.write(block.decode(errors="replace").replace("\r\n", "\n"))
    sys.stderr.flush()
