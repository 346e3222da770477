"""The source tree is the truth, no edit is lost, and each environment has its own binaries."""

import os
from pathlib import Path

import pytest
from support.commands import run
from support.compiling import module_source, shared_library
from support.editable import EditableWalk, develop, sample, with_wheelset
from support.environments import Site

VALUE = "import demo; print(demo.value())"
EXTENSION = 'extensions = [{ name = "demo._m", sources = ["c/*.c"], defines = { N = 1 } }]'


@pytest.fixture
def demo(project, site):
    files = {"c/m.c": module_source("_m", "N"), "src/demo/__init__.py": "from ._m import value\n"}
    return develop(project.write(files).configure(EXTENSION), site)


def save_by_replacing(path, text):
    """As `sed -i` and many editors do."""
    path.with_name("new").write_text(text)
    path.with_name("new").replace(path)


@pytest.mark.slow
def test_after_random_edits_it_looks_as_a_fresh_wheel_does(tmp_path):
    EditableWalk(0, tmp_path).take_steps(10)


def test_a_running_process_sees_what_is_added_and_deleted(demo, site):
    code = f"""
        import importlib, importlib.resources, importlib.util, pathlib, pkgutil, demo
        source = pathlib.Path({str(demo / "src/demo")!r})
        (source / "late.py").write_text("here = __file__")
        (source / "late.txt").write_text("data")
        import demo.late
        print(importlib.resources.files("demo").joinpath("late.txt").read_text(), pkgutil.get_data("demo", "late.txt"))
        print(importlib.reload(demo.late).here == str(pathlib.Path(demo.__file__).with_name("late.py")))
        (source / "late.py").rename(source / "later.py")
        print([module.name for module in pkgutil.iter_modules(demo.__path__)])
    """
    assert site.execute(code).splitlines() == ["data b'data'", "True", "['_m', 'later']"]


def test_built_files_are_found_in_every_usual_way(project, site):
    ways = """
        import os, pathlib, demo
        from os.path import dirname, join, realpath
        here = [dirname(dirname(__file__)), join(dirname(__file__), ".."), dirname(dirname(realpath(__file__)))]
        here.append(pathlib.Path(demo.__file__).resolve(strict=True).parent)
        print(all(os.path.exists(join(folder, "lib/built.txt")) for folder in here))
    """
    develop(sample(project), site).write({"src/demo/sub/__init__.py": "", "src/demo/sub/ways.py": ways})
    assert run(site.python, "-m", "demo.sub.ways", cwd=project / "src").stdout == "True\n"
    outside = """
        import importlib.util, os
        spec = importlib.util.find_spec("demo")
        import demo, demo.sub.ways
        here = [*map(os.path.dirname, [spec.origin, demo.__file__, os.path.realpath(demo.__file__)]), demo.__path__[0]]
        print(all(os.path.exists(f"{folder}/lib/built.txt") for folder in here))
    """
    assert site.execute(outside) == "True\nTrue"


def test_importing_leaves_the_checkout_clean(demo, site):
    demo.write({"src/demo/sub/__init__.py": "", "src/demo/sub/a.py": ""})
    before = set((demo / "src").rglob("*"))
    site.execute("import demo.sub.a", env={"PYTHONDONTWRITEBYTECODE": None})
    assert set((demo / "src").rglob("*")) == before
    assert list((demo / "build").rglob("a.*.pyc"))


def test_a_module_that_another_tool_built_in_place_is_passed_over(demo, site):
    for name in ("_m.so", "_m.abi3.so"):
        shared_library(demo / "src/demo" / name, "int stale;")
    assert site.execute(VALUE) == "1"


def test_a_pure_package_is_nothing_but_its_source(project, site):
    develop(project.configure().write({"demo/__init__.py": "here = __file__"}), site)
    assert site.execute("import demo; print(demo.here, *demo.__path__)").split() == [
        str(project / "demo/__init__.py"),
        str(project / "demo"),
    ]
    # Once it has built files, they must not be written through the link to that folder.
    develop(project.write({"c/m.c": module_source("_m", "N")}).configure(EXTENSION), site)
    assert os.listdir(project / "demo") == ["__init__.py"]
    assert site.execute("import demo._m as m; print(m.value())") == "1"


