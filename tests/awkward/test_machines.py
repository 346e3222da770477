"""Awkward machines and installations."""

import os
import shutil

import pytest
from platforms import ANSWER, MINGW, macho, stand_in_python
from support import (
    CompilerLog,
    Project,
    make_wheel,
    module_source,
    need,
    payload,
    run,
    shared_library,
    wheelset,
)

from wheelset.runtime.loader import _satisfies
from wheelset.target import resources


def vendor(folder, files, version="1.0"):
    """A distribution, installed in a folder."""
    run("unzip", "-q", make_wheel(folder, files, "vendor", version), "-d", folder / "site")
    return {"PYTHONPATH": folder / "site"}


def test_isolated_environments_that_change_between_builds(project, site, tmp_path):
    project.write({"m.c": module_source("_m", "N", "#include <n.h>")})
    project.configure(
        'extensions = [{ name = "demo._m", sources = ["m.c"], include-dirs = ["{build}/env/site/vendor"] }]'
    )
    log = CompilerLog(tmp_path)
    # Another version with the same header, then an older one with another, then the same again.
    for index, (version, number, compiled) in enumerate(
        [("2", 1, ["m.c"]), ("3", 1, []), ("1", 2, ["m.c"]), ("1", 2, [])]
    ):
        env = vendor(tmp_path / f"pip-build-env-{index}", {"vendor/n.h": f"#define N {number}"}, version)
        wheel = project.install_build(env=env | log.env)
        shutil.rmtree(env["PYTHONPATH"])
        assert log.take() == compiled
        assert site.install(wheel).execute("import demo._m as m; print(m.value())") == str(number)


@pytest.mark.parametrize(
    ("files", "jobs"),
    [({"memory.max": str(16 << 30), "a/memory.max": "max"}, 4), ({"a/memory.max": str(1 << 30)}, 1)],
    ids=["limit on a parent", "less than one job"],
)
def test_odd_memory_limits(tmp_path, monkeypatch, files, jobs):
    monkeypatch.setattr(os, "sysconf", lambda _: 1 << 20)
    Project(tmp_path).write(
        {"proc/self/cgroup": "0::/a\n", **{f"sys/fs/cgroup/{name}": text for name, text in files.items()}}
    )
    assert resources.job_count(96, resources.memory_limit(tmp_path), resources.MEMORY_PER_GPU_JOB) == jobs


@pytest.mark.parametrize(
    ("installed", "wanted", "fits"),
    [
        ("2.13.0a0+git1", "==2.13.0", False),
        ("2.9.1", ">=2.10", False),
        ("2.13.0+cu130", "==2.13.0+cpu", False),
        ("2.130.0", "==2.13.*", False),
        ("2.14.0.dev1+cpu", ">=2.10", True),
    ],
)
def test_torch_versions_that_are_close(installed, wanted, fits):
    assert _satisfies(installed, wanted) == fits


def test_windows_sources_that_share_a_name_or_have_none_in_ascii(project, tmp_path):
    need(MINGW)
    sources = {"a/x.c": "int a;", "b/x.c": "int b;", "한 글/가.c": "int c;", "한 글/나.c": "int d;"}
    sources["m.c"] = (
        "extern int a, b, c, d; __declspec(dllexport) int PyInit__m(void) { return a + b + c + d; }"
    )
    project.write(sources).configure('extensions = [{ name = "demo._m", sources = ["**/*.c"] }]')
    wheel = project.build(
        "--target=win_amd64", "--target-python", stand_in_python(tmp_path / "python", "windows")
    )
    assert any(name.endswith(".pyd") for name in payload(wheel))


@pytest.mark.parametrize("through", ["vendor", "middle"])
def test_a_requirements_library_wins_over_this_machines(project, tmp_path, through):
    library = shared_library(tmp_path / "system/libomp.so", "int threads;")
    env = vendor(tmp_path, {"vendor/lib/libomp.so": library.read_bytes()})
    run(
        "unzip",
        "-q",
        make_wheel(tmp_path, {}, "middle", headers="Requires-Dist: vendor\n"),
        "-d",
        tmp_path / "site",
    )
    shared_library(
        project / "out/liba.so",
        "extern int threads; int *a = &threads;",
        library,
        f"-Wl,-rpath,{library.parent}",
    )
    project.configure(
        'files = [{ from = "out", to = "demo" }]', f'version = "1"\ndependencies = ["{through}"]'
    )
    assert not any("libomp" in name for name in payload(project.build(env=env)))


def test_an_old_library_loses_at_every_depth(project, site, tmp_path):
    deep = shared_library(tmp_path / "outside/libdeep.so", "int deep(void) { return 1; }")
    middle = shared_library(
        project / "out/lib/libmiddle.so",
        "int deep(void); int middle(void) { return deep(); }",
        deep,
        f"-Wl,-rpath,{deep.parent}",
    )
    shared_library(project / "out/libtop.so", "int middle(void); int top(void) { return middle(); }", middle)
    site.install(project.configure('files = [{ from = "out", to = "demo" }]').build())
    for name in ("deep", "middle"):
        shared_library(tmp_path / f"old/lib{name}.so", f"int {name}(void) {{ return -1; }}")
    code = "import ctypes, demo; print(ctypes.CDLL(demo.__path__[0] + '/libtop.so').top())"
    assert site.execute(code, env={"LD_LIBRARY_PATH": tmp_path / "old"}) == "1"


def test_a_part_of_another_version_is_passed_over_or_named(copy_of, site, tmp_path):
    plain = copy_of("plain").append(
        '[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]\npackage = "libplain"'
    )
    (part, main), (newer, _) = plain.build_all(), plain.build_all("--version=2")
    assert "libplain-2 is installed" in site.install(newer, main).execute("import plain", status=1)
    site.uv("install", "--no-index", "--target", tmp_path / "other", part)
    assert site.execute("import plain; print(plain.value())", env={"PYTHONPATH": tmp_path / "other"}) == "42"


@pytest.mark.parametrize(
    ("arch", "minimum", "tag"),
    [("x86_64", "10.15", "macosx_10_13_x86_64"), ("arm64", "14.0", "macosx_11_0_arm64.macosx_14_0_arm64")],
)
def test_macos_tags_that_are_just_too_old(tmp_path, arch, minimum, tag):
    library = macho(tmp_path / "liba.dylib", ANSWER, arch=arch, minimum=minimum)
    wheel = make_wheel(tmp_path, {"demo/liba.dylib": library.read_bytes()}, tag=f"py3-none-{tag}")
    assert f"needs macOS {minimum}" in wheelset("check", wheel, status=1).stdout
