"""Real Pythons and CMakes, from the oldest to the newest: build, install and import."""

import json
import os
import shutil

import pytest
import tomlkit
from support import ROOT, need
from support.commands import run, wheelset
from support.compiling import module_source
from support.environments import Site
from support.extensions import VALUE, extension, value_of
from support.platforms import MINGW, dlls_of
from support.pythons import cmake_folder, export_hook_source, python, python_prefix
from support.wheels import make_wheel, member, payload

pytestmark = pytest.mark.slow

PYTHONS = ["3.10", "3.13", "3.14t", "3.15"]
NEWEST = "4.5.2"
CMAKES = ["3.21.4", "3.31.6", NEWEST]
TARGET = "import demo._m as m; print(hex(m.target()))"


@pytest.fixture(scope="module")
def site_for(tmp_path_factory):
    sites = {}

    def get(version):
        if version not in sites:
            sites[version] = Site(tmp_path_factory.mktemp("site") / version, python(version))
        return sites[version]

    return get


def with_cmake(project, components, options="", tool="", source=None, more=""):
    lists = f"""
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        find_package(Python REQUIRED COMPONENTS {components})
        Python_add_library(_m MODULE WITH_SOABI {options} m.c)
        install(TARGETS _m DESTINATION demo)
        {more}
    """
    return project.write({"CMakeLists.txt": lists, "m.c": source or module_source("_m")}).configure(tool)


def build(project, version, cmake, *arguments, refused=False):
    """Only this CMake will do, since the project asks for it."""
    project.append(f'cmake.version = "=={cmake}"')
    env = {"PATH": f"{cmake_folder(cmake)}:{os.environ['PATH']}"}
    if refused:
        return project.refuse("--python", python(version), *arguments, env=env)
    wheel = project.build("--python", python(version), *arguments, env=env)
    (cache,) = project.root.glob("build/**/cmake/CMakeCache.txt")
    assert "CMAKE_CACHE_PATCH_VERSION:INTERNAL=" + cmake.rpartition(".")[2] in cache.read_text()
    assert "CMake Warning (dev)" not in project.log
    return wheel


def tags_of(wheel):
    return "-".join(wheel.name.split("-")[2:4])


def own_tags(version):
    number = version.replace(".", "")
    return f"cp{number.removesuffix('t')}-cp{number}"


@pytest.mark.parametrize("cmake", CMAKES)
@pytest.mark.parametrize("version", PYTHONS)
def test_each_cmake_builds_for_each_python(project, site_for, version, cmake):
    wheel = build(with_cmake(project, "Interpreter Development.Module"), version, cmake, "--verify")
    assert tags_of(wheel) == own_tags(version)
    assert value_of(site_for(version), wheel) == "42"
    wheelset("check", wheel)


@pytest.mark.parametrize("cmake", ["3.31.6", "4.1.0", "4.4.2", NEWEST])
@pytest.mark.parametrize("components", ["Interpreter Development.Module", "Development.Module"])
def test_a_free_threaded_python_is_found(project, site_for, components, cmake):
    wheel = build(with_cmake(project, components), "3.14t", cmake)
    assert tags_of(wheel) == "cp314-cp314t"
    assert value_of(site_for("3.14t"), wheel) == "42"


@pytest.mark.parametrize(
    ("version", "cmake"),
    [
        ("3.10", NEWEST),
        ("3.13", "3.31.6"),
        *(("3.15", cmake) for cmake in ("3.31.6", "4.4.2", "4.5.1", NEWEST)),
    ],
)
def test_an_abi3_wheel_imports_in_older_and_newer_pythons(project, site_for, version, cmake):
    with_cmake(project, "Interpreter Development.SABIModule", "USE_SABI 3.10", 'python-tag = "cp310-abi3"')
    wheel = build(project, version, cmake)
    assert tags_of(wheel) == "cp310-abi3"
    assert payload(wheel) == ["demo/__init__.py", "demo/_m.abi3.so"]
    for other in ("3.10", "3.13", "3.15"):
        assert value_of(site_for(other), wheel) == "42"


