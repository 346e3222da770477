"""Libraries that a requirement provides."""

import pytest
from support.commands import run
from support.compiling import shared_library
from support.wheels import make_wheel, payload


def vendor(folder, files, version="1.0"):
    """A distribution, installed in a folder."""
    run("unzip", "-q", make_wheel(folder, files, "vendor", version), "-d", folder / "site")
    return {"PYTHONPATH": folder / "site"}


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
