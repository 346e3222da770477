"""Builds with the machine's own compiler that need no judge but Python, and so run on every system."""

import os
import sys
import zipfile

import pytest
from support.commands import run, wheelset
from support.compiling import module_source


def evaluate(wheel, code, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    assert ": ok" in wheelset("check", wheel).stdout
    return run(sys.executable, "-c", code, cwd=folder, env={"PYTHONPATH": os.fspath(folder)}).stdout.strip()


@pytest.mark.parametrize(("build_type", "asserts"), [("Release", "0"), ("Debug", "1")])
def test_an_extension_in_each_build_type(project, tmp_path, build_type, asserts):
    flag = "#ifdef NDEBUG\n#define ASSERTS 0\n#else\n#define ASSERTS 1\n#endif"
    project.write({"a folder/m.c": module_source("_m", "ASSERTS", flag)})
    project.configure('[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["a folder/m.c"]')
    wheel = project.build("--build-type", build_type)
    assert evaluate(wheel, "from demo import _m; print(_m.value())", tmp_path / "site") == asserts


def test_a_module_finds_its_library_in_another_folder(copy_of, tmp_path):
    wheel = copy_of("plain").build(
        "--build-type", "Debug", env={"CMAKE_ARGS": "-DCMAKE_WINDOWS_EXPORT_ALL_SYMBOLS=ON"}
    )
    assert evaluate(wheel, "import plain; print(plain.value())", tmp_path / "site") == "42"
