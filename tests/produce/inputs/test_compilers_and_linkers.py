"""What compilers and linkers read, beyond the sources and headers that a dependency file lists."""

import shutil

import pytest
from support import need
from support.commands import run
from support.compiling import CompilerLog, shared_library
from support.libraries import (
    INCLUDES_N,
    V,
    backdated,
    first_on_path,
    script,
    v_of,
    with_cmake,
    with_extension,
)
from support.projects import Project

MAYBE = f'#if __has_include("sub/n.h")\n#include "sub/n.h"\n#else\n#define N 1\n#endif\n{V}'


def test_a_compiler_cache_does_not_hide_a_new_header(project, tmp_path):
    need("ccache")
    env = {"CCACHE_DIR": tmp_path / "cache", "WHEELSET_LAUNCHER": "ccache"}
    backdated(with_extension(project, {}), {"c/a.c": MAYBE}).build(env=env)
    assert v_of(backdated(project, {"c/sub/n.h": "#define N 2"}).build("--fresh", env=env)) == "2"


def test_a_header_in_an_include_dir_that_did_not_exist(project, tmp_path):
    env = {"CFLAGS": f"-I{tmp_path}/later"}
    with_extension(project, {"c/a.c": MAYBE}).build(env=env)
    backdated(project, {"../later/sub/n.h": "#define N 2"})
    assert "appeared" in project.run("plan", env=env).stdout
    assert v_of(project.build(env=env)) == "2"


def test_an_unrelated_header_compiles_nothing(project, tmp_path):
    log = CompilerLog(tmp_path)
    with_extension(project, {"c/a.c": MAYBE}).build(env=log.env)
    log.take()
    project.write({"c/other.h": "", "c/sub/other.h": ""}).build(env=log.env)
    assert log.take() == []


def test_a_response_file(project):
    with_extension(project, {"c/a.c": V, "flags": "-DN=1"}, 'flags.c = ["@flags"]').build()
    assert v_of(backdated(project, {"flags": "-DN=2"}).build()) == "2"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_an_archive_that_only_a_linker_script_names(project, linker):
    need(f"ld.{linker}")
    files = {"c/a.c": f"int n(void);\n#define N n()\n{V}", "libouter.so": 'INPUT("my dir/libn.a")'}
    keys = f'libraries = ["outer"], library-dirs = ["."], link-flags = ["-fuse-ld={linker}"]'
    with_extension(project, files, keys)
    for number in "12":
        project.write({"my dir/n.c": f"int n(void) {{ return {number}; }}"})
        run("sh", "-c", "gcc -fPIC -c n.c && ar rc libn.a n.o", cwd=project / "my dir")
        assert v_of(project.build()) == number


def test_a_version_script_with_a_linker_that_lists_nothing(project, tmp_path):
    script(
        tmp_path / "bin/cc",
        'case "$*" in *--help*) exit ;; *--dependency-file*) exit 1 ;; esac\nexec gcc "$@"',
    )
    env = first_on_path(tmp_path / "bin")
    flag = "target_link_options(x PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/x.map)"
    with_cmake(project, {"c/a.c": f"#define N 1\n{V}", "x.map": "{ local: *; };"}, after=flag).build(env=env)
    assert v_of(backdated(project, {"x.map": "{ global: v; };"}).build(env=env)) == "1"


def test_a_shared_library_that_appears_before_a_static_one(project, site):
    files = {"c/a.c": f"int n(void);\n#define N n()\n{V}", "late/n.c": "int n(void) { return 1; }"}
    with_extension(project, files, 'libraries = ["n"], library-dirs = ["early", "late"]')
    run("sh", "-c", "gcc -fPIC -c n.c && ar rc libn.a n.o", cwd=project / "late")
    project.build()
    shared_library(project / "early/libn.so", "int n(void) { return 2; }")
    code = "import ctypes, glob; print(ctypes.CDLL(*glob.glob('lib/*/*/demo/libx*')).v())"
    assert site.install(project.build()).execute(code) == "2"


def test_source_date_epoch_compiles_only_what_holds_the_date(project, tmp_path):
    log = CompilerLog(tmp_path)
    with_extension(project, {"c/a.c": f"#define N (__DATE__[10] - '0')\n{V}", "c/b.c": "int b;"})
    assert v_of(project.build(env=log.env | {"SOURCE_DATE_EPOCH": "1000000000"})) == "1"
    log.take()
    assert v_of(project.build(env=log.env | {"SOURCE_DATE_EPOCH": "1100000000"})) == "4"
    assert log.take() == ["a.c"]


def test_a_build_that_was_killed_after_one_source(project, tmp_path):
    killer = script(
        tmp_path / "cc", 'case "$*" in *b.c*) [ -z "$KILL" ] || pkill -9 -s 0 ;; esac\nexec gcc "$@"'
    )
    with_extension(project, {"c/a.c": INCLUDES_N, "c/n.h": "#define N 1", "c/b.c": "int b;"})
    project.run("build", "--jobs=1", env={"CC": killer, "KILL": "1"}, status=-9, start_new_session=True)
    assert v_of(backdated(project, {"c/n.h": "#define N 2"}).build(env={"CC": killer})) == "2"


def test_a_header_that_never_stops_changing_leaves_nothing_current(project, tmp_path):
    edit = 'case "$*" in *a.c*) [ -z "$EDIT" ] || { sleep 0.02; echo "#define N $$" > c/n.h; } ;; esac'
    editor = script(tmp_path / "cc", f'gcc "$@" || exit\n{edit}')
    with_extension(project, {"c/a.c": INCLUDES_N, "c/n.h": "#define N 1"})
    wheel = project.build("-o", "published", env={"CC": editor, "EDIT": "1"})
    assert "c/n.h changed during the build" in project.log
    assert "c/n.h changed while the wheel was being built" in project.refuse(f"--precompiled={wheel}")
    assert v_of(project.build(env={"CC": editor})) == (project / "c/n.h").read_text().split()[-1]


def test_another_compiler_behind_an_unchanged_script(project, tmp_path):
    script(tmp_path / "bin/cc", f'exec {tmp_path}/real "$@"')
    with_extension(project, {"c/a.c": V})
    for number in "12":
        version = f'[ "$1" != --version ] || exec echo cc {number}.0'
        script(tmp_path / "real", f'{version}\nexec {shutil.which("gcc")} -DN={number} "$@"')
        assert v_of(project.build(env=first_on_path(tmp_path / "bin"))) == number


def test_a_project_whose_path_holds_a_dollar_builds_with_ccache(tmp_path):
    need("ccache")
    project = with_extension(Project(tmp_path / "my $dir"), {"c/a.c": V}, "defines = { N = 1 }")
    assert v_of(project.build("--launcher=ccache", env={"CCACHE_DIR": tmp_path / "cache"})) == "1"


def test_a_second_language_does_not_compile_the_first_again(project):
    with_extension(project, {"c/a.c": MAYBE}).build()
    project.write({"c/b.cpp": ""}).edit("pyproject.toml", '"c/*.c"', '"c/*.c", "c/*.cpp"').build()
    assert "compiling c/a.c" not in project.log
