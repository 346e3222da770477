"""Extensions without CMake: C, C++, Cython, and what `uses` adds."""

import json
import os

import pytest
from support import need, need_module, need_python
from support.compiling import CompilerLog, module_source
from support.environments import Site
from support.extensions import VALUE, commands, extension
from support.projects import Project
from support.wheels import member, payload, readelf

from wheelset.target import resources


def test_c_and_cxx_with_header_tracking(project, site, tmp_path):
    log = CompilerLog(tmp_path)
    files = {
        "src c/m.c": module_source("_m", "part() + C_ONLY", "int part(void);"),
        "src c/part.cpp": '#include "n.h"\nextern "C" int part() { return N + CXX_ONLY; }\n',
        "inc/n.h": "#define N 10\n",
    }
    extension(
        project, files, 'include-dirs = ["inc"]\nflags = { c = ["-DC_ONLY=1"], cxx = ["-DCXX_ONLY=2"] }'
    )
    project.edit("pyproject.toml", '"src c/m.c", "src c/part.cpp"', '"src c/*.c*", "!**/*_test.cpp"').write(
        {"src c/a_test.cpp": "#error"}
    )
    assert site.install(project.build(env=log.env)).execute(VALUE) == "13" and len(log.take_lines()) == 2
    os.utime(project.write({"inc/n.h": "#define N 20\n"}) / "inc/n.h", (1, 1))
    assert site.install(project.build(env=log.env)).execute(VALUE) == "23" and len(log.take_lines()) == 1
    project.build(env=log.env)
    assert log.take_lines() == []


def test_any_text_passes_through_ninja(tmp_path, site):
    text = "a $b 'c' ; # [d] é | : \\\\ &"
    project = Project(tmp_path / "my $project; #1 [é]")
    extension(
        project,
        {"a $b:c|d é.c": module_source("_m", "strlen(text)", "char text[] = TEXT;")},
        f"defines.TEXT = {json.dumps(f'{chr(34)}{text}{chr(34)}')}",
    )
    # uv takes the ";" in a path for the start of a marker.
    wheel = project.build("-o", tmp_path / "out")
    assert text.replace("\\\\", "\\").encode() in member(wheel, ".so") and site.install(wheel).execute(
        VALUE
    ) == str(len(text.encode()) - 1)


def test_the_folder_does_not_reach_the_wheel(tmp_path):
    builds = [
        extension(Project(tmp_path / name), {"m.c": module_source("_m", "strlen(__FILE__)")}).build(
            "--build-type=RelWithDebInfo"
        )
        for name in ("a", "much/deeper")
    ]
    assert builds[0].read_bytes() == builds[1].read_bytes()


def test_a_library_without_an_init_function_is_pointed_out(project):
    wheel = extension(project, {"m.c": "int registers_operators;"}).build()
    assert "demo._m does not export PyInit__m" in project.log and "-py3-none-" not in wheel.name


def test_build_types_variables_and_debug_files(project):
    extension(project, {"m.c": module_source("_m"), "other.c": "int other;"})
    project.build("--debug-files=other.c", env={"CFLAGS": "-DFROM_ENV='a b'"})
    assert (
        "-g" in commands(project)["other.c"]
        and "-g" not in commands(project)["m.c"]
        and {"-O3", "-DFROM_ENV=a b"} <= {*commands(project)["m.c"]}
    )
    project.run("clean")
    project.build("--build-type=Debug")
    assert {"-O0", "-g"} <= {*commands(project)["m.c"]} and "-DNDEBUG" not in commands(project)["m.c"]


