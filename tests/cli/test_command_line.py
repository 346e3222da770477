"""Parsing, help and progress."""

import os
import pty
import re
import subprocess
import sys

import pytest
from support import ROOT
from support.commands import source_env, wheelset

from wheelset.cli.arguments import COMMANDS
from wheelset.cli.invocation import invocation_from
from wheelset.cli.parser import parse
from wheelset.config.settings import Settings


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name a command"),
        (["biuld"], '"build"?'),
        (["build", "--jbos=2"], '"--jobs"?'),
        (["build", "--no-stirp"], '"--no-strip"?'),
        (["build", "--wheel"], "wheels are what it builds"),
        (["build", "--no-isolation"], "does not isolate its builds"),
        (["build", "--no-index"], "add --help"),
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


def help_of(capsys, *words):
    with pytest.raises(SystemExit):
        parse([*words, "--help"])
    return capsys.readouterr().out


def flags_by_heading(text):
    groups = re.findall(r"^(\w.*):\n((?:  .*\n|\n(?=  ))+)", text, re.MULTILINE)
    return {heading: re.findall(r"^  (?:-\w, )?(\S+)", body, re.MULTILINE) for heading, body in groups}


def test_the_overview_groups_every_command(capsys):
    groups = flags_by_heading(help_of(capsys))
    assert groups["release"][0] == "build"
    assert sorted(name for names in groups.values() for name in names) == sorted(COMMANDS)


def test_help_groups_flags_by_purpose(capsys):
    build = flags_by_heading(help_of(capsys, "build"))
    assert {"--variant", "--python", "--sdist"} < set(build["what to build"])
    assert {"--jobs", "--fresh"} < set(build["compiling"])
    assert {"--[no-]repair", "--strip"} < set(build["packing"])
    repair = flags_by_heading(help_of(capsys, "repair"))
    assert "--ldpaths" in repair["as in auditwheel repair (Linux)"]
    assert "--add-path" in repair["as in delvewheel repair (Windows)"]
    assert "--require-archs" in repair["as in delocate-wheel (macOS)"]


def test_every_setting_has_a_purpose_and_a_name_for_its_value():
    for key in Settings.keys.values():
        assert key.purpose, key.name
        assert bool(key.metavar) != bool(key.choices or key.type is bool), key.name


@pytest.mark.parametrize(
    ("command", "flag"),
    [("build", "--rebuild"), ("plan", "--fresh"), ("develop", "--verify"), ("clean", "--strip")],
)
def test_a_setting_that_does_not_apply_is_not_listed_and_still_taken(capsys, command, flag):
    assert flag not in help_of(capsys, command)
    assert invocation_from(parse([command, flag])).flags == {flag[2:]: "true"}
    assert invocation_from(parse([command, flag, "off"])).flags == {flag[2:]: "false"}
