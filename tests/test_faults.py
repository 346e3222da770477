"""Builds that are killed, interrupted, or left without room."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import make_wheel, member, source_env

NOISE = random.Random(3).randbytes(2 << 20)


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


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_stopping_while_writing_leaves_the_previous_wheel(project, stop):
    wheel = project.configure().build()
    before = wheel.read_bytes()
    project.write({"demo/data": NOISE.hex().encode() * 10})
    build = start(project, "--compression=small")
    wait_for(lambda: list(wheel.parent.glob(".*/*.partial")))
    build.send_signal(stop)
    assert "Traceback" not in build.communicate()[1] and build.returncode in (-9, 130)
    assert wheel.read_bytes() == before and list(wheel.parent.glob("*.whl")) == [wheel]
    after = project.build("--compression=fast").read_bytes()
    assert list(wheel.parent.iterdir()) == [wheel]
    assert after == project.build("--compression=fast", "--fresh").read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("stage", ["configure", "compile", "install"])
def test_stopping_in_cmake_ends_its_children_and_the_next_build_is_clean(copy_of, tmp_path, stop, stage):
    plain, flag = copy_of("plain"), tmp_path / "pid"
    (tmp_path / "stall.sh").write_text(
        f"[ -e {flag} ] || {{ echo $$ > {flag}.new; mv {flag}.new {flag}; exec sleep 60; }}\n"
    )
    stall = f"COMMAND sh {tmp_path}/stall.sh"
    lines = {
        "configure": f"execute_process({stall})",
        "compile": f"add_custom_command(TARGET core POST_BUILD {stall})",
        "install": f'install(CODE "execute_process({stall})")',
    }
    build = start(plain.append(lines[stage], "CMakeLists.txt"))
    wait_for(flag.exists)
    build.send_signal(stop)
    assert "Traceback" not in build.communicate()[1] and build.returncode in (-9, 130)
    resumed = plain.build().read_bytes()
    assert not is_running(int(flag.read_text()))
    assert resumed == plain.build("--fresh").read_bytes()


@pytest.mark.parametrize("command", ["build", "sdist", "edit", "split", "repair"])
def test_no_room_is_a_message_and_leaves_nothing(project, tmp_path, command):
    project.configure().write({"demo/data": NOISE})
    wheel = make_wheel(tmp_path / "in", {"demo/a": "", "demo/data": NOISE}, tag="py3-none-linux_x86_64")
    arguments = {
        "build": ["build"],
        "sdist": ["build", "--sdist"],
        "edit": ["edit", wheel, "--version=2"],
        "split": ["split", wheel, "--part=small=demo/a"],
        "repair": ["repair", wheel],
    }
    result = project.run(
        *arguments[command],
        "-o",
        tmp_path / "out",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert "File too large" in result.stderr and "hint:" in result.stderr
    assert list((tmp_path / "out").iterdir()) == []


def test_a_source_tree_that_cannot_hold_the_build_dir(copy_of, tmp_path):
    plain = copy_of("plain").write({"build": "a file of the folder's name, which stops root too"})
    before = set(plain.root.rglob("*"))
    assert member(plain.build("-o", tmp_path / "out"), "libcore.so.1")
    assert set(plain.root.rglob("*")) == before
    assert "removed" in plain.run("clean").stderr


def test_damaged_state_costs_only_time(copy_of):
    plain = copy_of("plain").append('[tool.wheelset]\ncommands = [{ run = ["true"] }]')
    clean = plain.build().read_bytes()
    for damage in (b"", b'{"format": 99}', b"\xff\x00["):
        for path in [
            *plain.root.glob("build/wheelset/*/*.json"),
            *plain.root.glob("build/wheelset/*/*/wheelset-*.json"),
            *plain.root.glob("build/wheelset/*/commands/*"),
        ]:
            path.write_bytes(damage)
        assert plain.build().read_bytes() == clean


def test_a_disk_that_filled_up_unnoticed_by_cmake(copy_of):
    plain = copy_of("plain")
    clean = plain.build().read_bytes()
    for reply in plain.root.glob("build/wheelset/*/cmake/.cmake/api/v1/reply/index-*"):
        reply.unlink()
    assert "check that the disk is not full" in plain.refuse()
    assert plain.build("--fresh").read_bytes() == clean


def test_a_killed_compiler_is_explained(project):
    project.configure('commands = [{ run = ["sh", "-c", "kill -9 $$"] }]')
    assert "memory ran out" in project.refuse()
