"""The CMake producer."""

import json
import os
import subprocess
import sys

import pytest
from support import need_python
from support.commands import run, source_env
from support.compiling import CompilerLog
from support.environments import Site
from support.projects import Project
from support.wheels import member, payload, run_path

VALUE = "import plain; print(plain.value())"


def test_a_new_header_that_hides_another_under_cmake(copy_of, site):
    plain = copy_of("plain").write({"native/second/offset.h": "#define OFFSET 1"})
    plain.edit("native/core.c", '#include "core.h"', '#include "core.h"\n#include "offset.h"')
    plain.append("target_include_directories(core PRIVATE native/second)", "CMakeLists.txt").build()
    assert site.install(plain.write({"native/offset.h": "#define OFFSET 2"}).build()).execute(VALUE) == "44"


@pytest.mark.parametrize(
    "line",
    ["unset(USE_X CACHE)", "include(CMakeDependentOption)\ncmake_dependent_option(USE_X x ON MISSING OFF)"],
)
def test_other_ways_in_which_cmake_turns_an_option_off(copy_of, line):
    plain = copy_of("plain").append(line, "CMakeLists.txt").append("[tool.wheelset]\noptions.USE_X = false")
    assert "CMake settled on false" in plain.refuse("-CUSE_X=1")


HEAD = "cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\n"


def reporting(project, *variables, body="", tool="", table='version = "1.0"'):
    """A project that needs no compiler, and installs the values that it saw."""
    writes = "".join(f'file(WRITE "${{CMAKE_BINARY_DIR}}/seen/{name}" "${{{name}}}")\n' for name in variables)
    return project.write(
        {
            "CMakeLists.txt": f'{HEAD}{body}\n{writes}install(DIRECTORY "${{CMAKE_BINARY_DIR}}/seen" DESTINATION demo)\n'
        }
    ).configure(tool, table)


def seen(wheel, *variables):
    return [member(wheel, f"demo/seen/{name}").decode() for name in variables]


def value(site, wheel):
    return site.install(wheel).execute("import plain; print(plain.value())")


def test_a_plain_project_works_once_installed(copy_of, site, tmp_path):
    plain = copy_of("plain", "a b é (1)")
    wheel = plain.build()
    plain.run("clean")
    assert not (plain / "build").exists()
    libraries = sorted(name.removeprefix("plain/lib/") for name in payload(wheel) if "libcore" in name)
    assert libraries == ["libcore.so", "libcore.so.1", "libcore.so.1.2.3"]
    assert run_path(wheel, ".cpython-" + payload(wheel)[1].partition(".cpython-")[2], tmp_path) == (
        "RPATH",
        "$ORIGIN/lib",
    )
    assert run_path(wheel, "libcore.so.1", tmp_path) is None
    assert not any(
        word in member(wheel, name)
        for name in payload(wheel)
        for word in (os.fsencode(tmp_path), b"wheelset-reserved")
    )
    assert value(site, wheel) == "42"
    assert run(site.packages / "plain/bin/tool").stdout == "42\n"

    user = Project(tmp_path / "user").write({
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(u C)\nfind_package(Core REQUIRED)\nadd_executable(u u.c)\ntarget_link_libraries(u core)\n",
        "u.c": '#include "core.h"\nint main(void) { return answer(); }\n',
    })  # fmt: skip
    run("cmake", "-S", user.root, "-B", user / "b", f"-DCMAKE_PREFIX_PATH={site.packages}/plain")
    run("cmake", "--build", user / "b")
    run(user / "b/u", status=42)


def test_a_kept_build_dir_gives_what_a_clean_one_would(copy_of, site, tmp_path):
    plain, log = copy_of("plain"), CompilerLog(tmp_path)
    clean = plain.build(env=log.env).read_bytes()
    assert log.take() == ["core.c", "module.c", "tool.c"]
    assert (
        plain.build(env=log.env).read_bytes() == clean and log.take() == [] and "configuring" not in plain.log
    )

    assert value(site, plain.build(env=log.env | {"CMAKE_ARGS": "-DOFFSET=1"})) == "43"
    assert plain.build(env=log.env).read_bytes() == clean
    assert log.take() == ["core.c", "core.c"] and "configuring, because" in plain.log

    os.utime(plain.edit("native/core.h", "42", "17") / "native/core.h", (1, 1))
    assert value(site, plain.build(env=log.env)) == "17" and len(log.take()) == 3
    plain.build(env=log.env)
    assert log.take() == []

    plain.edit("CMakeLists.txt", "add_executable(tool", "add_executable(renamed").edit(
        "CMakeLists.txt", "(tool", "(renamed"
    ).edit("CMakeLists.txt", "TARGETS tool", "TARGETS renamed")
    assert [name for name in payload(plain.build(env=log.env)) if "/bin/" in name] == ["plain/bin/renamed"]
    before = plain.build(env=log.env).read_bytes()
    moved = Project(plain.root.rename(tmp_path / "moved"))
    assert moved.build(env=log.env).read_bytes() == before and "has moved" in moved.log


