"""A setting has the same effect however it is given, in builds and in the commands for finished wheels."""

import zipfile

import pytest
from support.commands import wheelset, written
from support.foreign import wheel_with
from support.wheels import make_wheel, member, raw_members, requires

TABLE = "demo/table.txt"
TEXT = "".join(f"{number} {number * number % 977}\n" for number in range(3000))
COMMANDS = {
    "repair": ["repair"],
    "split": ["split", "--part", "core=demo/lib/**"],
    "edit": ["edit", "--version", "2.0"],
}
every_command = pytest.mark.parametrize("command", COMMANDS)
# Each command with one way, since all three read their settings with the same code.
every_way = pytest.mark.parametrize(
    ("command", "way"), [("repair", "flag"), ("split", "-C"), ("edit", "variable")]
)


@pytest.fixture
def wheel(built, tmp_path):
    return wheel_with(tmp_path, built, more={TABLE: TEXT})


def given(way, name, value):
    """The arguments and variables that give a setting."""
    if way == "flag":
        return [f"--{name}={value}"], {}
    if way == "-C":
        return ["-C", f"{name}={value}"], {}
    return [], {f"WHEELSET_{name.upper()}": value}


def rewrite(command, wheel, arguments=(), env=None, status=0):
    return wheelset(*COMMANDS[command], wheel, "-o", wheel.parent / "out", *arguments, env=env, status=status)


def test_a_repeated_setting_gives_one_wheel_by_flag_by_config_setting_and_by_hook(project):
    project.configure(project='version = "1.0"\ndynamic = ["dependencies"]')
    settings = {"extra-requires": ["first>=1", 'second; os_name == "nt"'], "local": ["early", "late"]}
    pairs = [f"{name}={value}" for name, values in settings.items() for value in values]
    by_flag = project.build("-o", "flag", *(f"--{pair}" for pair in pairs))
    by_config_setting = project.build("-o", "config", *(f"-C{pair}" for pair in pairs))
    by_hook = project.install_build({**settings, "release": "true"})
    assert by_flag.name == "demo-1.0+late-py3-none-any.whl"
    assert requires(by_flag) == settings["extra-requires"]
    assert by_flag.read_bytes() == by_config_setting.read_bytes() == by_hook.read_bytes()


@every_command
def test_members_are_copied_as_they_are_unless_a_setting_says_otherwise(wheel, command):
    main = written(rewrite(command, wheel))[-1]
    assert raw_members(main)[TABLE] == raw_members(wheel)[TABLE]


@every_way
def test_compression_applies_to_every_member(wheel, command, way):
    for path in written(rewrite(command, wheel, *given(way, "compression", "none"))):
        with zipfile.ZipFile(path) as archive:
            assert {info.compress_type for info in archive.infolist()} == {zipfile.ZIP_STORED}
    assert member(path, TABLE).decode() == TEXT


@every_way
def test_a_codec_compresses_members_again(wheel, command, way):
    main = written(rewrite(command, wheel, *given(way, "codec", "zlib")))[-1]
    assert raw_members(main)[TABLE] != raw_members(wheel)[TABLE]
    assert member(main, TABLE).decode() == TEXT


@pytest.mark.parametrize("way", ["flag", "-C", "variable"])
def test_quiet_leaves_only_the_paths_and_warnings(built, tmp_path, way):
    wheel = wheel_with(tmp_path, built, "absolute", library=False)
    result = rewrite("repair", wheel, *given(way, "quiet", "true"))
    # The library has no licence file, and that warning is not silenced.
    assert [line.partition(":")[0] for line in result.stderr.splitlines()] == ["warning", "hint"]
    (repaired,) = written(result)
    assert any(name.startswith("demo.libs/") for name in raw_members(repaired))


@pytest.mark.parametrize("command", ["split", "edit"])
def test_the_other_commands_are_quiet_too(wheel, command):
    result = rewrite(command, wheel, ["-q"])
    assert result.stderr == ""
    assert sorted(written(result)) == sorted((wheel.parent / "out").iterdir())


@every_command
def test_compressing_again_does_not_vouch_for_a_changed_member(built, wheel, tmp_path, command):
    more = {TABLE: TEXT.replace("1", "2"), "demo-1.0.dist-info/RECORD": member(wheel, "/RECORD")}
    changed = wheel_with(tmp_path / "changed", built, more=more)
    refusal = rewrite(command, changed, ["--compression", "fast"], status=1)
    assert f"{TABLE} does not match" in refusal.stderr
    assert list(changed.parent.glob("out/*")) == []


def test_only_the_settings_for_finished_wheels_are_read(wheel):
    assert "is not a setting of this command" in rewrite("edit", wheel, ["-C", "jobs=2"], status=2).stderr
    assert len(written(rewrite("edit", wheel, env={"WHEELSET_JOBS": "many"}))) == 1


def test_a_quiet_check_speaks_only_of_faults(built, tmp_path):
    sound = make_wheel(tmp_path, {"sound/__init__.py": ""}, name="sound")
    broken = wheel_with(tmp_path, built, library=False)
    assert wheelset("check", "--quiet", sound).stdout == ""
    report = wheelset("check", sound, broken, env={"WHEELSET_QUIET": "1"}, status=1).stdout
    assert "libtop.so is not in the wheel" in report
    assert sound.name not in report
