"""The one place where failures become messages and an exit status."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wheelset.host import report
from wheelset.host.errors import WheelsetError, from_os_error


@contextmanager
def boundary() -> Iterator[None]:
    report.reset()
    restore = _stop_on_sigterm()
    # A manifest is many small objects that live to the end, and the collector would walk them again and again.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    except (WheelsetError, OSError) as caught:
        if isinstance(caught, BrokenPipeError):
            raise SystemExit(1) from None
        error = caught if isinstance(caught, WheelsetError) else from_os_error(caught)
        report.failure(error.problems)
        raise SystemExit(error.exit_status) from None
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        raise SystemExit(130) from None
    finally:
        # Without this, all of them would be walked now and once more at exit.
        gc.freeze()
        gc.set_threshold(*thresholds)
        restore()


def _stop_on_sigterm() -> Callable[[], object]:
    """CI cancels a job with SIGTERM, which would otherwise leave compilers running and partial files behind."""
    import signal

    try:
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    except ValueError:  # not the main thread
        return lambda: None
    return lambda: signal.signal(signal.SIGTERM, before)