def test_changes_that_a_cache_would_hide(project):
    body = 'set(A "one" CACHE STRING "")\nset(B "$ENV{MY_B}")\n'
    reporting(project, "A", "B", "C", body=body, tool='cmake.forward-env = ["C*"]')
    assert seen(project.build("-C", "C=x"), "A", "B", "C") == ["one", "", "x"]
    assert seen(project.build(), "C") == [""] and "C is no longer set" in project.log
    assert seen(project.build(env={"MY_B": "b"}), "B") == ["b"] and "MY_B changed" in project.log
    assert seen(project.edit("CMakeLists.txt", "one", "two").build(), "A") == ["two"]


def test_a_new_file_reaches_a_glob(copy_of, site):
    plain = copy_of("plain").edit(
        "CMakeLists.txt",
        "add_library(core SHARED native/core.c)",
        "file(GLOB sources native/core*.c)\nadd_library(core SHARED ${sources})",
    )
    plain.build()
    assert b"added_later" in member(
        plain.write({"native/core2.c": "int added_later;\n"}).build(), "libcore.so.1"
    )


def test_what_cmake_is_told(project, tmp_path):
    text = 'a "b" $c ${D} @E@ \\ # ]] é \''
    other = Project(tmp_path / "site").write(
        {
            "other/cmake/x": "",
            "other-1.dist-info/entry_points.txt": "[cmake.prefix]\na = other\n[cmake.module]\nb = other.cmake\n[cmake.root]\nOther = other\n",
        }
    )
    variables = [
        "SKBUILD",
        "SKBUILD_PROJECT_NAME",
        "SKBUILD_PROJECT_VERSION",
        "SKBUILD_PROJECT_VERSION_FULL",
        "Python_EXECUTABLE",
        "TEXT",
        "LIST",
        "SWITCH",
        "CMAKE_BUILD_TYPE",
        "CMAKE_MODULE_PATH",
        "Other_ROOT",
    ]
    tool = 'options.TEXT = { default = "" }\ncmake.defines = { LIST = ["a", "b"], SWITCH = true, TEXT = "the project" }'
    reporting(project, *variables, "CMAKE_PREFIX_PATH", tool=tool, table='version = "1.2rc1"')
    wheel = project.build("--build-type=debug", env={"TEXT": text, "PYTHONPATH": other.root})
    assert seen(wheel, *variables) == [
        "2",
        "demo",
        "1.2",
        "1.2rc1",
        sys.executable,
        text,
        "a;b",
        "ON",
        "Debug",
        f"{other.root}/other/cmake",
        f"{other.root}/other",
    ]
    assert f"{other.root}/other" in seen(wheel, "CMAKE_PREFIX_PATH")[0].split(";")


def test_presets_components_and_schemes(project):
    presets = {
        "version": 3,
        "configurePresets": [
            {
                "name": "p",
                "binaryDir": "elsewhere",
                "cacheVariables": {"A": "preset", "CMAKE_BUILD_TYPE": "MinSizeRel"},
            }
        ],
    }
    body = 'install(FILES x DESTINATION "${SKBUILD_DATA_DIR}/share" COMPONENT data)\ninstall(FILES x DESTINATION . COMPONENT other)\n'
    reporting(
        project,
        "A",
        "CMAKE_BUILD_TYPE",
        body=body,
        tool='cmake = { preset = "p", components = ["data", "Unspecified"] }',
    ).write({"x": "", "CMakePresets.json": json.dumps(presets)})
    wheel = project.build()
    assert seen(wheel, "A", "CMAKE_BUILD_TYPE") == ["preset", "MinSizeRel"]
    assert "demo-1.0.data/data/share/x" in payload(wheel) and "x" not in payload(wheel)
    assert 'did you mean "data"?' in project.edit("pyproject.toml", '"data"', '"date"').refuse()


def test_make_as_the_generator(copy_of, site):
    plain = copy_of("plain").append('[tool.wheelset.cmake]\ngenerator = "Unix Makefiles"')
    assert value(site, plain.build()) == "42"
    os.utime(plain.edit("native/core.h", "42", "17") / "native/core.h", (1, 1))
    assert value(site, plain.build()) == "17"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "CMake installed nothing"),
        ("install(FILES CMakeLists.txt DESTINATION ../../up)", "outside the wheel"),
        ('message(FATAL_ERROR "own words")', "own words"),
    ],
)
def test_builds_that_cannot_make_a_wheel(project, body, words):
    assert words in project.write({"CMakeLists.txt": HEAD + body}).configure().refuse("--quiet")


