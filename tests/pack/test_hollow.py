"""A wheel that lacks its compiled modules or its package does not pass in silence."""

import pytest
from support.compiling import module_source
from support.libraries import CMAKE
from support.wheels import payload

MODULES = """
find_package(Python REQUIRED COMPONENTS Development.Module)
python_add_library(_a MODULE WITH_SOABI a.c)
python_add_library(_b MODULE WITH_SOABI b.c)
add_library(plain SHARED plain.c)
install(TARGETS plain DESTINATION demo)
"""


@pytest.fixture
def modules(project):
    files = {"a.c": module_source("_a"), "b.c": module_source("_b"), "plain.c": "int plain;"}
    return project.write(files | {"CMakeLists.txt": CMAKE + MODULES}).configure()


def test_a_release_with_none_of_its_modules_stops_and_an_install_warns(modules):
    message = modules.refuse()
    assert "holds none of them" in message
    assert "_a.cpython" in message
    modules.install_build()
    assert "warning: the build compiled Python modules" in modules.log

    modules.append('cmake.targets = ["plain"]').build()
    assert "warning" not in modules.log


def test_one_module_left_out_gets_a_warning(modules):
    modules.append("install(TARGETS _a DESTINATION demo)", "CMakeLists.txt").build()
    assert "were compiled, and are not in the wheel:\n  _b.cpython" in modules.log
    assert "holds none of them" in modules.append('exclude = ["_a*"]').refuse()


def test_a_module_that_a_command_compiles_and_no_rule_takes(project):
    project.write({"m.c": "void PyInit__m(void) {}"})
    project.configure('commands = [{ run = ["gcc", "-shared", "-fPIC", "m.c", "-o", "_m.so"] }]')
    assert "holds none of them:\n  _m.so" in project.refuse()


@pytest.mark.parametrize("folder", ["bin", "lib", "include", "share", "src"])
def test_a_folder_that_every_distribution_would_share(project, folder):
    project.write({"a.txt": ""}).configure(f'files = [{{ from = "a.txt", to = "{folder}" }}]').build()
    assert f"puts {folder}/ at the top of site-packages" in project.log


def test_a_package_that_plainly_exists(project):
    files = {
        "demo/__init__.py": "",
        "helpers/__init__.py": "",
        "tests/__init__.py": "",
        "src/other/__init__.py": "",
    }
    assert payload(project.write(files).configure().build()) == ["demo/__init__.py"]
    assert [
        word for word in ("helpers", "tests", "src/other") if f"package {word} is not" in project.log
    ] == [
        "helpers",
        "src/other",
    ]
    project.configure('packages = ["demo"]').build()
    assert "helpers" not in project.log
    assert "src/other" in project.log
    project.append('exclude = ["/other/"]').build()
    assert "warning" not in project.log


def test_a_setup_py_with_extensions_is_not_passed_over(project):
    project.write(
        {"setup.py": "from setuptools import *\nsetup(ext_modules=[Extension('demo._c', ['c.c'])])"}
    )
    assert "`wheelset init` translates it" in project.configure("").refuse()
    assert project.configure("pure = true").build().name.endswith("-none-any.whl")
    project.write({"setup.py": "from setuptools import setup\nsetup()  # no ext_modules"})
    assert project.configure("").build().name.endswith("-none-any.whl")
