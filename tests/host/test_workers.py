"""Calls run in other processes, whose faults are left to the caller, and which never outlive it."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support import ROOT
from support.commands import run, source_env
from support.stopping import is_running, wait_for

from wheelset.host.workers import Workers


@pytest.fixture
def workers():
    with closing(Workers(2)) as started:
        yield started


def test_each_thread_keeps_a_process_of_its_own(workers):
    both_have_one = threading.Barrier(2, timeout=30)

    def processes():
        first = workers.call(os.getpid)
        both_have_one.wait()
        return {first, workers.call(os.getpid)}

    jobs = [workers.threads.submit(processes) for _ in range(2)]

    (one,), (other,) = (job.result() for job in jobs)
    assert len({one, other, os.getpid()}) == 3


def test_more_bytes_pass_than_a_pipe_holds(workers):
    assert workers.call(bytes.upper, b"a\r\n" * 2_000_000) == b"A\r\n" * 2_000_000


def test_a_signal_does_not_cut_an_answer_short_where_output_is_unbuffered(tmp_path):
    (tmp_path / "ticking.py").write_text(
        "import signal\n"
        "def answer():\n"
        "    signal.signal(signal.SIGALRM, lambda *_: None)\n"
        "    signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)\n"
        "    return bytes(50_000_000)\n"
    )
    code = "import ticking, wheelset.host.workers as w; print(len(w.Workers(1).call(ticking.answer)))"
    env = source_env({"PYTHONPATH": tmp_path, "PYTHONUNBUFFERED": "1"})

    assert run(sys.executable, "-c", code, env=env, timeout=30).stdout == "50000000\n"


def test_a_worker_has_the_callers_import_path(workers, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("import sys\ndef path(): return sys.path\n")
    monkeypatch.syspath_prepend(tmp_path)
    import only_here

    assert workers.call(only_here.path) == sys.path


def test_another_wheelset_on_that_path_does_no_work(workers, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "src/wheelset/host", tmp_path / "wheelset/host")
    shutil.copy(ROOT / "src/wheelset/__init__.py", tmp_path / "wheelset")
    monkeypatch.syspath_prepend(tmp_path)

    assert workers.call(abs, -1) is None


@pytest.mark.parametrize("call", [(divmod, 1, 0), (os._exit, 0)], ids=["raises", "exits"])
def test_after_a_fault_every_call_is_left_to_the_caller_in_silence(workers, capfd, call):
    assert workers.call(abs, -1) == 1

    assert workers.call(*call) is None
    assert workers.threads.submit(workers.call, abs, -1).result() is None
    assert capfd.readouterr() == ("", "")


def test_a_worker_that_is_killed_while_idle_is_a_fault_like_any_other(workers):
    pid = workers.call(os.getpid)
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_running(pid))

    assert workers.call(abs, -1) is None


def test_closing_ends_the_processes(workers):
    pid = workers.call(os.getpid)
    assert is_running(pid)

    workers.close()

    assert not is_running(pid)


def test_a_worker_ends_when_its_caller_is_killed():
    code = (
        "import os; from wheelset.host.workers import Workers; workers = Workers(1); "
        "print(workers.call(os.getpid), flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | source_env(),
    ) as caller:
        pid = int(caller.stdout.readline())
        assert is_running(pid)
        caller.kill()

    wait_for(lambda: not is_running(pid))
