"""From a command line to an invocation."""

import pytest

from wheelset.cli.invocation import invocation_from
from wheelset.cli.parser import parse
from wheelset.host.errors import UsageError
from wheelset.resolve.load import hook_invocation


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invocation(*words, **options):
    return invocation_from(parse(["build", *words]), **options)


@pytest.mark.parametrize(
    ("line", "value", "folder"),
    [
        ("--strip", "true", "."),
        ("--no-strip", "false", "."),
        ("--strip=false", "false", "."),
        ("--strip=enabled", "true", "."),
        ("--strip=", "false", "."),
        ("--strip false", "false", "."),
        ("--strip ON", "true", "."),
        ("--strip project", "true", "project"),
        ("--strip none", "true", "none"),
        ("--strip 0 project", "false", "project"),
        ("project --strip=no", "false", "project"),
        ("--strip=false --strip", "true", "."),
        ("--strip --no-strip", "false", "."),
    ],
)
def test_every_form_of_a_switch(line, value, folder):
    arguments = parse(["build", *line.split()])
    assert invocation_from(arguments).flags == {"strip": value}
    assert arguments.dir == folder


def test_a_folder_with_a_boolean_name_is_not_a_switchs_value(tmp_path):
    (tmp_path / "off").mkdir()
    arguments = parse(["build", "--strip", "off"])
    assert invocation_from(arguments).flags == {"strip": "true"}
    assert arguments.dir == "off"


def test_short_flags_set_their_settings():
    assert invocation("-j3", "-v", "-q").flags == {"jobs": "3", "verbose": "true", "quiet": "true"}


@pytest.mark.parametrize(
    ("name", "combined"),
    [("extra-requires", "a|b"), ("debug-files", "a;b"), ("prebuilt-part", "a;b"), ("local", "b")],
)
def test_a_repeated_setting_means_the_same_everywhere(name, combined):
    expected = {name: combined}
    assert invocation(f"--{name}", "a", f"--{name}=b").flags == expected
    assert invocation("-C", f"{name}=a", "-C", f"{name}=b").config_settings == expected
    assert hook_invocation({name: ["a", "b"]}).config_settings == expected


def test_each_path_in_a_flag_is_made_absolute(tmp_path):
    (tmp_path / "a.whl").touch()
    (tmp_path / "b.whl").touch()
    (tmp_path / "auto").mkdir()
    line = "--prebuilt-part a.whl;core --prebuilt-part b.whl --build-dir out --precompiled auto"
    assert invocation(*line.split()).flags == {
        "prebuilt-part": f"{tmp_path / 'a.whl'};core;{tmp_path / 'b.whl'}",
        "build-dir": str(tmp_path / "out"),
        "precompiled": "auto",
    }


def test_a_path_in_a_config_setting_stays_relative_to_the_project():
    assert invocation("-C", "build-dir=out").config_settings == {"build-dir": "out"}


def test_a_command_for_one_variant_refuses_several():
    assert invocation("--variant", "cpu", one_variant=True).flags == {"variant": "cpu"}
    for words in (["--variant", "all"], ["--variant", "cpu", "--variant", "cu13"]):
        with pytest.raises(UsageError, match="takes one variant"):
            invocation(*words, one_variant=True)
