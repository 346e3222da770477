"""Which wheels `repair` takes, and that `check` passes whatever it writes."""

import json
import sysconfig

import pytest
from support import need
from support.commands import run, wheelset, written
from support.compiling import module_source, shared_library
from support.foreign import MODULE, PY, findings, wheel_with
from support.wheels import make_wheel, member, payload


def program(path, *flags, compiler="gcc"):
    code = '#include <stdio.h>\nint top(void); int main(void) { printf("%d", top()); }'
    run(compiler, "-x", "c", "-", "-x", "none", "-o", path, *flags, input=code)
    return path.read_bytes()


def test_a_program_in_an_any_wheel_gets_its_libraries_and_a_tag(tmp_path, built, site):
    tool = program(tmp_path / "tool", built["folder"] / "libtop.so", f"-Wl,-rpath,{built['folder']}")
    original = make_wheel(tmp_path, {"demo/__init__.py": "", "demo/tool": tool})
    (wheel,) = written(wheelset("repair", "-w", tmp_path / "out", "--allow-pure-python-wheel", original))
    assert "-py3-none-manylinux" in wheel.name
    assert b"Root-Is-Purelib: false" in member(wheel, "/WHEEL")
    assert findings(wheel) == []
    assert run(site.install(wheel).packages / "demo/tool").stdout == "42"


@pytest.mark.parametrize("tag", ["py3-none-linux_x86_64", "py3-none-any"])
def test_the_binaries_say_that_a_wheel_is_for_musl(tmp_path, tag):
    need("musl-gcc")
    library = shared_library(tmp_path / "lib/libtop.so", "int top(void) { return 7; }", compiler="musl-gcc")
    tool = program(tmp_path / "tool", library, compiler="musl-gcc")
    original = make_wheel(tmp_path, {"demo/tool": tool}, tag=tag)
    arguments = ["repair", "-w", tmp_path / "out", "--ldpaths", library.parent, original]
    assert "is built for musl" in wheelset(*arguments, "--plat", "manylinux_2_28_x86_64", status=1).stderr
    (wheel,) = written(wheelset(*arguments))
    assert wheel.name == "demo-1.0-py3-none-musllinux_1_2_x86_64.whl"
    assert [name.partition("-")[0] for name in payload(wheel)] == ["demo.libs/libtop", "demo/tool"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"module": "stack"}, "--clear-execstack"),
        ({"python": "cp38-cp38"}, "the wheel is tagged cp38-cp38"),
        ({"headers": "Requires-Dist: a b\n"}, "invalid requirement"),
    ],
)
def test_one_wheel_that_check_would_fail_holds_back_them_all(tmp_path, built, fault, said):
    sound = wheel_with(tmp_path / "sound", built, name="other")
    faulty = wheel_with(tmp_path / "faulty", built, **fault)
    errors = wheelset("repair", "-w", tmp_path / "out", sound, faulty, status=1).stderr
    assert "would fail `wheelset check`" in errors
    assert said in errors
    assert not list(tmp_path.glob("out/*"))


def test_check_need_not_be_told_again_what_was_excluded(tmp_path, built):
    original = wheel_with(tmp_path, built, "bare", library=False)
    (once,) = written(wheelset("repair", "-w", tmp_path / "once", "--exclude", "libtop*", original))
    assert findings(once) == ["note system-library"]
    (twice,) = written(wheelset("repair", "-w", tmp_path / "twice", once))
    assert twice.read_bytes() == once.read_bytes()


def test_allowed_symbols_add_up_in_the_record(tmp_path):
    code = module_source("_m", "host_value()", "int host_value(void);")
    module = shared_library(tmp_path / "_m.so", code, "-I" + sysconfig.get_path("include"))
    wheel = make_wheel(tmp_path, {MODULE: module.read_bytes()}, tag=f"{PY}-{PY}-linux_x86_64")
    assert "host_value" in wheelset("repair", "-w", tmp_path / "none", wheel, status=1).stderr
    for index, pattern in enumerate(["host_*", "plug_in"]):
        (wheel,) = written(
            wheelset("repair", "-w", tmp_path / str(index), "--allow-undefined", pattern, wheel)
        )
    assert json.loads(member(wheel, "wheelset-build.json"))["allow-undefined"] == ["host_*", "plug_in"]
    assert findings(wheel) == []


def test_excluding_everything_does_not_hide_the_c_library(tmp_path, built):
    original = wheel_with(tmp_path, built, "recent", platform="linux_x86_64", library=False)
    (wheel,) = written(wheelset("repair", "-w", tmp_path / "out", "--exclude", "*", original))
    assert wheel.name.endswith("-manylinux_2_31_x86_64.whl")
