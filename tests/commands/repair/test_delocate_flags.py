"""The flags that `repair` shares with delocate-wheel."""

import pytest
from support.commands import wheelset, written
from support.platforms import ANSWER, MODULE, NUMBER, load_commands, macho
from support.wheels import make_wheel, payload


def wheel_needing(folder, install_name=None, *flags, minimum="11.0"):
    file = folder / "opt/lib/libcore.dylib"
    macho(file, ANSWER, name=install_name or str(file), minimum=minimum)
    module = macho(folder / "_m.so", MODULE, file, *flags)
    files = {"demo/__init__.py": "", "demo/_m.so": module.read_bytes()}
    return make_wheel(folder, files, tag=f"cp{NUMBER}-cp{NUMBER}-macosx_11_0_arm64")


def repair(wheel, *flags, **more):
    return wheelset("repair", wheel, "-w", wheel.parent / "out", *flags, **more)


def bundles(result):
    (wheel,) = written(result)
    return any("libcore-" in path for path in payload(wheel))


def test_cibuildwheels_line_works(tmp_path):
    wheel = wheel_needing(tmp_path)
    assert bundles(repair(wheel, "--require-archs", "arm64", "-v", "-k", "-d", "--sanitize-rpaths"))
    assert "has no code for x86_64" in repair(wheel, "--require-archs", "universal2", status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "piece"), [(None, "core"), (None, "/opt/lib"), ("@rpath/libcore.dylib", "opt/")]
)
def test_a_piece_of_a_path_excludes(tmp_path, name, piece):
    wheel = wheel_needing(tmp_path, name, "-rpath", tmp_path / "opt/lib")
    assert not bundles(repair(wheel, "-e", piece))
    assert bundles(repair(wheel, "-e", "other"))


@pytest.mark.slow
def test_the_oldest_macos_can_be_required(tmp_path):
    wheel = wheel_needing(tmp_path, minimum="13.0")
    flag = "--require-target-macos-version"
    assert "needs macOS 13.0" in repair(wheel, flag, "12.0", status=1).stderr
    assert repair(wheel, flag, "14.2").stdout.strip().endswith("macosx_14_0_arm64.whl")
    assert "not a version of macOS" in repair(wheel, flag, "new", status=2).stderr
    assert "needs a newer macOS" in repair(wheel, env={"MACOSX_DEPLOYMENT_TARGET": "12"}).stderr
    assert "needs a newer macOS" not in repair(wheel, env={"MACOSX_DEPLOYMENT_TARGET": "13.1"}).stderr


@pytest.mark.slow
def test_a_missing_library_can_be_found_from_a_program_or_ignored(tmp_path):
    wheel = wheel_needing(tmp_path, "@executable_path/../lib/libcore.dylib", "-rpath", "/builder")
    (tmp_path / "opt/bin").mkdir()
    assert "cannot be found" in repair(wheel, status=1).stderr
    assert bundles(repair(wheel, "--executable-path", tmp_path / "opt/bin"))
    result = repair(wheel, "--ignore-missing-dependencies", "--no-sanitize-rpaths")
    assert not bundles(result) and "users must supply it" in result.stderr
    assert load_commands(written(result)[0], "_m.so", tmp_path)["RPATH"] == ["/builder"]