def test_a_suffix_that_the_oldest_python_would_not_import_is_refused(project):
    options = "USE_SABI 3.10 PLATFORM"
    with_cmake(project, "Interpreter Development.SABIModule", options, 'python-tag = "cp310-abi3"')
    assert "imports only since 3.15" in build(project, "3.15", NEWEST, refused=True)


@pytest.mark.parametrize("version", PYTHONS)
def test_an_extension_gets_abi3_where_the_python_has_it(project, site_for, version):
    extension(project, {"m.c": module_source("_m")}, tool='python-tag = "cp310-abi3"')
    wheel = project.build("--python", python(version))
    is_free_threaded = version.endswith("t")
    assert tags_of(wheel) == (own_tags(version) if is_free_threaded else "cp310-abi3")
    for other in [version] if is_free_threaded else ["3.10", "3.15"]:
        assert value_of(site_for(other), wheel) == "42"


@pytest.mark.parametrize("cmake", [None, "3.31.6", NEWEST])
def test_abi3t(project, site_for, cmake):
    tool = 'python-tag = "cp315-abi3.abi3t"'
    source = export_hook_source("_m")
    if cmake:
        helpers = """
            add_library(helper OBJECT helper.c)
            target_link_libraries(helper PRIVATE Python::SABIModule)
            add_library(core OBJECT core.c)
        """
        project.write(
            {
                "helper.c": "#ifndef Py_TARGET_ABI3T\n#error\n#endif\n",
                "core.c": "#ifdef Py_TARGET_ABI3T\n#error\n#endif\n",
            }
        )
        options = "USE_SABI ${SKBUILD_SABI_VERSION}"
        with_cmake(project, "Interpreter ${SKBUILD_SABI_COMPONENT}", options, tool, source, helpers)
        wheel = build(project, "3.15", cmake, "--verify")
    else:
        wheel = extension(project, {"m.c": source}, tool=tool).build("--python", python("3.15"), "--verify")
    assert tags_of(wheel) == "cp315-abi3.abi3t"
    assert payload(wheel) == ["demo/__init__.py", "demo/_m.abi3t.so"]
    assert site_for("3.15").install(wheel).execute(TARGET) == "0x30f0000"
    wheelset("check", wheel)


def test_a_module_for_abi3_cannot_pass_for_abi3t(project, tmp_path):
    extension(project, {"m.c": module_source("_m")}, tool='python-tag = "cp315-abi3"')
    module = member(project.build("--python", python("3.15")), ".so")
    tag = "cp315-abi3.abi3t-manylinux_2_17_x86_64"
    renamed = make_wheel(tmp_path, {"demo/_m.abi3t.so": module}, tag=tag)
    assert "PyModuleDef" in wheelset("check", renamed, status=1).stdout


def test_the_export_hook_is_too_new_for_an_older_tag(project, tmp_path):
    wheel = extension(project, {"m.c": export_hook_source("_m")}).build(
        "--python", python("3.15"), "--verify"
    )
    assert tags_of(wheel) == "cp315-cp315"
    tag = "cp310-abi3-manylinux_2_17_x86_64"
    older = make_wheel(tmp_path, {"demo/_m.abi3.so": member(wheel, ".so")}, tag=tag)
    assert "no entry point but PyModExport" in wheelset("check", older, status=1).stdout


def test_check_and_doctor_agree_with_the_interpreters_about_every_suffix(project, site_for, tmp_path):
    extension(project, {"m.c": module_source("_m")}, tool='python-tag = "cp310-abi3"')
    module = member(project.build(), ".so")
    ask = "import importlib.machinery as m; print(*m.EXTENSION_SUFFIXES)"
    imported = {version: site_for(version).execute(ask).split() for version in ("3.13", "3.15")}
    for suffix in sorted({*imported["3.13"], *imported["3.15"]}):
        for version, suffixes in imported.items():
            files = {"demo/__init__.py": "", f"demo/_m{suffix}": module}
            wheel = make_wheel(tmp_path, files, tag=f"{own_tags(version)}-manylinux_2_17_x86_64")
            status = int(suffix not in suffixes)
            wheelset("check", wheel, status=status)
            site = site_for(version).install(wheel)
            site.execute(VALUE, status=status)
            wheelset("doctor", "demo", "--python", site.python, status=status)


