"""Common ways to write CMake, none of which may make a build stale, or repeat its work."""

import pytest
from support import need
from support.libraries import CMAKE, INCLUDES_N, V, backdated, v_of, with_cmake
from support.projects import Project, unpack
from support.wheels import member

DEFINE = "add_compile_definitions(N=${N})"
RECORD = "/wheelset-build.json"
WRITES_N = {"c/a.c": INCLUDES_N, "n.cmake": 'file(CONFIGURE OUTPUT ${OUT} CONTENT "#define N 1")'}
RUN_SCRIPT = "COMMAND ${CMAKE_COMMAND} -DOUT=${CMAKE_SOURCE_DIR}/c/n.h -P ${CMAKE_SOURCE_DIR}/n.cmake"


def test_with_several_build_types_in_one_folder(project):
    env = {"CMAKE_GENERATOR": "Ninja Multi-Config"}
    with_cmake(project, {"c/a.c": INCLUDES_N, "c/n.h": "#define N 1"}).build(env=env)
    project.append("# edited", "CMakeLists.txt").build(env=env)
    assert "Building" not in project.log
    assert v_of(backdated(project, {"c/n.h": "#define N 2"}).build(env=env)) == "2"


def test_what_a_program_generates_is_read_in_the_same_run(project):
    code = """
        if(NOT EXISTS ${CMAKE_SOURCE_DIR}/gen/b.c)
          execute_process(COMMAND sh generate.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
        endif()
        include(gen/n.cmake)
        file(GLOB GENERATED gen/*.c)
    """
    files = {"c/a.c": V, "generate.sh": "mkdir gen; touch gen/b.c; echo 'set(N 1)' > gen/n.cmake"}
    with_cmake(project, files, f"{code}\n{DEFINE}").build()
    assert "again" not in project.log


def test_a_header_that_is_written_only_if_it_differs_keeps_its_date(project):
    code = """
        set(HEADER ${CMAKE_BINARY_DIR}/n.h)
        if(NOT EXISTS ${HEADER})
          file(WRITE ${HEADER} "#define N 1")
        endif()
        include_directories(${CMAKE_BINARY_DIR})
    """
    with_cmake(project, {"c/a.c": INCLUDES_N}, code).build()
    project.append("# edited", "CMakeLists.txt").build()
    assert "Building" not in project.log


def test_a_read_whose_result_is_cached_still_counts_after_a_new_version(project):
    code = 'if(NOT N)\nfile(READ n.txt TEXT)\nset(N ${TEXT} CACHE STRING "")\nendif()'
    with_cmake(project, {"c/a.c": V, "n.txt": "1"}, f"{code}\n{DEFINE}").build()
    project.edit("pyproject.toml", '"1.0"', '"1.1"').build()
    assert v_of(project.write({"n.txt": "2"}).build()) == "2"


def test_a_new_tag_reaches_git_describe(project):
    code = "execute_process(COMMAND git describe --tags --match [0-9]* WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}"
    code += " OUTPUT_VARIABLE TAG OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)\nset(N 1${TAG})"
    with_cmake(project, {"c/a.c": V}, f"{code}\n{DEFINE}").commit()
    project.build()
    project.git("tag", "7")
    assert v_of(project.build()) == "17"
    project.build()
    assert "configuring" not in project.log


def test_the_users_files_that_were_appended_to_or_not_copied_stay(project):
    code = 'file(APPEND notes.txt "configured")\n'
    code += "file(COPY from/ DESTINATION ${CMAKE_SOURCE_DIR}/to PATTERN *.txt EXCLUDE)"
    files = {"c/a.c": f"#define N 1\n{V}", "notes.txt": "mine", "from/a.txt": "other", "to/a.txt": "mine"}
    with_cmake(project, files, code).build()
    project.edit("CMakeLists.txt", code, "").build()
    assert (project / "notes.txt").exists()
    assert (project / "to/a.txt").exists()


