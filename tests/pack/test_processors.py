"""A release that needs more of the processor than its tag says."""

import pytest
from support.compiling import module_source, shared_library
from support.extensions import extension
from support.foreign import findings

from wheelset.pack.native_flags import native_flag

CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(demo C)
add_library(fast SHARED fast.c)
target_compile_options(fast PRIVATE -march=native)
add_library(plain SHARED plain.c)
target_compile_definitions(plain PRIVATE "FLAGS=\\"-O2 -march=native\\"")
add_library(unbuilt SHARED EXCLUDE_FROM_ALL unbuilt.c)
target_compile_options(unbuilt PRIVATE -march=native)
install(TARGETS fast plain DESTINATION demo)
"""


def test_a_raised_level_is_named_by_the_build_and_by_check(project):
    project.configure()
    shared_library(project / "demo/libfast.so", "int f(void) { return 1; }", "-Wl,-z,x86-64-v3")
    shared_library(project / "demo/libplain.so", "int g(void) { return 1; }")
    wheel = project.build()
    assert "demo/libfast.so needs x86-64-v3" in project.log
    assert "libplain" not in project.log
    assert findings(wheel) == ["warning cpu-level"]


def test_only_a_release_is_warned_of_an_extensions_flag(project):
    extension(project, {"m.c": module_source("_m")})
    env = {"CFLAGS": "-march=native"}
    project.build(env=env)
    assert "compiled with -march=native" in project.log
    assert "\n  m.c" in project.log
    project.install_build(env=env)
    assert "native" not in project.log


def test_cmake_is_judged_by_the_sources_that_it_compiled(project):
    sources = {f"{name}.c": f"int {name}(void) {{ return 1; }}" for name in ("fast", "plain", "unbuilt")}
    project.write({"CMakeLists.txt": CMAKE, **sources}).configure("[tool.wheelset.cmake]").build()
    warning = project.log.partition("compiled with -march=native")[2]
    assert "fast.c" in warning
    assert "plain.c" not in warning
    assert "unbuilt.c" not in warning


def test_a_command_is_judged_by_its_variables(project):
    project.write({"f.c": "int f(void) { return 1; }"}).configure("""
        [[tool.wheelset.commands]]
        run = ["sh", "-c", "gcc $CFLAGS -shared -fPIC f.c -o demo/libf.so"]
        env.CFLAGS = "-O2 -march=native"
    """)
    project.build()
    assert "compiled with -march=native" in project.log
    assert "through CFLAGS" in project.log


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("gcc -march=x86-64 -march=native", "-march=native"),
        ("gcc -mcpu=native+nosve", "-mcpu=native+nosve"),
        ("icx -xHost", "-xHost"),
        ("icx-cl /QxHost", "/QxHost"),
        ("nvcc -Xcompiler=-march=native", "-march=native"),
        ("nvcc -Xcompiler -O3,-march=native,-fPIC", "-march=native"),
        ("nvcc --compiler-options '-march=native'", "-march=native"),
        ("nvc -tp=host", "-tp=host"),
        ("-C target-cpu=native", "-C target-cpu=native"),
        ("gcc -march=native -march=x86-64-v2", None),
        ("gcc -march=armv8-a -mcpu=native", None),
        ("gcc -mtune=native", None),
        ("gcc -c aten/native/Copy.cpp -I/opt/xhost/include", None),
    ],
)
def test_the_flag_that_counts_is_found(line, flag):
    assert native_flag(line) == flag
