"""Scripts that call a release's commands, and read their JSON, keep working."""

import json
import re
import sys
from typing import NamedTuple

import pytest
from support.commands import wheelset
from support.compiling import shared_library
from support.wheels import make_wheel

pytestmark = pytest.mark.slow

WRONG_CALL = 2
# A missing project or a damaged wheel stops a command soon after it has accepted its flags.
NO_PROJECT = ["absent"]
DAMAGED = "damaged-1.0-py3-none-any.whl"
POSITIONALS = {
    "check": [DAMAGED],
    "repair": [DAMAGED],
    "split": [DAMAGED],
    "edit": [DAMAGED],
    "inspect": [DAMAGED],
    "diff": [DAMAGED, DAMAGED],
    "completion": ["bash"],
}
TURNED_OFF = ["--no-{}", "--{}=false", "--{} false"]


class Flag(NamedTuple):
    name: str
    # What --help shows for its value. Empty for a switch.
    metavar: str
    is_setting: bool

    def choices(self):
        if not re.fullmatch(r"\{.*\}|\w*[a-z]\w*(\|\w+)+", self.metavar):
            return []
        return re.findall(r"\w+", self.metavar)

    def uses(self):
        """The words that give this flag, once for each of its choices."""
        if not self.metavar:
            return [self.name]
        if "=" in self.metavar:
            return [self.name, "name=1"]
        if self.name == "--python":
            return [self.name, sys.executable]
        words = []
        for value in self.choices() or ["1"]:
            words += [self.name, value]
        return words


def commands_of(release):
    overview = release.installed.run("--help").stdout
    return re.findall(r"(?m)^  ([a-z]+)  +\w", overview)


def flags_of(release, command):
    flags = []
    section = ""
    for line in release.installed.run(command, "--help").stdout.splitlines():
        if re.fullmatch(r"[a-z ]+:", line):
            section = line
        if not line.startswith("  -") or "--help" in line:
            continue
        spellings = line.split("  ")[1].split(", ")
        # Since Python 3.13, only the last spelling is shown with the value.
        metavar = spellings[-1].partition(" ")[2]
        for spelling in spellings:
            flags.append(Flag(spelling.split()[0], metavar, is_setting=section == "settings:"))
    return flags


def switch_names(flags):
    """The settings that are switches."""
    switches = [flag for flag in flags if flag.is_setting and not flag.metavar]
    return [flag.name[2:] for flag in switches if flag.name.startswith("--")]


def spelled(form, names):
    words = []
    for name in names:
        words += form.format(name).split()
    return words


def test_every_command_and_flag_is_accepted(release, tmp_path):
    (tmp_path / DAMAGED).write_text("not a zip file")
    commands = commands_of(release)
    assert {"build", "completion"} <= set(commands)
    for command in commands:
        flags = flags_of(release, command)
        every_flag = [word for flag in flags for word in flag.uses()]
        calls = [every_flag]
        if switch_names(flags):
            calls += [spelled(form, switch_names(flags)) for form in TURNED_OFF]
        for words in calls:
            arguments = [command, *words, *POSITIONALS.get(command, NO_PROJECT)]
            released = release.installed.run(*arguments, cwd=tmp_path, status=None)
            assert released.returncode != WRONG_CALL, released.stderr
            wheelset(*arguments, cwd=tmp_path, status=released.returncode)
        # The calls above prove nothing if a command stops before it looks at its flags.
        wheelset(*arguments, "--unheard-of", cwd=tmp_path, status=WRONG_CALL)
        assert f"wheelset {command}" in wheelset(command, "--help").stdout


@pytest.mark.parametrize("flag", ["--version", "--help", "-h", "help"])
def test_wheelset_describes_itself_without_a_command(release, flag):
    released = release.installed.run(flag).stdout
    assert wheelset(flag).stdout.split()[0] == released.split()[0]


def planned_settings(project, *arguments, env=None):
    (build,) = project.plan(*arguments, env=env)["builds"]
    return {name: setting["value"] for name, setting in build["settings"].items()}


@pytest.mark.parametrize("form", [*TURNED_OFF, "-C {}=false"])
def test_each_way_to_turn_a_switch_off_overrides_its_variable(release, project, form):
    # `plan` always shows a release build.
    names = [name for name in switch_names(flags_of(release, "plan")) if name != "release"]
    assert "strip" in names
    env = {"WHEELSET_" + name.upper().replace("-", "_"): "true" for name in names}
    project.configure()

    turned_on = planned_settings(project, env=env)
    turned_off = planned_settings(project, *spelled(form, names), env=env)

    assert {name: turned_on[name] for name in names} == dict.fromkeys(names, True)
    assert {name: turned_off[name] for name in names} == dict.fromkeys(names, False)


def test_every_choice_of_a_setting_is_accepted(release, project):
    flags = [flag for flag in flags_of(release, "plan") if flag.choices()]
    assert "--build-type" in [flag.name for flag in flags]
    project.configure()
    for flag in flags:
        for choice in flag.choices():
            assert planned_settings(project, flag.name, choice)[flag.name[2:]] == choice


def json_keys(value, path=""):
    """The path and type of everything in a JSON value. The items of a list share one path."""
    keys = {(path, type(value).__name__)}
    if isinstance(value, dict):
        for key, child in value.items():
            keys |= json_keys(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            keys |= json_keys(child, f"{path}[]")
    return keys


def assert_json_keys_stay(release, *arguments, status=0):
    released = release.installed.run(*arguments, "--json", status=status).stdout
    current = wheelset(*arguments, "--json", status=status).stdout
    assert json_keys(json.loads(released)) - json_keys(json.loads(current)) == set()


@pytest.fixture
def broken_wheel(tmp_path):
    """Another tool's wheel of the sample's name, with a library whose dependency is nowhere."""
    gone = shared_library(tmp_path / "libgone.so", "int gone(void) { return 1; }")
    core = shared_library(
        tmp_path / "libcore.so", "int gone(void); int answer(void) { return gone(); }", gone
    )
    gone.unlink()
    files = {
        "sample/__init__.py": "",
        "sample/libcore.so": core.read_bytes(),
        "sample-0.9.dist-info/entry_points.txt": "[console_scripts]\nold = sample:main\n",
    }
    return make_wheel(
        tmp_path, files, "sample", "0.9", "py3-none-manylinux_2_17_x86_64", "Requires-Dist: old\n"
    )


def test_the_json_of_plan_keeps_its_keys(release, sample):
    assert_json_keys_stay(release, "plan", sample.root, "--variant=all")


def test_the_json_of_check_keeps_its_keys(release, released_wheels, broken_wheel):
    assert_json_keys_stay(release, "check", *released_wheels)
    assert_json_keys_stay(release, "check", broken_wheel)


def test_the_json_of_inspect_keeps_its_keys(release, released_wheels, broken_wheel):
    assert_json_keys_stay(release, "inspect", *released_wheels)
    assert_json_keys_stay(release, "inspect", broken_wheel)


def test_the_json_of_diff_keeps_its_keys(release, released_wheels, broken_wheel):
    assert_json_keys_stay(release, "diff", broken_wheel, released_wheels.main.parent, status=1)
