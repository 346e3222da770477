"""What CMake reads and writes while it configures."""

import pytest
from support import need
from support.compiling import CompilerLog
from support.libraries import CMAKE, INCLUDES_N, V, backdated, first_on_path, script, v_of, with_cmake
from support.wheels import payload

DEFINE = "add_compile_definitions(N=${N})"
IF_FOUND = f"set(N 1)\nif(FOUND)\nset(N 2)\nendif()\n{DEFINE}"


@pytest.mark.parametrize(
    ("code", "path"),
    [
        (
            "function(f)\nadd_subdirectory(sub)\nfile(READ n.txt N)\nset(N ${N} PARENT_SCOPE)\nendfunction()\nf()",
            "n.txt",
        ),
        ("add_subdirectory(reads elsewhere)", "reads/n.txt"),
        (
            "execute_process(COMMAND cat n.txt WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE N)",
            "n.txt",
        ),
    ],
    ids=["after a subdirectory", "in a subdirectory", "by a program"],
)
def test_a_file_that_is_read(project, code, path):
    files = {
        "c/a.c": V,
        "sub/CMakeLists.txt": "set(A 1)",
        "reads/CMakeLists.txt": "file(STRINGS n.txt N)\nset(N ${N} PARENT_SCOPE)",
        path: "1",
    }
    wheel = with_cmake(project, files, f"{code}\n{DEFINE}").build("-o", "published")
    assert "trace mode" not in project.log
    assert "Policy" not in project.log
    backdated(project, {path: "2"})
    assert f"{path} changed" in project.refuse(f"--precompiled={wheel}")
    assert v_of(project.build()) == "2"


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("include(local.cmake OPTIONAL RESULT_VARIABLE FOUND)", "local.cmake"),
        ("file(GLOB_RECURSE FOUND kernels/*.spec)", "kernels/deep/a.spec"),
        ("find_path(FOUND lib.hpp PATHS ${CMAKE_SOURCE_DIR}/vendor PATH_SUFFIXES v2)", "vendor/v2/lib.hpp"),
        (
            "find_package(Dep QUIET PATHS ${CMAKE_SOURCE_DIR}/vendor)\nset(FOUND ${Dep_FOUND})",
            "vendor/lib/cmake/Dep/DepConfig.cmake",
        ),
    ],
    ids=["include", "glob", "find_path", "find_package"],
)
def test_a_file_that_was_looked_for_and_absent(project, code, path):
    with_cmake(project, {"c/a.c": V, ".gitignore": "local.cmake\npublished"}, f"{code}\n{IF_FOUND}").commit()
    without = project.build("-o", "published/without")
    backdated(project, {path: ""})
    assert f"{path} is new" in project.refuse(f"--precompiled={without}")
    present = project.build("-o", "published/with")
    assert v_of(present) == "2"
    (project / path).unlink()
    assert f"{path} is missing" in project.refuse(f"--precompiled={present}")


def test_a_program_that_appears_on_path(project, tmp_path):
    with_cmake(project, {"c/a.c": V}, f"find_program(FOUND generator-of-n)\n{IF_FOUND}").build()
    script(tmp_path / "bin/generator-of-n", "")
    assert v_of(project.build(env=first_on_path(tmp_path / "bin"))) == "2"


def test_a_commit_that_git_is_asked_for(project):
    code = "execute_process(COMMAND git rev-list --count HEAD WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE N"
    with_cmake(
        project, {"c/a.c": V, ".gitignore": "dist"}, f"{code} OUTPUT_STRIP_TRAILING_WHITESPACE)\n{DEFINE}"
    )
    for count in "12":
        project.commit()
        assert v_of(project.build()) == count


def test_a_variable_whose_name_is_computed(project):
    with_cmake(
        project, {"c/a.c": V}, f"foreach(name LEVEL)\nset(N 1$ENV{{${{name}}}})\nendforeach()\n{DEFINE}"
    ).build()
    assert v_of(project.build(env={"LEVEL": "5"})) == "15"


def test_what_builds_leave_behind_does_not_change_a_glob(project):
    with_cmake(project, {"c/a.c": V}, "file(GLOB ALL *)\nadd_compile_definitions(N=1)")
    wheel = project.build()
    project.build("-o", "elsewhere")
    assert v_of(project.build(f"--precompiled={wheel}", "-o", "taken")) == "1"
    project.build()
    project.build()
    assert "configuring" not in project.log