@pytest.mark.parametrize(
    ("version", "cmake", "components", "dll"),
    [
        ("3.13", "3.31.6", "Interpreter Development.SABIModule", "python3.dll"),
        ("3.13", "4.4.2", "Interpreter Development.SABIModule", "python3.dll"),
        ("3.13", NEWEST, "Development.SABIModule", "python3.dll"),
        ("3.13", "4.4.2", "Interpreter Development.Module", "python313.dll"),
        ("3.14t", "3.31.6", "Interpreter Development.Module", "python314t.dll"),
        ("3.14t", NEWEST, "Interpreter Development.Module", "python314t.dll"),
    ],
)
def test_windows_modules_link_to_the_right_dll(project, version, cmake, components, dll):
    need(MINGW)
    # Before Python.h, since conda's pyconfig.h has the macro and python.org's does not.
    test = "#ifndef" if version.endswith("t") else "#ifdef"
    source = f"{test} Py_GIL_DISABLED\n#error\n#endif\n" + module_source("_m")
    if "SABI" in components:
        # A second search still gets the hint at the usual library.
        more = "find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)"
        with_cmake(project, components, "USE_SABI 3.10", 'python-tag = "cp310-abi3"', source, more)
    else:
        with_cmake(project, components, source=source)
    target = ("--target", "win_amd64", "--target-python", python_prefix(version, "win-64"))
    wheel = build(project, version, cmake, *target)
    assert dll in dlls_of(member(wheel, ".pyd"))
    wheelset("check", wheel)


@pytest.mark.parametrize("cmake", ["4.1.0", "4.4.2", NEWEST])
def test_a_cross_build_needs_no_emulator_under_the_newest_policies(project, cmake):
    need(MINGW)
    with_cmake(project, "Interpreter Development.Module")
    lists = project / "CMakeLists.txt"
    lists.write_text(
        lists.read_text().replace("find_package", "cmake_policy(SET CMP0190 NEW)\nfind_package", 1)
    )
    target = ("--target", "win_amd64", "--target-python", python_prefix("3.13", "win-64"))
    assert "python313.dll" in dlls_of(member(build(project, "3.13", cmake, *target), ".pyd"))


@pytest.mark.parametrize("cmake", [None, "3.31.6", NEWEST])
def test_abi3t_on_windows_links_to_the_dll_of_both_kinds_of_python(project, tmp_path, cmake):
    """The Python is put together from 3.15's headers for Linux, and the Windows files of 3.13 and 3.14t."""
    need(MINGW)
    prefix = tmp_path / "python"
    usual = python_prefix("3.13", "win-64")
    shutil.copytree(python_prefix("3.15") / "include/python3.15", prefix / "include")
    shutil.copy(usual / "include/pyconfig.h", prefix / "include")
    shutil.copytree(usual / "libs", prefix / "libs")
    (prefix / "libs/python313.lib").rename(prefix / "libs/python315.lib")
    shutil.copy(python_prefix("3.14t", "win-64") / "libs/python3t.lib", prefix / "libs")

    tool = 'python-tag = "cp315-abi3.abi3t"'
    source = export_hook_source("_m")
    target = ("--target", "win_amd64", "--target-python", prefix)
    if cmake:
        with_cmake(project, "Interpreter Development.SABIModule", "USE_SABI 3.15", tool, source)
        wheel = build(project, "3.15", cmake, *target)
    else:
        wheel = extension(project, {"m.c": source}, tool=tool).build("--python", python("3.15"), *target)
    assert wheel.name.endswith("-cp315-abi3.abi3t-win_amd64.whl")
    assert [name for name in dlls_of(member(wheel, "/_m.pyd")) if "python" in name] == ["python3t.dll"]
    wheelset("check", wheel)