class TestDecidedByCMake:
    @pytest.fixture
    def deciding(self, project):
        body = 'option(USE_MPI "" ON)\nif(NOT EXISTS "${CMAKE_SOURCE_DIR}/mpi")\n  set(USE_MPI OFF)\nendif()\nfind_package(Absent QUIET)\n'
        tool = 'options.USE_MPI = { default = "auto" }\n[[tool.wheelset.when]]\nif.USE_MPI = true\ndependencies = ["mpi4py"]\npackages = ["demo_mpi"]'
        return reporting(
            project, "USE_MPI", body=body, tool=tool, table='version = "1.0"\ndynamic = ["dependencies"]'
        ).write({"demo_mpi/__init__.py": ""})

    def test_the_metadata_hook_and_the_wheel_agree_after_one_configure(self, deciding, tmp_path):
        folder = tmp_path / deciding.write({"mpi": ""}).call_hook(
            "prepare_metadata_for_build_wheel", tmp_path
        )
        assert "USE_MPI  on" in deciding.log and "from CMake" in deciding.log
        wheel = tmp_path / deciding.call_hook("build_wheel", tmp_path, None, folder)
        assert "configuring" not in deciding.log and "demo_mpi/__init__.py" in payload(wheel)
        assert member(wheel, "/METADATA") == (folder / "METADATA").read_bytes() and b"mpi4py" in member(
            wheel, "/METADATA"
        )

    def test_an_option_that_cmake_turns_off_is_an_error_only_if_it_was_asked_for(self, deciding):
        assert "demo_mpi/__init__.py" not in payload(deciding.build())
        assert "the variable USE_MPI asks for USE_MPI=true, but CMake settled on false" in deciding.refuse(
            env={"USE_MPI": "1"}
        )


def test_edits_of_the_cache_last_for_install_builds_and_stop_a_release(project):
    reporting(project, "A", "B", body='set(A "clean" CACHE STRING "")\n', tool='cmake.defines.B = "1"')
    assert project.build_all("--configure-only") == []
    (cache,) = project.root.glob("build/wheelset/*/cmake/CMakeCache.txt")
    project.edit(cache, "A:STRING=clean", "A:STRING=edited")
    assert seen(project.install_build(), "A") == ["edited"]
    assert seen(project.install_build({"B": "2"}), "A", "B") == ["edited", "2"]
    assert "A=edited" in project.refuse()
    assert seen(project.build("--fresh"), "A") == ["clean"]


def test_eight_builds_at_once_each_get_their_own_values(project, tmp_path):
    reporting(project, "N", tool="options.N = { default = 0 }")
    env = {**os.environ, **source_env()}
    command = [sys.executable, "-m", "wheelset", "build", "-q", project.root]
    builds = [
        subprocess.Popen([*command, f"-CN={n}", "-o", tmp_path / str(n)], env=env, stdout=subprocess.DEVNULL)
        for n in range(8)
    ]
    assert [build.wait() for build in builds] == [0] * 8
    assert [seen(next((tmp_path / str(n)).glob("*.whl")), "N")[0] for n in range(8)] == list("01234567")


def test_an_abi3_wheel_runs_on_a_newer_python(copy_of, tmp_path):
    newer = need_python("3.13")
    plain = copy_of("plain").append('[tool.wheelset]\npython-tag = "cp310-abi3"')
    assert "is built for cp3" in plain.refuse()
    plain.edit("CMakeLists.txt", "3.21", "3.26").edit(
        "CMakeLists.txt", "Development.Module", "${SKBUILD_SABI_COMPONENT}"
    ).edit("CMakeLists.txt", "WITH_SOABI", "WITH_SOABI USE_SABI ${SKBUILD_SABI_VERSION}")
    wheel = plain.build()
    assert "-cp310-abi3-" in wheel.name and value(Site(tmp_path / "newer", newer), wheel) == "42"


def test_a_disk_that_filled_up_unnoticed_by_cmake(copy_of):
    plain = copy_of("plain")
    clean = plain.build().read_bytes()
    for reply in plain.root.glob("build/wheelset/*/cmake/.cmake/api/v1/reply/index-*"):
        reply.unlink()
    assert "check that the disk is not full" in plain.refuse()
    assert plain.build("--fresh").read_bytes() == clean


@pytest.mark.parametrize("spelling", ["-D{}={}", "-D {}={}", "-D{}:STRING={}", "-D {}:STRING={}"])
class TestSpellingsOfADefine:
    def test_a_setting_overrides_an_option_in_cmake_args(self, project, spelling):
        reporting(project, "USE_FAST", "OTHER", tool="options.USE_FAST = { default = false }")
        words = [spelling.format("USE_FAST", "OFF"), spelling.format("OTHER", "kept")]
        wheel = project.build("-C", "USE_FAST=on", env={"CMAKE_ARGS": " ".join(words)})
        assert seen(wheel, "USE_FAST", "OTHER") == ["ON", "kept"]

    @pytest.mark.parametrize("place", ["CMAKE_ARGS", "cmake.args"])
    def test_a_toolchain_file_replaces_the_cross_defaults(self, project, spelling, place):
        words = spelling.format("CMAKE_TOOLCHAIN_FILE", "own.cmake")
        project.write({"own.cmake": ""})
        env = {}
        if place == "CMAKE_ARGS":
            reporting(project, "CMAKE_C_COMPILER")
            env["CMAKE_ARGS"] = words
        else:
            reporting(project, "CMAKE_C_COMPILER", tool=f"cmake.args = {json.dumps(words.split())}")
        wheel = project.build("--target", "linux_riscv64", env=env)
        assert seen(wheel, "CMAKE_C_COMPILER") == [""]