def test_cython_numpy_and_openmp(project, site):
    need_module("Cython", "numpy")
    files = {
        "demo/_m.pyx": "# distutils: language = c++\nfrom demo.base cimport BASE\ncdef extern from *:\n    '''int threads();'''\n    int threads()\ndef value():\n    return BASE + threads()\n",
        "demo/base.pxd": "cdef enum:\n    BASE = 100\n",
        "t.cpp": "#include <Python.h>\n#include <numpy/ndarraytypes.h>\nint threads() { int n = 0;\n#pragma omp parallel num_threads(3) reduction(+:n)\nn += 1;\nreturn n + sizeof(npy_int32); }\n",
    }
    project.configure()
    extension(project, files, 'uses = ["numpy", "openmp"]')
    assert project.call_hook("get_requires_for_build_wheel") == ["numpy", "cython"]
    wheel = project.build("--build-type=Debug")
    assert any("libgomp" in name for name in payload(wheel)) and site.install(wheel).execute(VALUE) == "107"
    assert (
        site.install(project.edit("demo/base.pxd", "100", "200").build("--build-type=Debug")).execute(VALUE)
        == "207"
    )


@pytest.mark.slow
def test_pybind11(project, site):
    need_module("pybind11")
    extension(
        project,
        {
            "m.cpp": '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(_m, m) { m.def("value", [] { return 5; }); }\n'
        },
        'uses = ["pybind11"]',
    )
    assert site.install(project.build("--build-type=Debug")).execute(VALUE) == "5"


def test_abi3(project, tmp_path):
    wheel = extension(
        project, {"m.c": module_source("_m", "Py_LIMITED_API >> 16")}, tool='python-tag = "cp310-abi3"'
    ).build()
    assert "-cp310-abi3-" in wheel.name and "demo/_m.abi3.so" in payload(wheel)
    assert Site(tmp_path / "newer", need_python("3.13")).install(wheel).execute(VALUE) == str(0x30A)


@pytest.mark.parametrize("kind", ["STATIC", "SHARED"])
def test_linking_to_what_cmake_built(project, site, kind):
    lists = f"cmake_minimum_required(VERSION 3.21)\nproject(d C)\nadd_library(a {kind} a.c)\ninstall(TARGETS a DESTINATION demo/lib)\n"
    extension(
        project,
        {"m.c": module_source("_m", "a()", "int a(void);")},
        'libraries = ["a"]\nlibrary-dirs = ["{cmake}"]',
        'exclude = ["*.a"]',
    )
    project.write({"CMakeLists.txt": lists, "a.c": "int a(void) { return 1; }"}).build()
    wheel = project.edit("a.c", "1", "2").build()
    project.run("clean")
    assert site.install(wheel).execute(VALUE) == "2" and len(payload(wheel)) == 2 + (kind == "SHARED")


def test_a_generator_can_import_the_extension(project):
    tool = """commands = [{ stage = "after", run = ["{python}", "-c", "import _m; open('_m.pyi', 'w').write(str(_m.value()))"], cwd = "{extensions}/demo" }]
files = [{ from = "{extensions}/demo/_m.pyi", to = "demo" }]"""
    assert member(extension(project, {"m.c": module_source("_m")}, tool=tool).build(), "_m.pyi") == b"42"


def test_our_links_never_ask_for_an_executable_stack(project, tmp_path):
    wheel = extension(project, {"m.c": module_source("_m"), "bare.s": ".data\nx: .long 1\n"}).build()
    assert "RWE" not in readelf(wheel, ".so", tmp_path, "-lW")


def test_many_deep_sources_have_short_objects_and_a_response_file(project):
    deep = "/".join(["a_rather_long_folder_name"] * 9)
    extension(
        project, {"m.c": module_source("_m"), f"{deep}/x.c": "int x;", f"{deep}/y/x.c": "int y;"}
    ).build("--verbose")
    objects = list(project.root.glob("build/**/*.o"))
    assert (
        len(objects) == 3
        and all(len(str(path.relative_to(project.root))) < 100 for path in objects)
        and ".rsp" in project.log
    )


