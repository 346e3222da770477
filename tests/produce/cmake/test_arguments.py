"""Generators, build types and defines from CMAKE_ARGS and from scikit-build-core's variables."""

import json

import pytest
from support.commands import source_env
from support.wheels import member, payload

HEAD = "cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\n"


def showing(project, text, body="", tool=""):
    """A project that installs `text`, expanded, in a folder named for the build type."""
    lines = f"""
        file(WRITE ${{CMAKE_BINARY_DIR}}/seen "{text}")
        install(FILES ${{CMAKE_BINARY_DIR}}/seen DESTINATION demo/$<CONFIG>)
    """
    return project.write({"CMakeLists.txt": HEAD + body + lines}).configure(tool)


def recorded_type(wheel):
    return json.loads(member(wheel, "wheelset-build.json"))["build-type"]


def test_the_generator_in_cmake_args_wins_and_may_change(project):
    showing(project, "${CMAKE_GENERATOR}", tool='cmake.generator = "Ninja"')
    assert member(project.build(env={"CMAKE_ARGS": '-G "Unix Makefiles"'}), "seen") == b"Unix Makefiles"
    assert member(project.build(), "seen") == b"Ninja"
    wheel = project.build("--build-type=MinSizeRel", env={"CMAKE_ARGS": '"-GNinja Multi-Config"'})
    assert member(wheel, "demo/MinSizeRel/seen") == b"Ninja Multi-Config"


@pytest.mark.parametrize(
    ("flags", "env", "expected"),
    [
        ([], {"CMAKE_ARGS": "-DCMAKE_BUILD_TYPE=Debug"}, "Debug"),
        (["--build-type=MinSizeRel"], {"CMAKE_ARGS": "-DCMAKE_BUILD_TYPE=Debug"}, "MinSizeRel"),
        ([], {"CMAKE_ARGS": "-DCMAKE_BUILD_TYPE=Coverage"}, "Coverage"),
        ([], {"SKBUILD_CMAKE_BUILD_TYPE": "Debug", "CMAKE_BUILD_TYPE": "MinSizeRel"}, "Debug"),
    ],
)
def test_the_record_names_the_build_type_that_was_built(project, flags, env, expected):
    wheel = showing(project, "").build(*flags, env=env)
    assert f"demo/{expected}/seen" in payload(wheel)
    assert recorded_type(wheel) == expected


def test_a_project_that_sets_its_own_build_type_still_has_a_precompiled_wheel(project, tmp_path):
    wheel = showing(project, "", "set(CMAKE_BUILD_TYPE Debug)").build("-o", tmp_path)
    assert recorded_type(wheel) == "Debug"
    assert "demo/Debug/seen" in payload(project.build("--precompiled", wheel))


def test_several_build_types_share_a_wheel(copy_of):
    plain = copy_of("plain").append("install(TARGETS core DESTINATION plain/$<CONFIG>)", "CMakeLists.txt")
    plain.edit(
        "CMakeLists.txt",
        "add_executable(tool",
        "set_target_properties(core PROPERTIES DEBUG_POSTFIX d)\nadd_executable(tool",
    )
    plain.append('[tool.wheelset]\ncmake.extra-build-types = ["Debug"]')
    assert {"plain/Debug/libcored.so", "plain/Release/libcore.so"} <= set(payload(plain.build()))
    plain.build()
    assert "Building" not in plain.log


def test_scikit_build_cores_variables_and_config_settings_are_obeyed_or_named(project):
    tool = 'options.USE_X = false\ncmake = { args = ["-DOLD=1"], defines = { A = "own", B = "own" } }'
    showing(project, "${A} ${B} ${C} ${OLD} ${NEW} ${USE_X}", tool=tool)
    env = {
        "SKBUILD_CMAKE_DEFINE": "A=x;y;USE_X=ON",
        "SKBUILD_CMAKE_ARGS": "-DNEW=a b;-GNinja",
        "SKBUILD_WHEEL_PY_API": "cp39",
    }
    wheel = project.build("-Ccmake.define.C=c", "-Ccmake.define.A=weaker", env=env)
    assert member(wheel, "seen") == b"x;y own c  a b ON"
    assert "SKBUILD_WHEEL_PY_API is set" in project.log
    assert member(project.build(), "seen") == b"own own  1  OFF"
    assert "is not of the form NAME=VALUE" in project.refuse(env={"SKBUILD_CMAKE_DEFINE": "A"}, status=2)


def test_a_project_include_in_cmake_args_is_included(project):
    showing(project, "${A}").write({"own.cmake": "set(A included)"})
    wheel = project.build(env={"CMAKE_ARGS": f"-DCMAKE_PROJECT_INCLUDE={project / 'own.cmake'}"})
    assert member(wheel, "seen") == b"included"


def test_only_a_project_that_reads_the_state_is_configured_again_for_an_editable_install(project):
    showing(project, "").install_build()
    project.install_build(hook="build_editable")
    assert "configuring" not in project.log
    project.append('message("state=${SKBUILD_STATE}")', "CMakeLists.txt").install_build(hook="build_editable")
    assert "state=editable" in project.log
    project.install_build()
    assert "state=wheel" in project.log


def test_entry_points_of_one_name_all_count(project):
    for name in "ab":
        entry_points = f"[cmake.module]\nany = {name}"
        project.write({f"site/{name}/x": "", f"site/{name}-1.dist-info/entry_points.txt": entry_points})
    wheel = showing(project, "${CMAKE_MODULE_PATH}").build(env={"PYTHONPATH": project / "site"})
    assert sorted(member(wheel, "seen").decode().split(";")) == [
        str(project / "site/a"),
        str(project / "site/b"),
    ]


def test_an_editable_install_rebuilds_with_the_variables_that_it_was_made_with(project, site):
    showing(project, "${A} ${SKBUILD_STATE}")
    site.share("wheelset")
    project.run("develop", "--python", site.python, "--rebuild", "-Ccmake.define.A=kept")
    project.edit("CMakeLists.txt", "${A}", "now ${A}")
    code = "import importlib.resources as r; print((r.files('demo') / 'Release/seen').read_text())"
    assert site.execute(code, env=source_env({"SKBUILD_CMAKE_DEFINE": "A=other"})) == "now kept editable"
