"""Builds in a clone whose submodules were not fetched."""

import pytest
from support import need
from support.projects import Project

START = "cmake_minimum_required(VERSION 3.20)\nproject(demo NONE)\ninstall(FILES CMakeLists.txt DESTINATION demo)\n"
EXTENSION = '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = {}\n'


@pytest.fixture
def inner(project, tmp_path):
    """A project in a subfolder, with one empty submodule in it and one beside it."""
    library = Project(tmp_path / "library").write({"CMakeLists.txt": "", "a.c": "", "a.h": ""})
    library.commit()
    inner = Project(project / "python").configure()
    project.commit()
    for path in ("python/own", "beside"):
        project.git("submodule", "add", "-q", library.root, path)
    project.commit()
    project.git("submodule", "deinit", "--all", "-f")
    return inner


@pytest.mark.parametrize(
    ("tool", "files", "named"),
    [
        (EXTENSION.format(["m.c"]), {"m.c": '#include "own/a.h"'}, "own, which m.c uses"),
        (EXTENSION.format(["../beside/a.c"]), {}, "../beside, which pyproject.toml uses"),
        (
            "",
            {"CMakeLists.txt": f"{START}add_subdirectory(../beside b)"},
            "../beside, which CMakeLists.txt uses",
        ),
    ],
)
def test_one_that_is_needed_stops_the_build_before_it_compiles(inner, tool, files, named):
    inner.configure(tool).write(files)
    message = inner.refuse(env={"CFLAGS": None, "CPPFLAGS": None, "CXXFLAGS": None})
    assert named in message and "git submodule update" in message
    assert not list(inner.root.rglob("build.ninja"))
    assert named.partition(",")[0] in inner.refuse("--sdist")


def test_one_that_may_not_be_needed_stops_nothing(inner):
    need("cmake")
    inner.write(
        {"CMakeLists.txt": f"{START}if(CMAKE_CROSSCOMPILING)\nadd_subdirectory(own)\nendif()"}
    ).build()
    assert "own, which CMakeLists.txt uses" in inner.log and "beside" not in inner.log


def test_an_edit_that_comes_to_need_one_is_noticed(inner):
    need("cmake")
    inner.write({"CMakeLists.txt": START}).build()
    assert "warning" not in inner.log
    assert (
        "own, which CMakeLists.txt uses" in inner.append("add_subdirectory(own)", "CMakeLists.txt").refuse()
    )


def test_a_build_may_fetch_its_own(inner):
    need("cmake")
    fetch = "execute_process(COMMAND git submodule update --init own WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})"
    inner.write({"CMakeLists.txt": f"{START}{fetch}\nadd_subdirectory(own)"}).build()
    assert (inner / "own/a.c").exists()


def test_an_sdist_does_without_one_that_is_excluded_or_unrelated(inner):
    assert inner.configure('sdist.exclude = ["own/"]').build("--sdist").is_file()