def test_launcher_and_compiler_stay_apart_under_mpi(project, tmp_path):
    need("mpicc", "ccache")
    compiler = CompilerLog(tmp_path)
    (tmp_path / "mycc").write_text(f'#!/bin/sh\nexec {compiler.program} gcc "$@"\n')
    (tmp_path / "mycc").chmod(0o755)
    extension(project, {"m.c": module_source("_m", "MPI_Wtick() > 0", "#include <mpi.h>")}, 'uses = ["mpi"]')
    wheel = project.build(
        "--verbose",
        env={"CC": f"ccache {tmp_path}/mycc", "WHEELSET_LAUNCHER": None, "CCACHE_DIR": tmp_path / "ccache"},
    )
    assert "/ccache-extensions mpicc" in project.log and any(
        " m.c " in line for line in compiler.take_lines()
    )
    assert "libmpi" in readelf(wheel, ".so", tmp_path) and len(payload(wheel)) == 2


@pytest.mark.parametrize(
    ("source", "keys", "env", "words"),
    [
        ("int broken(", "", {}, "m.c:1:1: error:"),
        ("", "", {"CC": "absent-cc"}, "the compiler absent-cc is not installed\nhint: install gcc"),
        ("", 'uses = ["mpi"]', {"MPICC": "absent-mpicc"}, "libopenmpi-dev"),
        ("", "", {"WHEELSET_LAUNCHER": "absent-cache"}, "launcher=none"),
        ("", 'defines.A = "1\\n2"', {}, "line break"),
        ("", '[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = ["gone/*.c"]', {}, "matches no file"),
    ],
)
def test_failures_name_the_cause(project, source, keys, env, words):
    assert words in extension(project, {"m.c": source}, keys).refuse("--quiet", env=env)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step\n",
            "sys/fs/cgroup/job/memory.max": str(1 << 30),
            "sys/fs/cgroup/job/step/memory.max": "max",
            "sys/fs/cgroup/job/cpu.max": "50000 100000",
        },
        {
            "proc/self/cgroup": "3:cpu,cpuacct:/a\n2:memory:/a\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": str(1 << 30),
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
        },
    ],
    ids=["v2", "v1"],
)
def test_limits_come_from_control_groups(tmp_path, files):
    Project(tmp_path).write(files)
    assert (resources.cpu_limit(tmp_path), resources.memory_limit(tmp_path)) == (1, 1 << 30)


def test_jobs_follow_memory():
    assert resources.job_count(96, 16 << 30, resources.MEMORY_PER_GPU_JOB) == 4
    assert resources.job_count(96, 1 << 30, resources.MEMORY_PER_GPU_JOB) == 1
    assert resources.job_count(2, 64 << 30, resources.MEMORY_PER_JOB) == 2


def test_max_jobs_reaches_cmake_and_ninja(copy_of):
    plain = (
        copy_of("plain")
        .write({"m.c": module_source("_m")})
        .append('[tool.wheelset]\nextensions = [{ name = "plain._m", sources = ["m.c"] }]')
    )
    plain.build("--verbose", env={"MAX_JOBS": "5"})
    assert plain.log.count(" -j 5") == 2


def test_a_suffix_replaces_pythons(project, site):
    wheel = extension(project, {"m.c": module_source("_m")}, 'suffix = ".so"').build()
    assert "demo/_m.so" in payload(wheel)
    assert "-py3-none-" not in wheel.name
    assert site.install(wheel).execute(VALUE) == "42"
    assert "must be the end of a file name" in project.edit("pyproject.toml", '".so"', '"/m.so"').refuse()


def test_file_flags_reach_only_their_files(project, site):
    files = {
        "m.c": module_source("_m", "N + other()", "int other(void);"),
        "fast/other.c": "int other(void) { return N; }\n",
    }
    extension(project, files, 'flags.c = ["-DN=1"]\nfile-flags."fast/*.c" = ["-UN", "-DN=10"]')
    assert site.install(project.build()).execute(VALUE) == "11"
    assert (
        '"slow/*.c" in file-flags of demo._m matches no file'
        in project.edit("pyproject.toml", "fast/*", "slow/*").refuse()
    )


def test_the_users_compiler_flags_reach_the_link(project, site):
    files = {"m.c": module_source("_m"), "more.cpp": "int more() { return 1; }\n"}
    wheel = extension(project, files).install_build(env={"CFLAGS": "--coverage -std=c11 -Werror -pie"})
    assert site.install(wheel).execute(VALUE) == "42"