BINDINGS = {
    "pybind11": {
        "m.cpp": """
            #include <pybind11/pybind11.h>
            PYBIND11_MODULE(_m, m, pybind11::mod_gil_not_used()) { m.def("value", [] { return 42; }); }
        """,
        "find": "find_package(pybind11 REQUIRED)\npybind11_add_module(_m NO_EXTRAS m.cpp)",
    },
    "nanobind": {
        "m.cpp": """
            #include <nanobind/nanobind.h>
            NB_MODULE(_m, m) { m.def("value", [] { return 42; }); }
        """,
        "find": "find_package(nanobind REQUIRED)\nnanobind_add_module(_m STABLE_ABI FREE_THREADED m.cpp)",
    },
}


@pytest.mark.parametrize("version", PYTHONS)
@pytest.mark.parametrize("tool", ["pybind11", "nanobind", "cython"])
def test_binding_generators(project, site_for, tool, version):
    """nanobind has the stable ABI since 3.12, and Cython since before 3.10."""
    tag = {"pybind11": "", "nanobind": "cp312-abi3", "cython": "cp310-abi3"}[tool]
    keys = f'python-tag = "{tag}"' if tag else ""
    if tool == "cython":
        extension(project, {"m.pyx": "def value():\n    return 42\n"}, tool=keys)
    else:
        lists = f"""cmake_minimum_required(VERSION 3.21)
            project(demo CXX)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${{SKBUILD_SABI_COMPONENT}})
            {BINDINGS[tool]["find"]}
            install(TARGETS _m DESTINATION demo)
        """
        project.write({"CMakeLists.txt": lists, "m.cpp": BINDINGS[tool]["m.cpp"]}).configure(keys)
    project.edit("pyproject.toml", '["wheelset"]', json.dumps(["wheelset", tool]))
    wheel = project.build("--python", python(version), "--build-type", "Debug")
    is_abi3 = tag and not version.endswith("t") and (tool, version) != ("nanobind", "3.10")
    assert tags_of(wheel) == (tag if is_abi3 else own_tags(version))
    for other in ["3.13", "3.15"] if is_abi3 else [version]:
        assert value_of(site_for(other), wheel) == "42"
    wheelset("check", wheel)


def with_wheelset(tmp_path, version, *more):
    source = tmp_path / "wheelset"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    site = Site(tmp_path / "venv", python(version))
    site.pip("install", "-q", source, *more)
    return site


@pytest.mark.parametrize("version", ["3.10", "3.14t", "3.15"])
def test_wheelset_itself_runs(project, tmp_path, version):
    site = with_wheelset(tmp_path, version)
    with_cmake(project, "Interpreter Development.Module")
    env = {"PYTHONPATH": None, "PYTHONWARNINGS": "error"}
    program = site.bin / "wheelset"
    wheel = project / run(program, "build", "--verify", cwd=project.root, env=env).stdout.strip()
    assert tags_of(wheel) == own_tags(version)
    for arguments in (
        ["check", "--pypi", wheel],
        ["inspect", wheel],
        ["diff", wheel, wheel],
        ["build", "--sdist"],
    ):
        assert "Warning" not in run(program, *arguments, cwd=project.root, env=env).stderr

    site.pip("install", "-q", "--no-build-isolation", "-e", project.root)
    assert site.execute(VALUE) == "42"
    run(program, "doctor", "demo", env=env)


def test_init_leaves_out_the_flags_of_condas_python(project, tmp_path):
    """It has each of them twice, and some name its own folders."""
    site = with_wheelset(tmp_path, "3.15", "setuptools")
    setup = """
        from setuptools import Extension, setup
        module = Extension("demo._m", ["m.c"], extra_compile_args=["-O2"])
        setup(name="demo", version="1", packages=["demo"], ext_modules=[module])
    """
    project.write({"setup.py": setup, "m.c": module_source("_m"), "demo/__init__.py": ""})
    run(site.bin / "wheelset", "init", "--yes", cwd=project.root, env={"PYTHONPATH": None})
    tool = tomlkit.parse((project / "pyproject.toml").read_text())["tool"]["wheelset"]
    assert "unfinished" not in tool
    assert tool["extensions"] == [{"name": "demo._m", "sources": ["m.c"], "flags": {"c": ["-O2"]}}]
