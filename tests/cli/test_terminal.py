"""Compiling on a terminal."""

import re

import pytest
from support import need
from support.compiling import module_source
from support.stopping import is_running, wait_for
from support.terminal import Terminal

# It holds back b.c until a file named go exists.
GATE = """#!/bin/sh
case "$*" in *" -c "*b.c*) echo $$ > {root}/pid; until [ -e {root}/go ]; do sleep 0.02; done;; esac
exec "$@"
"""
CMAKE = """
cmake_minimum_required(VERSION 3.15)
project(demo C)
add_library(core SHARED a.c b.c)
install(TARGETS core DESTINATION demo)
"""


@pytest.fixture
def gated(project):
    need("gcc")
    sources = {"a.c": module_source("m", before="#warning mind the gap"), "b.c": "int b;\n"}
    project.write({**sources, "gate": GATE.format(root=project.root)})
    (project / "gate").chmod(0o755)
    yield project.configure('extensions = [{ name = "demo.m", sources = ["a.c", "b.c"] }]')
    (project / "go").touch()


def build(project, *arguments, **more):
    return Terminal(project, "build", "-j2", f"--launcher={project / 'gate'}", *arguments, **more)


def log_of(project):
    (log,) = project.root.glob("build/wheelset/*/build.log")
    return log


@pytest.mark.parametrize("producer", ["extensions", "cmake"])
def test_one_line_shows_the_progress_and_the_log_has_every_step(gated, producer):
    if producer == "cmake":
        gated.configure().write({"CMakeLists.txt": CMAKE, "a.c": "#warning mind the gap\nint a;\n"})
    terminal = build(gated, env={"NINJA_STATUS": "%p "})
    terminal.wait_until(lambda: any(re.match(r"compiling \[#+-+\] 1/3, ", line) for line in terminal.drawn))
    (gated / "go").touch()
    screen = terminal.finish().screen
    assert "mind the gap" in screen and "wheelset: built demo-1.0" in screen
    assert "[3/3]" not in screen and "compiling [" not in screen
    log = log_of(gated).read_text()
    assert re.findall(r"^\[\d/3\]", log, re.MULTILINE) == ["[1/3]", "[2/3]", "[3/3]"]
    assert "mind the gap" in log

    assert "no work to do" not in build(gated).finish().screen
    assert log_of(gated).read_text() == log


def test_the_time_left_comes_from_the_last_build_and_ctrl_c_stops_everything(gated):
    (gated / "go").touch()
    gated.build(f"--launcher={gated / 'gate'}")
    (costs,) = gated.root.glob("build/wheelset/*/costs.json")
    costs.write_text(re.sub(r'(\bb\b[^"/]*\.o": ?\[\s*)\d+', r"\g<1>7200000", costs.read_text()))
    (gated / "go").unlink()
    (gated / "pid").unlink()

    terminal = build(gated, "--fresh")
    terminal.wait_until(
        lambda: any(re.search(r"/3, about \d+ h \d+ min left", line) for line in terminal.drawn)
    )
    pid = int(wait_for(lambda: (gated / "pid").exists() and (gated / "pid").read_text()))
    terminal.press_ctrl_c()
    screen = terminal.finish(130).screen
    assert screen.endswith("interrupted\n") and "compiling [" not in screen
    wait_for(lambda: not is_running(pid))


@pytest.mark.parametrize("columns", [34, 8])
def test_the_line_never_wraps(gated, columns):
    terminal = build(gated, columns=columns)
    terminal.wait_until(lambda: any("1/3" in line for line in terminal.drawn))
    (gated / "go").touch()
    assert max(map(len, terminal.finish().drawn)) < columns


def test_a_failure_ends_with_its_commands_output_and_names_the_log(gated):
    gated.write({"a.c": '#error "see https://me:hunter2@example.org/"\n', "b.c": "#warning later\n"})
    terminal = build(gated)
    terminal.wait_until(lambda: "FAILED" in terminal.screen)
    (gated / "go").touch()
    screen = terminal.finish(1).screen
    ending = screen.rpartition("#warning later")[2]
    assert re.search(r"FAILED: .*\n.* -c .*a\.c.*\n.*error: .*see https://", ending)
    assert ending.endswith(f"hint: the whole output is in {log_of(gated)}\n")
    log = log_of(gated).read_text()
    assert "example.org" in log and "hunter2" not in log + screen


def test_a_failed_commands_own_numbered_lines_are_shown(gated):
    gated.write({"gate": "#!/bin/sh\necho '[1/7] fetching'; echo '[2/7] no such file'; exit 1\n"})
    assert "[1/7] fetching\n[2/7] no such file\n" in build(gated).finish(1).screen


@pytest.mark.parametrize(("arguments", "env"), [(["--verbose"], {}), ([], {"TERM": "dumb"})])
def test_verbose_and_a_dumb_terminal_show_every_line(gated, arguments, env):
    (gated / "go").touch()
    terminal = build(gated, *arguments, env=env).finish()
    assert all(f"[{step}/3]" in terminal.screen for step in (1, 2, 3))
    assert not any("compiling" in line for line in terminal.drawn)


def test_quiet_shows_nothing(gated):
    (gated / "go").touch()
    terminal = build(gated, "--quiet").finish()
    assert terminal.screen == "" and not terminal.drawn
