"""Editable installs."""

import os
import subprocess
import sys

import pytest
from support import need_module
from support.commands import run, source_env
from support.compiling import CompilerLog, module_source, shared_library
from support.projects import Project
from support.wheels import member

VALUE = "import plain; print(plain.value())"


def develop(project, site, settings=None, **more):
    site.install(
        project.install_build(
            settings,
            hook="build_editable",
            python=site.share("packaging", "platformdirs", "pyproject-metadata", "pathspec", "tomli").python,
            **more,
        )
    )
    return project


@pytest.mark.parametrize("frontend", ["pip", "uv"])
def test_an_isolated_install_imports_with_no_build_tool(copy_of, site, wheelhouse, frontend):
    plain = copy_of("plain")
    before = set(plain.root.rglob("*"))
    getattr(site, frontend)("install", "--no-index", "--find-links", wheelhouse, "-e", plain.root)
    assert site.execute(VALUE, env={"PATH": ""}) == "42"
    assert {
        path for path in plain.root.rglob("*") if "build" not in path.relative_to(plain.root).parts
    } == before


def test_python_is_live_and_built_files_lie_beside_it(copy_of, site):
    opens = "import ctypes, os\nfrom pathlib import Path\nvalue = ctypes.CDLL(str(Path(__file__){}.parent / 'lib/libcore.so.1')).answer()\n"
    plain = copy_of("plain").write(
        {
            "src/plain/beside.py": opens.format(""),
            "src/plain/resolved.py": opens.format(".resolve()"),
            "src/plain/data.txt": "one",
            "src/plain/hidden.py": "",
            "src/plain/gone.py": "",
        }
    )
    develop(plain.append('[tool.wheelset]\nexclude = ["hidden.py"]'), site)
    plain.append("value += 1", "src/plain/resolved.py").append("live = 1", "src/plain/__init__.py")
    plain.write(
        {
            "src/plain/new.py": "x = 2",
            "src/plain/fresh/__init__.py": "",
            "src/plain/fresh/deep.py": "x = 3",
            "src/plain/data.txt": "two",
        }
    )
    (plain / "src/plain/gone.py").unlink()
    code = """
        import importlib.resources, importlib.util, plain.beside, plain.resolved, plain.new, plain.fresh.deep
        files = importlib.resources.files("plain")
        print(plain.live, plain.beside.value, plain.resolved.value, plain.new.x, plain.fresh.deep.x, (files / "data.txt").read_text())
        print((files / "lib/libcore.so.1").is_file(), bool(importlib.util.find_spec("plain.hidden")), importlib.util.find_spec("plain.gone"))
    """
    assert site.execute(code) == "1 42 43 2 3 two\nTrue True None"


def test_type_checkers_find_the_package(project, site, tmp_path):
    need_module("mypy")
    develop(project.configure().write({"demo/__init__.py": "x: int = 1\n", "demo/py.typed": ""}), site)
    answer = run(
        sys.executable,
        "-m",
        "mypy",
        "--python-executable",
        site.python,
        "-c",
        "import demo; reveal_type(demo.x)",
        cwd=site.root,
    ).stdout
    assert 'Revealed type is "' in answer
    assert "int" in answer


def test_namespace_packages(tmp_path, site):
    for name in ("a", "b"):
        project = (
            Project(tmp_path / name)
            .write({"src/__init__.py": f"name = {name!r}"})
            .configure(f'packages = {{ "space.{name}" = "src" }}', name=f"space-{name}")
        )
        if name == "a":
            develop(project, site)
        else:
            site.install(project.build())
    Project(tmp_path / "a").write({"src/later.py": "x = 1"})
    assert (
        site.execute("import space.a.later, space.b; print(space.a.name, space.b.name, space.a.later.x)")
        == "a b 1"
    )


def test_the_loader_runs_without_touching_the_source(project, site):
    shared_library(project.configure() / "demo/libshown.so", "int shown(void) { return 5; }")
    develop(
        project.configure(
            'libraries.preload = [{ name = "own", libraries = ["libshown.so"], global = true }]'
        ),
        site,
    )
    assert site.execute("import demo, ctypes; print(ctypes.CDLL(None).shown())") == "5"
    assert (project / "demo/__init__.py").read_text() == ""