def test_another_copy_of_the_package_may_come_first(demo, site, tmp_path):
    (tmp_path / "other/demo").mkdir(parents=True)
    (tmp_path / "other/demo/__init__.py").write_text("other = True")
    assert site.execute("import demo; print(demo.other)", env={"PYTHONPATH": tmp_path / "other"}) == "True"


class TestEditsInTheTree:
    @pytest.fixture
    def shown(self, demo, site):
        return Path(site.execute("import demo; print(demo.__file__)"))

    def test_one_that_replaces_the_link_reaches_the_source(self, demo, site, shown):
        save_by_replacing(shown, "edited = True")
        shown.with_name("added.py").write_text("")
        assert site.execute("import demo.added; print(demo.edited)") == "True"
        assert (demo / "src/demo/__init__.py").read_text() == "edited = True"
        assert (demo / "src/demo/added.py").exists()

    def test_both_are_kept_if_the_source_was_edited_later(self, demo, site, shown):
        save_by_replacing(shown, "where = 'tree'")
        os.utime(shown, (1e9, 1e9))
        demo.write({"src/demo/__init__.py": "where = 'source'"})
        assert site.execute("import demo; print(demo.where)") == "source"
        assert (demo / "src/demo/__init__.py.edited").read_text() == "where = 'tree'"

    @pytest.mark.parametrize("command", ["develop", "clean"])
    def test_neither_a_build_nor_clean_loses_one(self, demo, site, shown, command):
        save_by_replacing(shown, "edited = True")
        shown.with_name("notes.txt").write_text("mine")
        if command == "develop":
            develop(demo, site, env={"CFLAGS": "-DOTHER_OPTIONS"})
        else:
            demo.run("clean")
        assert (demo / "src/demo/__init__.py").read_text() == "edited = True"
        assert [path.read_text() for path in demo.root.rglob("notes.txt")] == ["mine"]

    def test_one_of_a_generated_module_is_kept_aside(self, demo, site):
        develop(demo.append('build-info = "demo/_info.py"'), site)
        Path(site.execute("import demo._info as i; print(i.__file__)")).write_text("mine")
        messages = demo.run("develop", "--no-deps", "--python", site.python).stderr
        assert "was edited, but it is a generated file" in messages
        assert [path.read_text() for path in demo.root.rglob("kept/_info.py")] == ["mine"]


class TestEnvironments:
    def test_each_keeps_its_binaries_and_rebuilds_its_own(self, demo, site, tmp_path):
        second = Site(tmp_path / "second")
        demo.write({"c/m.c": module_source("_m", "N + MORE")})
        develop(demo, second, "--rebuild", env={"CFLAGS": "-DMORE=10"})
        first = run(site.python, "-c", VALUE)
        assert (first.stdout, second.execute(VALUE)) == ("1\n", "11")
        assert "older than c/m.c" in first.stderr
        demo.write({"c/m.c": module_source("_m", "N + MORE + 1")})
        assert (second.execute(VALUE, env=with_wheelset(second)), site.execute(VALUE)) == ("12", "1")

    def test_files_that_no_environment_uses_are_removed(self, demo, site):
        for level in "123":
            site.execute(VALUE)
            develop(demo, site, env={"CFLAGS": f"-O{level}"})
        assert len(list(demo.root.glob("build/wheelset/*/editable/*"))) == 2
        assert site.execute(VALUE) == "1"

    def test_only_real_inputs_make_it_stale(self, demo, site):
        demo.write({"c/notes.h": "", "other/x.c": "", "c/env/pyvenv.cfg": "", "c/env/Python.h": ""})
        assert run(site.python, "-c", VALUE).stderr == ""
        demo.write({"c/new.c": ""})
        assert "older than c/new.c" in run(site.python, "-c", VALUE).stderr