class TestWrittenFiles:
    @pytest.mark.parametrize(
        "code",
        [
            'if(NOT EXISTS ${CMAKE_BINARY_DIR}/n.h)\nfile(WRITE ${CMAKE_BINARY_DIR}/n.h "#define N ${N}")\nendif()',
            'file(APPEND ${CMAKE_BINARY_DIR}/n.h "enum { N = ${N} };")',
        ],
        ids=["if absent", "appended"],
    )
    def test_one_that_depends_on_the_last_run_starts_afresh(self, project, code):
        with_cmake(project, {"c/a.c": INCLUDES_N}, f"{code}\ninclude_directories(${{CMAKE_BINARY_DIR}})")
        for number in "12":
            assert v_of(project.build(env={"CMAKE_ARGS": f"-DN={number}"})) == number

    def test_copies_follow_their_sources(self, project):
        code = "file(COPY first/ DESTINATION copied)\ninclude_directories(${CMAKE_BINARY_DIR}/copied second)"
        with_cmake(project, {"c/a.c": INCLUDES_N, "second/n.h": "#define N 3", "first/other.h": ""}, code)
        for number in "12":
            assert v_of(backdated(project, {"first/n.h": f"#define N {number}"}).build()) == number
        (project / "first/n.h").unlink()
        assert v_of(project.build()) == "3"

    def test_a_guarded_download_is_kept(self, project):
        code = """
            if(NOT EXISTS ${CMAKE_BINARY_DIR}/dep/done)
              message(STATUS downloading)
              file(WRITE ${CMAKE_BINARY_DIR}/dep/n.h "#define N 1")
              file(TOUCH ${CMAKE_BINARY_DIR}/dep/done)
            endif()
            include_directories(${CMAKE_BINARY_DIR}/dep)
        """
        with_cmake(project, {"c/a.c": INCLUDES_N}, code).build()
        assert v_of(project.append("# edited", "CMakeLists.txt").build()) == "1"
        assert "downloading" not in project.log

    @pytest.mark.parametrize("owner", ["the build", "an editor", "git"])
    def test_one_in_the_source_tree_is_removed_only_while_it_is_the_builds(self, project, owner):
        line = "configure_file(n.h.in ${CMAKE_SOURCE_DIR}/c/n.h)"
        files = {"c/a.c": INCLUDES_N, "n.h.in": "#define N 1", "inc/n.h": "#define N 2"}
        with_cmake(project, files, f"{line}\ninclude_directories(inc)").build()
        if owner == "an editor":
            project.write({"c/n.h": "#define N 1 /* mine */"})
        if owner == "git":
            project.commit()
        wheel = project.edit("CMakeLists.txt", line, "").build()
        assert v_of(wheel) == {"the build": "2", "an editor": "1", "git": "1"}[owner]

    def test_a_dropped_commands_output_stays_once_it_is_edited(self, project):
        rule = "add_custom_command(OUTPUT ${CMAKE_SOURCE_DIR}/demo/NAME COMMAND touch ${CMAKE_SOURCE_DIR}/demo/NAME)"
        rules = "\n".join(rule.replace("NAME", name) for name in ("stale.py", "adopted.py"))
        rules += "\nadd_custom_target(t ALL DEPENDS demo/stale.py demo/adopted.py)"
        with_cmake(project, {"c/a.c": f"#define N 1\n{V}"}, rules).build()
        project.write({"demo/adopted.py": "MINE = 1"}).edit("CMakeLists.txt", rules, "")
        assert payload(project.build()) == ["demo/__init__.py", "demo/adopted.py", "demo/libx.so"]


def test_variants_that_copy_their_library_to_one_place(project):
    copy = "add_custom_command(TARGET x POST_BUILD COMMAND cp $<TARGET_FILE:x> ${CMAKE_SOURCE_DIR}/out)"
    project.write({"c/a.c": V, "out/.keep": "", ".gitignore": "*.so"})
    project.write({"CMakeLists.txt": f"{CMAKE}{DEFINE}\nadd_library(x SHARED c/a.c)\n{copy}"})
    project.configure("""
        cmake.install = false
        files = [{ from = "out/*.so", to = "demo" }]
        options.N = { default = 1 }
        variants.a = { default = true, local = "a" }
        variants.b = { local = "b", options = { N = 2 } }
    """)
    assert [v_of(project.build("--variant", name)) for name in "aba"] == ["1", "2", "1"]


def test_a_header_that_changed_while_only_another_target_was_built(project):
    other = "add_library(y SHARED c/a.c)\ninstall(TARGETS y DESTINATION demo/lib COMPONENT y)"
    part = 'parts.liby = { files = ["demo/lib/**"], cmake = { targets = ["y"], components = ["y"] } }'
    with_cmake(project, {"c/a.c": INCLUDES_N, "c/n.h": "#define N 1"}, after=other)
    project.configure(part, 'version = "1.0"\ndynamic = ["dependencies"]').build_all()
    backdated(project, {"c/n.h": "#define N 2"}).build("--part=liby")
    assert v_of(project.build_all()[-1]) == "2"


def test_a_file_that_is_saved_while_cmake_runs(project):
    save = 'execute_process(COMMAND sh -c "sleep 0.02; printf 2 > ${CMAKE_SOURCE_DIR}/n.txt")'
    with_cmake(project, {"c/a.c": V, "n.txt": "1"}, f"file(READ n.txt N)\n{save}\n{DEFINE}")
    assert v_of(project.build()) == "2"
    project.build()
    assert "configuring" not in project.log


def test_with_makefiles(project, tmp_path):
    need("make")
    log = CompilerLog(tmp_path)
    env = log.env | {"CMAKE_GENERATOR": "Unix Makefiles"}
    flags = "target_include_directories(x PRIVATE ../first ../second)\n"
    flags += "target_link_options(x PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/x.map)"
    files = {"c/a.c": INCLUDES_N, "../second/n.h": "#define N 1", "x.map": "{ global: v; };"}
    with_cmake(project, files, after=flags).build(env=env)
    log.take()
    project.build(env=env)
    assert log.take() == []
    assert v_of(backdated(project, {"../second/n.h": "#define N 2"}).build(env=env)) == "2"
    assert v_of(backdated(project, {"../first/n.h": "#define N 3"}).build(env=env)) == "3"
    assert v_of(project.write({"x.map": "{ local: *; };"}).build(env=env)) == "hidden"
