"""Compiling for macOS, with Clang and lld."""

import pytest
from support import need
from support.extensions import commands
from support.platforms import MODULE, llvm, llvm_folder, stand_in_python
from support.wheels import member

EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["m.c"]\n'
SOURCE = """
#ifdef __x86_64__
#include "intel.h"
#else
#include "arm.h"
#endif
const char word[] = WORD;
int answer(void) { return 42; }
"""


@pytest.fixture
def python(tmp_path):
    return ("--target-python", stand_in_python(tmp_path / "python", "macos"))


def test_a_header_that_only_one_half_of_universal2_reads_is_followed(project, python, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "lipo").symlink_to(llvm("llvm-lipo"))
    env = {
        "CC": f"{llvm_folder('clang') / 'clang'} -target x86_64-apple-darwin -B{tools}",
        "LDFLAGS": "-fuse-ld=lld -nostdlib",
    }
    headers = dict.fromkeys(["intel.h", "arm.h"], '#define WORD "first"')
    project.write({"m.c": MODULE + SOURCE, **headers}).configure(EXTENSION)
    project.build("--target", "macos_universal2", *python, env=env)
    for header in headers:
        project.write({header: f'#define WORD "new {header}"'})
        wheel = project.build("--target", "macos_universal2", *python, env=env)
        assert f"new {header}".encode() in member(wheel, ".so")


@pytest.mark.parametrize(("compiler", "has_xclang"), [("clang", True), ("gcc", False)])
def test_only_clang_is_asked_for_openmp_through_its_driver(project, python, compiler, has_xclang):
    """Neither can finish here, but the command lines are written first."""
    need(compiler)
    project.write({"m.c": "#error"}).configure(EXTENSION + 'uses = ["openmp"]')
    project.refuse("--target", "macos_arm64", *python, env={"CC": compiler})
    words = commands(project)["m.c"]
    assert "-fopenmp" in words and ("-Xclang" in words) == has_xclang
