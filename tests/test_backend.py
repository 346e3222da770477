"""The hooks under real frontends."""

import sys

import pytest
from support import missing
from support.commands import run, source_env
from support.compiling import CompilerLog, module_source
from support.environments import Site
from support.extensions import extension
from support.wheels import member, metadata

from wheelset.target.resources import cpu_limit

CHECK = "import plain; print(plain.value())"


def test_pip_uv_and_build_with_isolation(copy_of, site, wheelhouse):
    plain = copy_of("plain")
    site.pip("install", "--no-index", "--find-links", wheelhouse, plain.root)
    assert site.execute(CHECK) == "42"
    assert "-linux_x86_64" in (site.packages / "plain-1.0.dist-info/WHEEL").read_text()
    site.uv(
        "install",
        "--reinstall",
        "--no-index",
        "--find-links",
        wheelhouse,
        plain.edit("native/core.h", "42", "43").root,
    )
    assert site.execute(CHECK) == "43"
    run(
        sys.executable,
        "-m",
        "build",
        "--installer",
        "uv",
        plain.root,
        env={"UV_NO_INDEX": "1", "UV_FIND_LINKS": wheelhouse, "UV_NO_CACHE": "1"},
    )
    run("twine", "check", "--strict", *(plain / "dist").iterdir())


def test_worker_processes_serve_an_isolated_build_under_a_locale_that_is_not_utf8(project, site, wheelhouse):
    if cpu_limit() < 2:
        missing("there is only one core")
    project.configure().write({f"demo/é{number}.txt": str(number) for number in range(3000)})
    env = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    options = ("-v", "-C", "verbose=true", "--no-index", "--find-links", wheelhouse)

    log = site.pip("wheel", *options, "-w", project / "dist", project.root, env=env).stderr

    assert "starting a worker process" in log
    assert "a worker process failed" not in log
    (wheel,) = (project / "dist").iterdir()
    assert member(wheel, "é2999.txt") == b"2999"


@pytest.mark.parametrize("frontend", ["pip", "uv"])
@pytest.mark.slow
def test_a_second_isolated_build_compiles_nothing(project, wheelhouse, tmp_path, frontend):
    log = CompilerLog(tmp_path)
    project.write({
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo CXX)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
            execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
            find_package(pybind11 CONFIG REQUIRED)
            add_library(a SHARED a.cpp)
            target_link_libraries(a PRIVATE pybind11::headers Python::Module)
            install(TARGETS a DESTINATION demo)
        """,
        "a.cpp": "#include <pybind11/conduit/wrap_include_python_h.h>\nint a;\n",
        "b.cpp": "#include <pybind11/conduit/wrap_include_python_h.h>\nint b;\n",
    }).configure('extensions = [{ name = "demo._b", sources = ["b.cpp"], uses = ["pybind11"] }]')  # fmt: skip
    tool = (
        [sys.executable, "-m", "pip", "wheel", "-w"]
        if frontend == "pip"
        else ["uv", "build", "--no-cache", "--wheel", "--python", sys.executable, "-o"]
    )
    for expected in (["a.cpp", "b.cpp"], [], ["b.cpp"]):
        if expected == ["b.cpp"]:
            project.append("int c;", "b.cpp")
        run(*tool, tmp_path / "out", "--no-index", "--find-links", wheelhouse, project.root, env=log.env)
        assert log.take() == expected


def test_wheelset_from_its_wheel_builds_an_example(copy_of, site, wheelhouse):
    site.uv("install", "--no-index", "--find-links", wheelhouse, "wheelset")
    result = run(
        site.bin / "wheelset", "build", copy_of("framework").root, "--local=none", env={"PYTHONPATH": None}
    )
    assert "libframework-" in result.stdout


def test_tools_are_requested_only_when_missing_or_too_old(copy_of, tmp_path):
    plain = copy_of("plain")
    assert plain.call_hook("get_requires_for_build_wheel") == []
    plain.edit("CMakeLists.txt", "3.21", "99.0...99.1")
    assert plain.call_hook("get_requires_for_build_wheel") == ["cmake>=99.0"]
    assert 'pip install "cmake>=99.0"' in plain.refuse()
    bare = Site(tmp_path / "bare").share("packaging", "platformdirs", "tomli")
    lacking = plain.call_hook(
        "get_requires_for_build_wheel", {"release": "true"}, python=bare.python, env={"PATH": ""}
    )
    assert [line.partition(">")[0] for line in lacking] == ["cmake", "ninja", "patchelf"]


def test_a_missing_build_requirement_stops_the_build_at_once(copy_of):
    plain = copy_of("plain").append('[tool.wheelset]\nbuild-requires = ["absent-thing>=2", "packaging<1"]')
    message = plain.refuse()
    assert (
        'pip install "absent-thing>=2"' in message
        and "needs packaging<1" in message
        and "configuring" not in message
    )


def test_metadata_sdist_plan_and_clean_compile_nothing_and_quiet_is_quiet(copy_of, tmp_path):
    plain, env = copy_of("plain"), {"CC": "false"}
    plain.call_hook("prepare_metadata_for_build_wheel", tmp_path, env=env)
    for command in (["build", "--sdist"], ["plan"], ["clean"]):
        plain.run(*command, env=env)
    assert not (plain / "build").exists()
    plain.build("--quiet")
    assert plain.log == ""


def test_the_metadata_hook_binds_the_version_across_midnight(project, tmp_path):
    project.write({"v": "1.0"}).configure('version.file = "v"', 'dynamic = ["version", "dependencies"]')
    folder = tmp_path / project.call_hook(
        "prepare_metadata_for_build_wheel", tmp_path, {"nightly": "1"}, env={"SOURCE_DATE_EPOCH": 1799193599}
    )
    name = project.call_hook(
        "build_wheel", tmp_path, {"nightly": "1"}, folder, env={"SOURCE_DATE_EPOCH": 1799193601}
    )
    assert metadata(tmp_path / name)["Version"] == "1.0.dev20270105"
    assert "differs from the one that the installer was given" in project.call_hook(
        "build_wheel", tmp_path, {"extra-requires": "a"}, folder, status=1
    )


def test_a_release_hook_gives_the_bytes_of_the_command(copy_of):
    plain = copy_of("plain")
    assert plain.install_build({"release": "true"}).read_bytes() == plain.build().read_bytes()


def test_the_hooks_import_nothing_that_only_the_command_line_needs(copy_of, tmp_path):
    code = "import sys, wheelset.backend as b; b.build_wheel(sys.argv[1]); print([m for m in sys.modules if m.startswith(('tomlkit', 'wheelset.cli'))])"
    assert (
        run(sys.executable, "-c", code, tmp_path, cwd=copy_of("plain").root, env=source_env()).stdout
        == "[]\n"
    )


@pytest.mark.parametrize("compiles", [False, True])
def test_the_prepared_metadata_has_the_wheel_file_of_the_wheel(project, tmp_path, compiles):
    project.configure()
    if compiles:
        extension(project, {"m.c": module_source("_m")})
    folder = tmp_path / project.call_hook("prepare_metadata_for_build_wheel", tmp_path)
    assert (folder / "WHEEL").read_bytes() == member(project.install_build(), "/WHEEL")