def test_a_check_for_a_header_by_its_path_stays_out_of_the_record(project):
    code = "include(CheckIncludeFile)\ncheck_include_file(${CMAKE_SOURCE_DIR}/c/n.h HAVE_N)"
    wheel = with_cmake(project, {"c/a.c": INCLUDES_N, "c/n.h": "#define N 1"}, code).build()
    assert bytes(project.root) not in member(wheel, RECORD)


@pytest.mark.parametrize(
    ("generator", "byproducts"), [("Ninja", ""), ("Unix Makefiles", "BYPRODUCTS ${CMAKE_SOURCE_DIR}/c/n.h")]
)
def test_a_header_from_a_target_that_always_runs_is_no_source(project, generator, byproducts):
    need("make")
    env = {"CMAKE_GENERATOR": generator}
    target = f"add_custom_target(header {RUN_SCRIPT} {byproducts})\nadd_dependencies(x header)"
    with_cmake(project, WRITES_N, after=target).build(env=env)
    assert "again" not in project.log
    wheel = project.edit("n.cmake", "N 1", "N 2").build("-o", "published", env=env)
    assert "warning" not in project.log
    (project / "c/n.h").unlink()
    assert v_of(project.build(f"--precompiled={wheel}")) == "2"


def test_a_cache_hit_from_another_checkout_does_not_hide_this_ones_sources(tmp_path):
    need("ccache")
    env = {"CCACHE_DIR": tmp_path / "cache", "WHEELSET_LAUNCHER": "ccache"}
    for name in ("first checkout", "second checkout"):
        project = Project(tmp_path / name)
        with_cmake(project, {"c/a.c": f"#define N 1\n{V}"}, "set(CMAKE_UNITY_BUILD ON)").build(env=env)
    assert v_of(project.edit("c/a.c", "N 1", "N 2").build(env=env)) == "2"


def test_fortran_modules_outlive_a_run_of_cmake(project):
    need("gfortran")
    files = {
        "CMakeLists.txt": CMAKE.replace("demo C", "demo Fortran") + "add_library(x STATIC m.f90)",
        "m.f90": "module m\ninteger :: n\nend module\n",
    }
    project.write(files).configure("cmake.install = false").build()
    project.append("# edited", "CMakeLists.txt").build()
    assert "Building" not in project.log


def test_a_check_of_globs_that_finds_nothing_asks_ninja_nothing(project, tmp_path):
    calls = tmp_path / "calls"
    # Python runs this at its start, and the hook then sees every program that wheelset starts.
    hook = f"lambda event, details: event == 'subprocess.Popen' and print(*details[1], file=open({str(calls)!r}, 'a'))"
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.addaudithook({hook})")
    env = {"PYTHONPATH": tmp_path}
    with_cmake(project, {"c/a.c": f"#define N 1\n{V}"}, "file(GLOB ALL CONFIGURE_DEPENDS c/*.c)").build(
        env=env
    )
    assert "-t deps" in calls.read_text()
    calls.write_text("")
    project.build(env=env)
    assert "-t deps" not in calls.read_text()


def test_a_package_that_is_copied_for_tests_is_no_input_of_the_binaries(project, tmp_path):
    files = {"c/a.c": f"#define N 1\n{V}", "demo/__init__.py": "", "demo/forced.dat": ""}
    with_cmake(
        project, files, "file(COPY demo DESTINATION .)", tool='sdist.include = ["demo/*.dat"]'
    ).commit()
    project.write({".gitignore": "*.dat"}).commit()
    wheel = project.build("-o", "published")
    unpack(project.build("--sdist"), tmp_path / "unpacked").build(f"--precompiled={wheel}")
    project.write({"demo/__init__.py": "EDITED = 1", "demo/new.py": ""})
    assert member(project.build(f"--precompiled={wheel}"), "demo/__init__.py") == b"EDITED = 1"
