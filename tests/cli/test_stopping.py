"""Commands that are killed or interrupted."""

import os
import random
import signal
import subprocess
import sys

import pytest
from support.commands import source_env, wheelset, written
from support.stopping import is_running, start, wait_for
from support.wheels import make_wheel

NOISE = random.Random(3).randbytes(2 << 20)


@pytest.mark.parametrize("command", ["edit", "repair", "split", "sdist"])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_every_command_can_be_stopped_while_it_writes(project, tmp_path, command, stop):
    wheel = make_wheel(tmp_path / "in", {"demo/a": "", "demo/b": ""}, tag="py3-none-linux_x86_64")
    arguments = {
        "edit": ["edit", wheel, "--version=2"],
        "repair": ["repair", wheel],
        "split": ["split", wheel, "--part=a=demo/a"],
        "sdist": ["build", "--sdist", project.configure().root],
    }[command]
    # It stops at the last moment: everything is written, and nothing has its final name.
    code = f"import os, wheelset.host.storage as s, wheelset.cli as c; s.Outputs._publish = lambda _: os.kill(os.getpid(), {int(stop)}); c.main()"
    stopped = subprocess.run(
        [sys.executable, "-c", code, *arguments, "-o", tmp_path / "out"],
        env=os.environ | source_env(),
        capture_output=True,
    )
    assert stopped.returncode in (-9, 130) and not list((tmp_path / "out").glob("[!.]*"))
    resumed, clean = (written(wheelset(*arguments, "-o", tmp_path / name)) for name in ("out", "clean"))
    assert sorted((tmp_path / "out").iterdir()) == sorted(resumed)
    assert [path.read_bytes() for path in resumed] == [path.read_bytes() for path in clean]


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
