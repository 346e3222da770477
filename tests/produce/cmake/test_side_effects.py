"""Files that a project writes to SKBUILD_PLATLIB_DIR before the install."""

import sys

import pytest
from support.wheels import member, payload

HEAD = 'cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\nset(to "${SKBUILD_PLATLIB_DIR}/demo")\n'
# As SWIG does, the command declares one output and writes others.
GENERATOR = """
    add_custom_command(OUTPUT stamp DEPENDS names.txt
      COMMAND ${Python_EXECUTABLE} ${CMAKE_SOURCE_DIR}/generate.py ${CMAKE_SOURCE_DIR}/names.txt ${to}
      COMMAND ${CMAKE_COMMAND} -E touch stamp)
    add_custom_target(generate ALL DEPENDS stamp)
"""
SCRIPT = """
    import pathlib, sys
    print("generating now")
    pathlib.Path(sys.argv[2]).mkdir(exist_ok=True)
    for name in pathlib.Path(sys.argv[1]).read_text().split():
        if name == "fail":
            sys.exit(1)
        pathlib.Path(sys.argv[2], name).write_text(name)
"""


def writing(project, body, tool=""):
    files = {"CMakeLists.txt": HEAD + body, "generate.py": SCRIPT, "names.txt": "a b"}
    return project.write(files).configure(tool)


def written(project, **more):
    return sorted({name.removeprefix("demo/") for name in payload(project.build(**more))} - {"__init__.py"})


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_step_gives_what_it_writes_now(project, generator):
    writing(project, GENERATOR, f'cmake.generator = "{generator}"')
    assert written(project) == ["a", "b"]
    assert written(project) == ["a", "b"]
    assert "generating now" not in project.log
    assert written(project.write({"names.txt": "a c"})) == ["a", "c"]
    assert written(project.append('file(WRITE ${to}/early "")', "CMakeLists.txt")) == ["a", "c", "early"]
    project.write({"names.txt": "d fail"}).refuse()
    assert written(project.write({"names.txt": "e"})) == ["e", "early"]


def test_configuring_gives_what_it_writes_now_and_an_install_does_not_linger(project):
    body = """
        file(WRITE ${to}/v${SKBUILD_PROJECT_VERSION} "early")
        install(DIRECTORY data/ DESTINATION demo)
        install(CODE "file(APPEND ${to}/v${SKBUILD_PROJECT_VERSION} +late)")
    """
    writing(project, body).write({"data/a": "", "data/b": ""})
    assert written(project) == ["a", "b", "v1.0"]
    (project / "data/b").unlink()
    assert written(project) == ["a", "v1.0"]
    assert member(project.build(), "v1.0") == b"early+late"
    assert "configuring" not in project.log
    assert written(project.edit("pyproject.toml", "1.0", "2.0")) == ["a", "v2.0"]


def test_a_copy_that_spares_unchanged_files_follows_its_folder(project):
    command = "${CMAKE_COMMAND} -E copy_directory_if_different ${CMAKE_SOURCE_DIR}/data ${to}"
    writing(project, f"add_custom_target(copy ALL COMMAND {command})").write({"data/a": "", "data/b": ""})
    assert written(project) == ["a", "b"]
    (project / "data/b").unlink()
    assert written(project) == ["a"]


def test_a_program_that_writes_while_configuring_runs_for_every_build(project):
    writing(project, f"execute_process(COMMAND {sys.executable} ${{CMAKE_SOURCE_DIR}}/copy_.py ${{to}})")
    script = f"import shutil, sys; shutil.copytree({str(project / 'data')!r}, sys.argv[1])"
    assert written(project.write({"copy_.py": script, "data/a": ""})) == ["a"]
    assert written(project.write({"data/b": ""})) == ["a", "b"]


def test_a_log_that_configuring_appends_to_is_no_reason_to_configure_again(project):
    writing(project, 'file(WRITE ${to}/a "")\nfile(APPEND ${CMAKE_SOURCE_DIR}/log "once")').build()
    project.build()
    assert (project / "log").read_text() == "once"
