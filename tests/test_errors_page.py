"""Each message on the page of common errors is what wheelset prints for that mistake."""

import ast
import re

import pytest
from support import ROOT, need
from support.compiling import module_source, shared_library
from support.environments import Site

PAGE = (ROOT / "docs/errors.md").read_text("utf-8")
MESSAGES = dict(re.findall(r"(?ms)^### ([^\n]+)\n\n```text\n(.*?)\n```", PAGE))
EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._core"\nsources = ["core.c"]\n'
DYNAMIC_VERSION = 'dynamic = ["version"]'


def with_extension(project, source, keys=""):
    need("gcc")
    return project.write({"core.c": source}).configure(EXTENSION + keys)


def with_cmake(project, commands):
    need("cmake")
    text = f"cmake_minimum_required(VERSION 3.20)\nproject(demo NONE)\n{commands}\n"
    return project.write({"CMakeLists.txt": text}).configure()


def calling_area():
    return module_source("_core", "area()", before="int area(void);")


def pypi_check(project, wheel):
    return project.run("check", "--pypi", wheel, status=1).stdout


def unknown_key(project):
    return project.configure('pakages = ["demo"]').refuse()


def field_is_not_dynamic(project):
    return project.configure('requirements = ["requirements.txt"]').refuse()


def no_version(project):
    return project.configure(project=DYNAMIC_VERSION).refuse()


def no_version_tag(project):
    project.configure("version.git = true", project=DYNAMIC_VERSION).commit()
    return project.refuse()


def no_package(project):
    return project.write({"src/other/__init__.py": ""}).configure().refuse()


def unknown_setting(project):
    return project.configure().refuse("-C", "WITH_MPI=on", status=2)


def no_cmake_lists(project):
    return project.configure("cmake.defines.FAST = true").refuse()


def cmake_lacks_a_package(project):
    return with_cmake(project, "find_package(Area REQUIRED)").refuse()


def no_compiler(project):
    return with_extension(project, module_source("_core")).refuse(env={"CC": "gcc-99"})


def no_torch(project):
    project.write({"core.c": module_source("_core")})
    project.configure(EXTENSION + 'uses = ["torch"]', project='version = "1.0"\ndynamic = ["dependencies"]')
    site = Site(project.root.parent / "venv").share("wheelset")
    return project.call_hook("build_wheel", project / "dist", python=site.python, status=1)


def no_gpu_architectures(project):
    need("nvcc")
    return project.write({"core.cu": ""}).configure(EXTENSION.replace("core.c", "core.cu")).refuse()


def linker_lacks_a_library(project):
    printed = with_extension(project, module_source("_core"), 'libraries = ["nope"]').refuse()
    assert "-lnope" in printed
    assert "_" * 20 not in printed
    return printed


def module_has_another_name(project):
    return with_extension(project, module_source("_native")).refuse()


def cmake_installs_nothing(project):
    return with_cmake(project, "").refuse()


def cmake_installs_outside(project):
    need("gcc")
    shared_library(project / "libcore.so", "int core;")
    return with_cmake(project, "install(FILES libcore.so DESTINATION /opt/demo)").refuse()


def library_is_not_found(project):
    with_extension(project, calling_area(), 'libraries = ["fast"]\nlibrary-dirs = ["vendor"]')
    library = shared_library(project / "vendor/libfast.so.1", "int area(void) { return 1; }")
    library.rename(library.with_name("libfast.so"))
    return project.refuse()


def undefined_symbol(project):
    return with_extension(project, calling_area()).refuse()


def install_build_on_pypi(project):
    return pypi_check(project, with_extension(project, module_source("_core")).install_build())


def local_version_on_pypi(project):
    return pypi_check(project, project.configure().build("--local", "cu130"))


MISTAKES = {
    "Unknown key": unknown_key,
    "A field is not dynamic": field_is_not_dynamic,
    "No version": no_version,
    "No version tag": no_version_tag,
    "No package": no_package,
    "Unknown setting": unknown_setting,
    "No CMakeLists.txt": no_cmake_lists,
    "CMake does not find a package": cmake_lacks_a_package,
    "No compiler": no_compiler,
    "torch is not installed": no_torch,
    "No GPU architectures": no_gpu_architectures,
    "The linker does not find a library": linker_lacks_a_library,
    "The module has another name": module_has_another_name,
    "CMake installed nothing": cmake_installs_nothing,
    "CMake installs outside the wheel": cmake_installs_outside,
    "A library cannot be found": library_is_not_found,
    "Undefined symbol": undefined_symbol,
    "PyPI refuses the tag": install_build_on_pypi,
    "PyPI refuses the local version": local_version_on_pypi,
}
# These take a build against torch, which is too slow here, so their text is looked up in the source.
SOURCES = {
    "An isolated build fetched its own torch": "produce/extensions/uses.py",
    "Another torch is installed": "runtime/loader.py",
}


def string_patterns(function):
    """A regular expression for each string in a function. A field matches one word, or the string that it names."""
    named = {
        ast.unparse(node.targets[0]): node.value
        for node in ast.walk(function)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.JoinedStr)
    }

    def pattern(node):
        if isinstance(node, ast.Constant):
            return re.escape(str(node.value))
        if isinstance(node, ast.JoinedStr):
            return "".join(map(pattern, node.values))
        if string := named.get(ast.unparse(node.value)):
            return pattern(string)
        return r"\S+"

    return [pattern(node) for node in ast.walk(function) if isinstance(node, ast.Constant | ast.JoinedStr)]


def test_every_message_on_the_page_is_tested():
    assert sorted(re.findall(r"(?m)^### (.*)", PAGE)) == sorted([*MISTAKES, *SOURCES])


@pytest.mark.parametrize("heading", MISTAKES)
def test_the_mistake_prints_the_message(project, heading):
    printed = MISTAKES[heading](project)
    pattern = ".*".join(map(re.escape, MESSAGES[heading].split("...")))
    assert re.search(f"(?m)^{pattern}$", printed), printed


@pytest.mark.parametrize("heading", SOURCES)
def test_the_source_has_the_message(heading):
    module = ast.parse((ROOT / "src/wheelset" / SOURCES[heading]).read_text("utf-8"))
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    patterns = [pattern for function in functions for pattern in string_patterns(function)]
    for line in MESSAGES[heading].splitlines():
        _, _, text = line.partition(": ")
        assert any(re.fullmatch(pattern, text) for pattern in patterns), line


def test_a_failure_of_cmake_names_the_missing_c_compiler(project):
    need("g++")
    printed = with_cmake(project, "enable_language(C)").refuse(env={"CC": "gcc-99"})
    assert "hint: the compiler gcc-99 is not installed; install gcc" in printed


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("find_package(Area CONFIG REQUIRED)", "Area"),
        (
            "include(FindPackageHandleStandardArgs)\nset(A_FIND_REQUIRED 1)\nfind_package_handle_standard_args(A DEFAULT_MSG A_DIR)",
            "A",
        ),
        ("find_library(AREA NAMES area area2 REQUIRED)", "area"),
        ("find_path(AREA area.h REQUIRED)", "area.h"),
    ],
)
def test_each_kind_of_search_that_fails_names_what_is_missing(project, command, name):
    assert f"hint: install {name}, and" in with_cmake(project, command).refuse()
