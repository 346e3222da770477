"""One job for several Pythons, with a module whose name states none."""

import sys

import pytest
from support import need_python
from support.compiling import shared_library

MODULE = "void *PyLong_FromLong(long); void *PyInit__m(void) { return PyLong_FromLong(1); }"


@pytest.fixture
def two_pythons():
    other = "3.12" if sys.version_info[:2] == (3, 13) else "3.13"
    return ["--python", sys.executable, "--python", need_python(other)]


def test_one_prebuilt_module_is_not_tagged_for_two_pythons(project, two_pythons):
    project.configure()
    shared_library(project / "demo/_m.so", MODULE)
    refusal = project.refuse(*two_pythons)
    assert "the same demo/_m.so would be in the wheels for both" in refusal
    assert "python-tag" in refusal

    project.configure('python-tag = "cp310-abi3"')
    assert "-cp310-abi3-" in project.build(*two_pythons).name


def test_a_module_that_is_compiled_for_each_python_is_accepted(project, two_pythons):
    script = f"""
        import subprocess, sys
        code = {MODULE!r} + f"int minor = {{sys.version_info[1]}};"
        command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", "demo/_m.so"]
        subprocess.run(command, input=code, text=True, check=True)
    """
    project.write({"make.py": script}).configure('commands = [{ run = ["{python}", "make.py"] }]')
    assert len(project.build_all(*two_pythons)) == 2
    assert "the same" not in project.log
