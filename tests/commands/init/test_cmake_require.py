"""The `require` rules that `init` learns by configuring CMake."""

import pytest
from support import need
from support.compiling import module_source
from support.wheels import payload

from wheelset.config.project import parse_toml

LISTS = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
    file(WRITE ${CMAKE_SOURCE_DIR}/litter.txt "")
    option(WITH_FAST "" ON)
    function(module name)
      python_add_library(${name} MODULE WITH_SOABI ${CMAKE_SOURCE_DIR}/m.c)
      install(TARGETS ${name} DESTINATION demo)
    endfunction()

    module(_core)
    module(_excluded)
    if(WITH_FAST AND NOT (WIN32 OR APPLE))
      add_subdirectory(fast)
    endif()
    if(CMAKE_SIZEOF_VOID_P GREATER 1)
      module(_detected)
      set(PLACE demo/wide)
      list(APPEND NAMES _listed)
    endif()
    foreach(name ${NAMES})
      module(${name})
    endforeach()
    add_subdirectory(unused EXCLUDE_FROM_ALL)
    add_library(plain SHARED m.c)
    target_link_libraries(plain Python::Module)
    install(TARGETS plain DESTINATION ${PLACE})
    if(WIN32)
      return()
    endif()
    if(SKBUILD)
      module(_posix)
    endif()
"""
SUFFIX = ".*[sy][od]"


def tool(project):
    return parse_toml((project / "pyproject.toml").read_text())["tool"].get("wheelset", {})


@pytest.mark.skipif("sys.platform != 'linux'")
@pytest.mark.slow
def test_each_binary_is_required_where_it_is_sure_to_be_built(project):
    need("cmake", "gcc")
    project.write(
        {
            "pyproject.toml": """
                [project]
                name = "demo"
                version = "1.0"
                [tool.scikit-build]
                wheel.exclude = ["_excluded*"]
            """,
            "CMakeLists.txt": LISTS,
            "fast/CMakeLists.txt": "module(_fast)",
            "unused/CMakeLists.txt": "module(_unused)",
            "m.c": "int f(void) { return 0; }",
            "demo/__init__.py": "",
            "demo/_core.pyi": "",
        }
    )
    said = project.run("init", "--yes").stderr
    assert not (project / "litter.txt").exists()
    assert "No `require` rule names _detected, _listed," in said
    assert tool(project)["require"] == [f"demo/_core{SUFFIX}"]
    assert tool(project)["when"] == [
        {"if": {"platform": "linux"}, "require": ["**/libplain.so*"]},
        {"if": {"WITH_FAST": True, "platform": "linux"}, "require": [f"demo/_fast{SUFFIX}"]},
        {"unless": {"platform": "windows"}, "require": [f"demo/_posix{SUFFIX}"]},
    ]

    assert any("_fast" in name for name in payload(project.install_build()))
    without = project.install_build(env={"CMAKE_ARGS": "-DWITH_FAST=OFF"})
    assert not any("_fast" in name for name in payload(without))
    project.edit("CMakeLists.txt", "module(_core)", "")
    assert 'must hold "demo/_core' in project.refuse()


def test_a_bare_project_of_an_old_cmake_builds(project, site):
    need("cmake", "gcc")
    lists = """
        cmake_minimum_required(VERSION 2.8.12)
        project(demo C)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        python_add_library(old MODULE m.c)
        install(TARGETS old DESTINATION .)
    """
    project.write({"CMakeLists.txt": lists, "m.c": module_source("old")}).run("init", "--yes")
    assert tool(project) == {
        "require": [f"old{SUFFIX}"],
        "cmake": {"defines": {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}},
    }
    assert site.install(project.build()).execute("import old; print(old.value())") == "42"


@pytest.mark.parametrize(
    ("line", "arguments", "answers", "words"),
    [
        ('message(FATAL_ERROR "no ${CMAKE_SOURCE_DIR}/x")', ["--yes"], "", "could not configure here (no)"),
        (
            "execute_process(COMMAND ${CMAKE_COMMAND} -E sleep 60)",
            ["--yes", "--timeout", "1"],
            "",
            "--timeout",
        ),
        ("", [], "y\n", "CMake was not run"),
    ],
)
def test_without_an_answer_from_cmake_the_rules_are_left_to_the_user(
    project, line, arguments, answers, words
):
    need("cmake")
    project.write({"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\n{line}\n"})
    assert words in project.run("init", *arguments, input=answers).stderr
    assert "wheelset-init" not in (project / "pyproject.toml").read_text()
    assert "require" not in tool(project)
