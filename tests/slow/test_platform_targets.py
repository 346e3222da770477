"""Cross builds that run under qemu or an old glibc, zig's other targets, and published wheels."""

import re
import sys

import pytest
from support import need, need_module
from support.commands import run, wheelset
from support.compiling import module_source
from support.downloads import wheel_from_pypi
from support.platforms import NUMBER, PYTHON, conda, load_commands, signature_holds
from support.wheels import member, payload, readelf

pytestmark = pytest.mark.slow

EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["{}"]'
DOT = "import framework; print(framework.dot((1, 2, 3), (4, 5, 6)))"


def unpacked(folder, *wheels):
    for wheel in wheels:
        run("unzip", "-qo", wheel, "-d", folder)
    return folder


def on_old_glibc(code, site):
    prefix = conda("linux-64", "sysroot_linux-64=2.28")
    lib = prefix / "x86_64-conda-linux-gnu/sysroot/lib64"
    code = f"import os; print(os.confstr('CS_GNU_LIBC_VERSION')); {code}"
    command = (
        lib / "ld-linux-x86-64.so.2",
        "--library-path",
        lib,
        prefix / f"bin/python{PYTHON}",
        "-c",
        code,
    )
    libc, answer = run(*command, cwd=site, env={"PYTHONPATH": site}).stdout.splitlines()
    assert libc == "glibc 2.28"
    return answer


def auditwheel_tag(wheel):
    need_module("auditwheel")
    text = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    return re.search(r'consistent with the following platform tag: "(\w+)"', text)[1]


def tags_of(wheel):
    return wheel.stem.rpartition("-")[2].split(".")


def test_the_split_example_imports_under_qemu(copy_of, tmp_path):
    need("qemu-aarch64", "aarch64-linux-gnu-g++")
    prefix = conda("linux-aarch64")
    wheels = copy_of("framework").build_all(
        "--local=none", "--target", "linux_aarch64", "--target-python", prefix
    )
    assert f"framework/_C.cpython-{NUMBER}-aarch64-linux-gnu.so" in payload(wheels[-1])
    site = unpacked(tmp_path / "site", *wheels)
    qemu = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
    assert run(*qemu, prefix / f"bin/python{PYTHON}", "-c", DOT, env={"PYTHONPATH": site}).stdout == "32.0\n"
    assert run(*qemu, site / "libframework/bin/framework_info").stdout == "14\n"


def test_zig_builds_the_split_example_for_an_old_glibc(copy_of, tmp_path):
    need_module("ziglang")
    library, main = copy_of("framework").build_all("--local=none", "--target", "manylinux_2_17_x86_64")
    assert "manylinux_2_17_x86_64" in tags_of(main)
    assert auditwheel_tag(library) in tags_of(library)
    assert on_old_glibc(DOT, unpacked(tmp_path / "site", library, main)) == "32.0"


def test_zig_builds_cxx_that_this_machines_compiler_could_not_tag(project, tmp_path):
    need_module("ziglang")
    before = """#include <stdexcept>
    #include <thread>
    static long work() {
      long n = 0;
      std::thread([&] { try { throw std::runtime_error("four"); } catch (std::exception &e) { n = strlen(e.what()); } }).join();
      return n;
    }"""
    project.write({"m.cpp": module_source("_m", "work()", before)}).configure(EXTENSION.format("m.cpp"))
    assert "cannot be tagged" in project.refuse("--platform-tag", "manylinux_2_17_x86_64")
    wheel = project.build("--target", "manylinux_2_17_x86_64")
    assert "manylinux_2_17_x86_64" in tags_of(wheel)
    assert auditwheel_tag(wheel) in tags_of(wheel)
    assert "libstdc++" not in readelf(wheel, ".so", tmp_path)
    # Were its C++ runtime exported, another module's could take its place.
    assert not re.search(r"GLOBAL +DEFAULT +\d+ __cxa_throw", readelf(wheel, ".so", tmp_path, "-sW"))
    assert on_old_glibc("from demo import _m; print(_m.value())", unpacked(tmp_path / "site", wheel)) == "4"


def test_zig_builds_for_musl(copy_of, tmp_path):
    need_module("ziglang")
    need("musl-gcc")
    wheel = copy_of("plain").build("--target", "musllinux_1_2_x86_64")
    assert tags_of(wheel) == ["musllinux_1_2_x86_64"]
    assert ": ok" in wheelset("check", wheel).stdout
    assert run(unpacked(tmp_path / "site", wheel) / "plain/bin/tool").stdout == "42\n"


def test_zig_builds_cmake_and_an_extension_for_macos(copy_of, tmp_path):
    need_module("ziglang")
    project = copy_of("plain").write({"m.c": module_source("_m")})
    project.append(EXTENSION.format("m.c").replace("demo", "plain"))
    wheel = project.build("--target", "macosx_12_0_arm64", "--target-python", conda("osx-arm64", "--no-deps"))
    assert tags_of(wheel) == ["macosx_12_0_arm64"]
    assert ": ok" in wheelset("check", wheel).stdout
    native, extension = (f"plain/{name}.cpython-{NUMBER}-darwin.so" for name in ("_native", "_m"))
    assert load_commands(wheel, native, tmp_path)["RPATH"] == ["@loader_path/lib"]
    for name in (native, extension, "bin/tool", "libcore.1.dylib"):
        assert load_commands(wheel, name, tmp_path)["minos"] == ["12.0"]
        assert signature_holds(member(wheel, name))


@pytest.mark.parametrize("platform", ["win_amd64", "macosx_14_0_arm64", "macosx_13_0_x86_64"])
@pytest.mark.parametrize("requirement", ["numpy==2.3.5", "onnxruntime==1.23.2"])
def test_published_wheels_raise_no_false_alarm(requirement, platform):
    wheel = wheel_from_pypi(requirement, "--platform", platform, "--python-version", "3.11")
    verdict, *notes = wheelset("check", wheel).stdout.split("note: ")
    assert verdict.split() == [f"{wheel.name}:", "ok", "tag:", *tags_of(wheel)]
    # Python does not bring Visual C++'s library, and onnxruntime does not bundle it.
    assert all(note.startswith("MSVCP140") for note in notes)
