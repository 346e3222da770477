"""What install(DIRECTORY) copies out of the source tree."""

import json

import pytest
from support.wheels import member, payload

HEAD = "cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\n"


def with_cmake(project, text, files):
    return project.configure("packages = []").write({"CMakeLists.txt": HEAD + text, **files})


def test_ignored_files_stay_out_unless_the_build_made_them_or_they_are_code(project):
    rules = """
        configure_file(in.txt ${CMAKE_SOURCE_DIR}/demo/configured.gen COPYONLY)
        execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/generate.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
        if(NOT EXISTS ${CMAKE_SOURCE_DIR}/in.ok)
          message(FATAL_ERROR "not yet")
        endif()
        install(DIRECTORY demo DESTINATION .)
        file(GLOB found conf/*)
        install(FILES ${found} conf/named.key DESTINATION demo)
    """
    sources = {
        ".gitignore": "*.gen\n.env\n*.key\n*.log\n*_pb2.py\nnotes/\n",
        "generate.sh": "test -f demo/once.gen || echo 1 > demo/once.gen",
        "in.txt": "",
    }
    with_cmake(project, rules, sources)
    (project / "demo/link").symlink_to(".env")
    project.commit()
    strays = [
        "demo/.env",
        "demo/a.log",
        "demo/notes/a.txt",
        "demo/a_pb2.py",
        "conf/found.key",
        "conf/named.key",
    ]
    project.write(dict.fromkeys(strays, "text")).refuse()
    project.write({"in.ok": ""})
    for flags in ([], ["--fresh"]):
        names = [name.removeprefix("demo/") for name in payload(project.build(*flags))]
        assert names == ["__init__.py", "a_pb2.py", "configured.gen", "named.key", "once.gen"]
        assert "demo/.env" in project.log and "demo/a_pb2.py" in project.log


def test_an_ignored_folder_that_is_installed_by_name_is_packed(project):
    files = {".gitignore": "out/\n.env\n", "out/a.txt": "", "out/.env": ""}
    with_cmake(project, "install(DIRECTORY out/ DESTINATION demo)", files).commit()
    assert payload(project.build()) == ["demo/a.txt"]


@pytest.mark.parametrize("filters", ["", 'FILES_MATCHING PATTERN "*.py" PATTERN "*.cmake" PATTERN "*.whl"'])
def test_the_output_folder_and_the_build_dir_are_not_installed(project, filters):
    with_cmake(project, f"install(DIRECTORY demo DESTINATION . {filters})", {})
    for _ in range(2):
        wheel = project.build("-o", "demo/out", "--build-dir", "demo/tmp")
        assert payload(wheel) == ["demo/__init__.py"]


def test_each_namesake_is_traced_to_its_own_original(project):
    rules = "install(DIRECTORY one/ DESTINATION demo)\ninstall(DIRECTORY two/a DESTINATION demo/b)"
    with_cmake(project, rules, {"one/a/m.py": "", "two/a/m.py": ""})
    record = json.loads(member(project.build(), "wheelset-build.json"))
    assert record["copies"] == {"demo/a/m.py": "one/a/m.py", "demo/b/a/m.py": "two/a/m.py"}
