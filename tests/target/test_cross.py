"""Choosing a target, and what is refused for one."""

import pytest
from support import need, need_module
from support.platforms import ANSWER, MODULE, NUMBER, stand_in_python
from support.wheels import readelf

from wheelset.target import Platform, Target
from wheelset.target.cross import cross_target

EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["m.c"]\n'
LIBRARY = """
cmake_minimum_required(VERSION 3.21)
project(demo LANGUAGES C)
add_library(core SHARED core.c)
install(TARGETS core DESTINATION demo)
"""


def on(platform, **env):
    return Target(Target.probe(None, {}).python, platform, env)


@pytest.mark.parametrize(
    ("name", "zig", "prefix", "suffix"),
    [
        ("manylinux2014_x86_64", "x86_64-linux-gnu.2.17", None, "-x86_64-linux-gnu.so"),
        ("manylinux_2_31_armv7l", "arm-linux-gnueabihf.2.31", None, "-arm-linux-gnueabihf.so"),
        ("linux-aarch64", None, "aarch64-linux-gnu", "-aarch64-linux-gnu.so"),
        ("win32", None, "i686-w64-mingw32", "-win32.pyd"),
        ("macosx_10_9_arm64", "aarch64-macos.11.0", None, "-darwin.so"),
    ],
)
def test_a_target_chooses_its_compiler(name, zig, prefix, suffix):
    target = cross_target(on(Platform("linux", "x86_64", "glibc", (2, 36))), name, None)
    assert (target.cross.zig, target.cross.prefix) == (zig, prefix)
    assert target.python.ext_suffix.endswith(suffix)


def test_a_mac_builds_for_the_other_architecture_with_its_own_compiler_and_headers():
    host = on(Platform("macos", "aarch64", "", (14, 0)))
    cross = cross_target(host, "macosx_10_15_x86_64", None).cross
    assert (cross.zig, cross.prefix, cross.has_python) == (None, None, True)
    assert cross_target(host, "macosx_11_0_universal2", None).cross is None


@pytest.mark.parametrize("name", ["aarch64", "windows_sparc", "macos_", "linux_universal2"])
def test_an_unknown_target_is_a_wrong_call(project, name):
    assert f'"{name}" is not a target' in project.configure().refuse("--target", name, status=2)


def test_the_targets_python_is_required_and_checked(project, tmp_path):
    project.write({"m.c": MODULE}).configure(EXTENSION)
    assert "set target-python" in project.refuse("--target", "win_amd64")
    assert "has no Python headers" in project.refuse("--target", "win_amd64", "--target-python", tmp_path)
    wrong = stand_in_python(tmp_path / "python", "linux")
    assert "has no libs folder" in project.refuse("--target", "win_amd64", "--target-python", wrong)


def test_a_missing_cross_compiler_is_named(project, tmp_path):
    project.write({"m.c": MODULE}).configure(EXTENSION)
    errors = project.refuse(
        "--target", "linux_loongarch64", "--target-python", stand_in_python(tmp_path / "p", "linux")
    )
    assert "loongarch64-linux-gnu-gcc is not installed" in errors and "apt install" in errors


def test_an_aarch64_extension(project, tmp_path):
    need("aarch64-linux-gnu-gcc")
    project.write({"m.c": MODULE + ANSWER}).configure(EXTENSION)
    wheel = project.build(
        "--target", "linux_aarch64", "--target-python", stand_in_python(tmp_path / "p", "linux")
    )
    assert "AArch64" in readelf(wheel, f"_m.cpython-{NUMBER}-aarch64-linux-gnu.so", tmp_path, "-h")


def test_a_toolchain_file_builds_a_library_that_needs_no_python(project, tmp_path):
    need("aarch64-linux-gnu-gcc")
    toolchain = "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)"
    project.write({"CMakeLists.txt": LIBRARY, "core.c": ANSWER, "arm.cmake": toolchain}).configure()
    arguments, env = ("--target", "manylinux_2_28_aarch64"), {"CMAKE_TOOLCHAIN_FILE": project / "arm.cmake"}
    wheel = project.build(*arguments, env=env)
    assert "-py3-none-" in wheel.name and "AArch64" in readelf(wheel, "libcore.so", tmp_path, "-h")
    project.append("find_package(Python REQUIRED COMPONENTS Development.Module)", "CMakeLists.txt")
    assert "set target-python" in project.refuse(*arguments, env=env)


def test_zig_is_refused_for_cmake_that_uses_torch(project):
    need_module("ziglang")
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\nfind_package(Torch)"
    errors = project.write({"CMakeLists.txt": lists}).configure().refuse("--target", "manylinux_2_28_x86_64")
    assert "private libc++" in " ".join(errors.split())


@pytest.mark.parametrize(("use", "reason"), [("torch", "private libc++"), ("openmp", "no OpenMP runtime")])
def test_zig_is_refused_for_extensions_that_it_cannot_serve(project, use, reason):
    need_module("ziglang", *["torch"] * (use == "torch"))
    project.write({"m.c": MODULE}).configure(
        f'{EXTENSION}uses = ["{use}"]', 'version = "1.0"\ndynamic = ["dependencies"]'
    )
    assert reason in project.refuse("--target", "manylinux_2_28_x86_64")


def test_zig_is_refused_for_universal2(project, tmp_path):
    need_module("ziglang")
    project.write({"m.c": MODULE}).configure(EXTENSION)
    python = stand_in_python(tmp_path / "python", "macos")
    assert "one architecture at a time" in project.refuse(
        "--target", "macos_universal2", "--target-python", python
    )
