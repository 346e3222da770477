"""Two dependencies of a Mach-O file that turn out to be one library."""

from support.commands import wheelset, written
from support.platforms import ANSWER, MODULE, NUMBER, load_commands, macho
from support.wheels import make_wheel

OTHER = "int other(void) { return 1; }"


def test_a_library_that_is_weak_under_only_one_name_stays_required(tmp_path):
    """Otherwise dyld would load the module without it, and the first call would crash."""
    real = macho(tmp_path / "libx.1.dylib", ANSWER + OTHER, name=str(tmp_path / "libx.1.dylib"))
    alias = tmp_path / "libx.dylib"
    alias.symlink_to(real)
    weak = macho(tmp_path / "stubs/weak.dylib", OTHER, name=str(alias))
    module = macho(tmp_path / "_m.so", MODULE, "-weak_library", weak, real)
    files = {"demo/__init__.py": "", "demo/_m.so": module.read_bytes()}
    wheel = make_wheel(tmp_path, files, tag=f"cp{NUMBER}-cp{NUMBER}-macosx_11_0_arm64")
    assert load_commands(wheel, "_m.so", tmp_path)["LOAD_WEAK_DYLIB"] == [str(alias)]

    (repaired,) = written(wheelset("repair", wheel, "-o", tmp_path / "out"))
    commands = load_commands(repaired, "_m.so", tmp_path)
    assert len(commands["LOAD_DYLIB"]) == 1
    assert "LOAD_WEAK_DYLIB" not in commands
