"""Parsing, help and progress."""

import os
import pty
import subprocess
import sys

import pytest
from support import ROOT
from support.commands import source_env, wheelset

from wheelset.cli.arguments import COMMANDS


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name a command"),
        (["biuld"], '"build"?'),
        (["build", "--jbos=2"], '"--jobs"?'),
        (["build", "-C", "x"], "has no value"),
        (["build", "--strip=maybe"], "neither true nor false"),
        (["check", "no.whl"], "does not exist"),
    ],
)
def test_a_wrong_call_exits_with_2(project, arguments, words):
    result = project.configure().run(*arguments, status=2)
    assert words in result.stderr and result.stdout == ""


def test_switches_take_a_value_or_none(project):
    project.configure()
    for words, expected in (
        (["--strip", "."], True),
        (["--strip", "false"], False),
        (["--strip=1"], True),
        (["--no-strip"], False),
    ):
        assert project.plan(*words)["builds"][0]["settings"]["strip"] == {
            "value": expected,
            "from": "--strip",
        }


def test_help_has_an_example_and_the_projects_options():
    for command in COMMANDS:
        assert f"example:\n  wheelset {command} " in wheelset(command, "--help").stdout
    assert "USE_SYSTEM_LIBS" in wheelset("build", ROOT / "examples/framework", "--help").stdout


def test_a_terminal_gets_a_progress_bar(project):
    leader, follower = pty.openpty()
    project.configure()
    subprocess.run(
        [sys.executable, "-m", "wheelset", "build"],
        cwd=project.root,
        env={**os.environ, **source_env()},
        stdout=subprocess.DEVNULL,
        stderr=follower,
        check=True,
    )
    assert b"\rdemo [#" in os.read(leader, 4096)
