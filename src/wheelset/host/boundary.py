"""The one place where failures become messages and an exit status, and where credentials are hidden."""

from __future__ import annotations

import atexit
import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import NoReturn, TextIO, cast

from wheelset.host import report, time_limit
from wheelset.host.errors import WheelsetError, from_os_error
from wheelset.host.redaction import RedactingStream


@contextmanager
def boundary() -> Iterator[None]:
    """Run a command or a hook. An expected failure is reported, and ends in SystemExit."""
    report.reset()
    time_limit.start()
    with _hide_credentials(), _report_failures(), _interrupt_on_sigterm(), _collect_garbage_rarely():
        yield


@contextmanager
def _hide_credentials() -> Iterator[None]:
    """Everything that is printed passes here: messages, results, argparse's errors and the output of tools."""
    with ExitStack() as stack:
        for redirect, stream in ((redirect_stdout, sys.stdout), (redirect_stderr, sys.stderr)):
            # A stream that was closed before Python started is None.
            if stream is not None:
                stack.enter_context(redirect(cast(TextIO, RedactingStream(stream))))
        yield


@contextmanager
def _report_failures() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise SystemExit(1) from None
    except OSError as error:
        _fail(from_os_error(error))
    except WheelsetError as error:
        _fail(error)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        raise SystemExit(130) from None


def _fail(error: WheelsetError) -> NoReturn:
    report.failure(error.problems)
    raise SystemExit(error.exit_status) from None


@contextmanager
def _interrupt_on_sigterm() -> Iterator[None]:
    """CI cancels a job with SIGTERM, which would otherwise leave compilers running and partial files behind."""
    try:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    except ValueError:  # Only the main thread may set a handler.
        previous = None
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)


@contextmanager
def _collect_garbage_rarely() -> Iterator[None]:
    """A manifest is many small objects that live to the end, and the collector would walk them again and again."""
    # Python would walk them once more as it exits, which is a tenth of an unchanged build. Until then, the caller's
    # garbage is collected as ever.
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
    previous = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves them to the oldest generation without the walk that is now overdue. Nothing stays frozen.
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*previous)