def test_stale_binaries_get_one_line_of_warning(copy_of, site):
    plain = develop(copy_of("plain"), site)
    os.utime(plain / "native/core.c")
    assert run(site.python, "-c", VALUE).stderr == ""
    result = run(site.python, "-c", VALUE, cwd=plain.edit("native/core.h", "42", "43").root.parent.parent)
    assert result.stdout == "42\n"
    assert result.stderr.count("\n") == 1
    assert "older than native/core.h" in result.stderr
    plain.run("clean")
    assert "pip install -e" in site.execute(VALUE, status=1)


def test_rebuild_compiles_once_however_many_import(copy_of, site, tmp_path):
    log = CompilerLog(tmp_path)
    plain = develop(
        copy_of("plain").append("[tool.wheelset]\noptions.OFFSET = 0"),
        site,
        {"rebuild": "true"},
        env=log.env | {"OFFSET": "100"},
    )
    log.take()
    env = {**os.environ, **source_env({"OFFSET": "5"})}
    assert run(site.python, "-c", VALUE, env={"PATH": ""}).stdout == "142\n"
    plain.edit("native/core.c", "ANSWER + OFFSET", "ANSWER + OFFSET + 1")
    assert "wheelset is not installed" in site.execute(VALUE, status=1, env={"PATH": ""})
    imports = [
        subprocess.Popen(
            [site.python, "-c", VALUE], env=env, cwd=site.root, stdout=subprocess.PIPE, text=True
        )
        for _ in range(6)
    ]
    assert [process.communicate()[0] for process in imports] == ["143\n"] * 6
    assert log.take() == ["core.c"]
    plain.append("broken(", "native/core.c")
    assert "core.c:" in site.execute(VALUE, status=1, env=source_env())


def test_rebuild_notices_a_new_source(project, site):
    project.write(
        {"c/m.c": module_source("_m", "&extra != NULL", "extern int extra __attribute__((weak));")}
    ).configure('extensions = [{ name = "demo._m", sources = ["c/**/*.c"] }]')
    develop(project, site, {"rebuild": "1"}).write({"c/new/extra.c": "int extra;"})
    assert site.execute("import demo._m as m; print(m.value())", env=source_env()) == "1"


def test_where_links_cannot_be_made_copies_follow_their_sources(project, site, tmp_path):
    no_links = Project(tmp_path / "patch").write(
        {
            "sitecustomize.py": "import os\ndef refuse(*a, **k): raise OSError(1, 'no links')\nos.symlink = refuse\n"
        }
    )
    develop(project.configure().write({"demo/a.py": "x = 1"}), site, env={"PYTHONPATH": no_links.root})
    assert not any(path.is_symlink() for path in project.root.rglob("*"))
    project.write({"demo/a.py": "x = 22"})
    assert site.execute("import demo.a; print(demo.a.x)", env={"PYTHONPATH": no_links.root}) == "22"
    (copy,) = project.root.glob("build/wheelset/*/editable/*/site/demo/a.py")
    assert copy.read_text() == "x = 22"
    copy.write_text("x = 333")
    assert site.execute("import demo.a; print(demo.a.x)", env={"PYTHONPATH": no_links.root}) == "333"


def test_python_3_15_gets_a_start_file(project, tmp_path):
    """The interpreter only claims to be 3.15."""
    patch = "import wheelset.target.probe as p\nreal = p.describe\np.describe = lambda: {**real(), 'version': [3, 15, 0]}\n"
    env = {"PYTHONPATH": Project(tmp_path / "patch").write({"sitecustomize.py": patch}).root}
    wheel = project.configure().install_build(hook="build_editable", env=env)
    assert member(wheel, ".start") == b"_wheelset_editable_demo:install\n"
    assert b"import" not in member(wheel, ".pth")


def test_a_projects_default_of_release_builds_leaves_editable_installs_alone(project, site):
    project.configure("settings.release = true").write({"demo/__init__.py": "value = 1"})
    develop(project, site).write({"demo/__init__.py": "value = 22"})
    assert site.execute("import demo; print(demo.value)") == "22"
    said = project.call_hook("build_editable", project / "dist", {"release": "true"}, status=2)
    assert "an editable install cannot be a release build" in said
