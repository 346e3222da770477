"""The error boundary runs in the process of whoever calls a hook."""

import gc
import signal

import pytest

from wheelset.host.boundary import boundary
from wheelset.host.errors import UsageError


def process_state():
    return gc.get_threshold(), gc.get_freeze_count(), signal.getsignal(signal.SIGTERM)


def test_a_failure_is_reported_and_the_process_is_left_as_it_was(capsys):
    before = process_state()
    with pytest.raises(SystemExit) as caught, boundary():
        raise UsageError("wrong", "do it right")
    assert caught.value.code == 2
    assert capsys.readouterr().err == "error: wrong\nhint: do it right\n"
    assert process_state() == before
