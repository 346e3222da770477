"""Writing files safely."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.commands import source_env

from wheelset.host import storage
from wheelset.host.storage import Outputs, locked

HOLDER = """
import pathlib, sys
from wheelset.host.storage import Outputs, locked
folder = pathlib.Path(sys.argv[1])
with locked(folder / "lock", "it"), Outputs(folder / "dist") as outputs:
    outputs.add("theirs.whl").write_text("half")
    print("holding", flush=True)
    sys.stdin.read()
"""


@contextmanager
def another_build(folder):
    """A process that holds the folder's lock and is writing an output, until it is killed."""
    command = [sys.executable, "-c", HOLDER, folder]
    env = os.environ | source_env()
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline().strip() == b"holding"
        yield child


def test_outputs_appear_together_or_not_at_all(tmp_path):
    (tmp_path / "a.whl").write_text("old")
    with pytest.raises(RuntimeError), Outputs(tmp_path) as outputs:
        outputs.add("a.whl").write_text("new")
        outputs.add("b.whl").write_text("half")
        raise RuntimeError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.whl": "old"}


def test_a_lock_is_waited_for_until_its_holder_is_killed(tmp_path, monkeypatch):
    with another_build(tmp_path) as holder:
        messages = []

        def kill_the_holder(message):
            messages.append(message)
            holder.kill()

        monkeypatch.setattr(storage.report, "step", kill_the_holder)
        with locked(tmp_path / "lock", "the build dir"):
            assert messages == ["waiting for another build that is using the build dir"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot remove an open file")
def test_a_lock_file_that_is_removed_while_it_is_being_locked_is_made_again(tmp_path, monkeypatch):
    path = tmp_path / "lock"
    try_lock = storage._try_lock

    def remove_it_first(handle):
        monkeypatch.undo()
        path.unlink()
        return try_lock(handle)

    monkeypatch.setattr(storage, "_try_lock", remove_it_first)
    with locked(path, "it"), path.open("r+b") as second:
        assert not try_lock(second.fileno())


def test_partial_outputs_are_removed_only_once_their_build_is_dead(tmp_path):
    def publish(name):
        with Outputs(tmp_path / "dist") as outputs:
            outputs.add(name).write_text("whole")

    with another_build(tmp_path) as holder:
        publish("a.whl")
        assert len(list(tmp_path.glob("dist/*/theirs.whl.partial"))) == 1
        holder.kill()
    publish("b.whl")
    assert sorted(os.listdir(tmp_path / "dist")) == ["a.whl", "b.whl"]
