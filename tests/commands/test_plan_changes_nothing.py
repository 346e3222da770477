"""`wheelset plan` leaves every file and date of a project and its build dir as it was."""

import pytest
from support import need
from support.projects import Project

DECIDING = """
    cmake_minimum_required(VERSION 3.21)
    project(demo LANGUAGES NONE)
    option(USE_MPI "" ON)
    include(detect.cmake)
    install(FILES detect.cmake DESTINATION demo)
"""
AUTO_OPTION = """
    options.USE_MPI = { default = "auto" }
    [[tool.wheelset.when]]
    if.USE_MPI = true
    dependencies = ["mpi4py"]
"""


def state_of(folder):
    state = {}
    for path in [folder, *folder.rglob("*")]:
        status = path.lstat()
        state[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return state


def harmless_plan(project, **more):
    """The project's parent is watched, since it also holds whatever the test keeps beside the project."""
    before = state_of(project.root.parent)
    report = project.plan(**more)
    assert state_of(project.root.parent) == before
    return report


def reasons(report):
    return [step["why"] for step in report["builds"][0]["steps"]]


def moved(project):
    return Project(project.root.rename(project.root.with_name("moved")))


def test_with_an_option_that_cmake_decides(project):
    project.write({"CMakeLists.txt": DECIDING, "detect.cmake": "# MPI is here."})
    project.configure(AUTO_OPTION, 'version = "1.0"\ndynamic = ["dependencies"]')

    fresh = harmless_plan(project)
    assert fresh["wheels"][0]["requires"] == ["mpi4py"]
    assert fresh["builds"][0]["undecided"] == []
    assert reasons(fresh)[0] == "this build dir is not configured"

    project.build()
    built = harmless_plan(project)
    assert built["wheels"] == fresh["wheels"]
    assert reasons(built)[:2] == ["up to date", "no source has changed"]

    stale = harmless_plan(project.write({"detect.cmake": "set(USE_MPI OFF)"}))
    assert stale["wheels"][0]["requires"] == []
    assert stale["builds"][0]["options"]["USE_MPI"]["value"] is False

    elsewhere = harmless_plan(moved(project))
    assert elsewhere["wheels"] == stale["wheels"]
    assert reasons(elsewhere)[0] == "this build dir is not configured"


@pytest.mark.parametrize("launcher", ["none", "ccache"])
def test_with_a_compiled_library(project, tmp_path, launcher):
    if launcher != "none":
        need(launcher)
    env = {"WHEELSET_LAUNCHER": launcher, "CCACHE_DIR": tmp_path / "ccache"}
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo LANGUAGES C)
        add_library(core SHARED core.c)
        install(TARGETS core DESTINATION demo)
    """
    project.write({"CMakeLists.txt": lists, "core.c": "int core(void) { return 1; }"}).configure()
    assert reasons(harmless_plan(project, env=env))[0] == "this build dir is not configured"
    project.build(env=env)
    assert reasons(harmless_plan(project, env=env)) == ["up to date", "no source has changed"]
    project.edit("core.c", "1", "22")
    assert reasons(harmless_plan(project, env=env)) == ["up to date", "core.c changed"]
    assert reasons(harmless_plan(project, env={**env, "CFLAGS": "-g"}))[0] == "CFLAGS changed"
    assert reasons(harmless_plan(moved(project), env=env))[0] == "this build dir is not configured"


def test_a_command_is_not_run_to_learn_what_cmake_would_decide(project):
    command = 'commands = [{ run = ["touch", "detect.cmake"] }]\n'
    project.write({"CMakeLists.txt": DECIDING})
    project.configure(command + AUTO_OPTION, 'version = "1.0"\ndynamic = ["dependencies"]')
    assert harmless_plan(project)["builds"][0]["undecided"] == ["USE_MPI"]
