"""The project's code finds its built files, and other code is not disturbed by how that is done."""

import os
import shutil
import sys

import pytest
from support.commands import run, source_env
from support.compiling import module_source
from support.editable import develop
from support.environments import Site
from support.projects import Project

BY_FRAME = """
    import inspect, os
    found = os.path.exists(os.path.dirname(inspect.getfile(inspect.currentframe())) + "/../built.txt")
"""


def with_built_file(folder, name="demo"):
    """A file that is not in the package's folder stands for a built one, and needs no compiler."""
    files = {"built.txt": "built", f"src/{name}/__init__.py": "import inspect"}
    rule = f'files = [{{ from = "built.txt", to = "{name}" }}]'
    return Project(folder).write(files).configure(rule, name=name)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Two editable installs in one environment. Each test adds modules of its own."""
    folder = tmp_path_factory.mktemp("paths")
    site = Site(folder / "venv").share("pytest")
    develop(with_built_file(folder / "second", "second"), site)
    return develop(with_built_file(folder / "demo"), site), site


def test_built_files_lie_beside_a_module_that_never_asks(installed):
    project, site = installed
    project.write({"src/demo/silent.py": ""})
    code = """
        import os, pkgutil, demo.silent
        print(pkgutil.get_data("demo.silent", "built.txt"), "built.txt" in os.listdir(os.path.dirname(demo.silent.__file__)))
    """
    assert site.execute(code) == "b'built' True"


def test_a_module_finds_built_files_by_its_frame(installed):
    project, site = installed
    project.write({"src/demo/sub/__init__.py": "", "src/demo/sub/by_frame.py": BY_FRAME})
    assert site.execute("import demo, second, demo.sub.by_frame as m; print(m.found)") == "True"


def test_a_module_knows_its_own_frames(installed):
    project, site = installed
    same = "import inspect, sys\nsame = inspect.getfile(sys.modules[__name__]) == sys._getframe().f_code.co_filename"
    project.write({"src/demo/frames.py": same})
    assert site.execute("import demo.frames; print(demo.frames.same)") == "True"


def test_a_warning_can_be_aimed_past_the_package(installed):
    """As pandas does it."""
    project, site = installed
    depth = """
        import inspect, os, demo

        def is_inside(frame):
            return inspect.getfile(frame).startswith(os.path.dirname(demo.__file__))

        def where(warning):
            return warning.filename
    """
    project.write(
        {
            "src/demo/depth.py": depth,
            "src/demo/inner/__init__.py": "from sys import _getframe\nframe = _getframe()",
        }
    )
    assert (
        site.execute("import demo.depth, demo.inner; print(demo.depth.is_inside(demo.inner.frame))") == "True"
    )


def test_pytest_may_reach_the_checkout_through_a_link(installed, tmp_path):
    project, site = installed
    test = "import demo, os\ndef test_a(): assert 'built.txt' in os.listdir(os.path.dirname(demo.__file__))"
    project.write({"src/demo/linked/__init__.py": "", "src/demo/linked/test_a.py": test})
    (tmp_path / "link").symlink_to(project.root)
    options = ["--import-mode=importlib", "-p", "no:cacheprovider", tmp_path / "link/src/demo/linked"]
    assert "1 passed" in run(site.python, "-m", "pytest", *options, cwd=project.root).stdout


def test_the_wrapped_functions_pass_for_the_originals(installed):
    code = """
        import demo, second, inspect, os, pickle
        for function in (os.path.realpath, inspect.getfile):
            print(pickle.loads(pickle.dumps(function)) is function, function.__name__, *list(inspect.signature(function).parameters)[:1])
        print(os.path.realpath(b"/"), os.path.realpath("/", strict=True))
    """
    assert installed[1].execute(code).splitlines() == [
        "True realpath filename",
        "True getfile object",
        "b'/' /",
    ]


def test_a_package_whose_folder_is_on_the_path_is_still_loaded_from_its_source(installed):
    project, site = installed
    project.write({"src/demo/traced.py": "def f(): pass"})
    code = """
        import sys, demo
        sys.path.insert(0, demo.__path__[0])
        import demo.traced
        print(demo.traced.f.__code__.co_filename)
    """
    assert site.execute(code) == str(project / "src/demo/traced.py")


def test_a_running_process_reads_new_data_and_reloads_an_edit_in_the_tree(installed):
    project, site = installed
    project.write({"src/demo/reloaded.py": "x = 1"})
    code = f"""
        import importlib, os, pathlib, pkgutil, demo.reloaded
        pathlib.Path({str(project / "src/demo/new.txt")!r}).write_text("new")
        print(pkgutil.get_data("demo", "new.txt"))
        os.unlink(demo.reloaded.__file__)
        pathlib.Path(demo.reloaded.__file__).write_text("x = 2")
        print(importlib.reload(demo.reloaded).x)
    """
    assert site.execute(code) == "b'new'\n2"


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_modules_that_pytest_rewrites_find_built_files(installed, mode):
    project, site = installed
    test = """
        import os, demo

        def test_beside():
            for file in (__file__, demo.__file__):
                assert "built.txt" in os.listdir(os.path.dirname(file))

        def test_failure():
            assert 1 == 2
    """
    project.write({"src/demo/test_beside.py": test})
    # As a plug-in, the package itself is rewritten.
    options = [f"--import-mode={mode}", "-p", "demo", "-p", "no:cacheprovider", "src/demo/test_beside.py"]
    output = run(site.python, "-m", "pytest", *options, cwd=project.root, status=1).stdout
    assert "1 failed, 1 passed" in output
    assert "\nsrc/demo/test_beside.py:8: AssertionError" in output


def test_a_running_process_imports_what_a_later_build_adds(tmp_path, site):
    project = develop(with_built_file(tmp_path / "demo"), site)
    project.append('build-info = "demo/_info.py"')
    command = [sys.executable, "-m", "wheelset", "develop", "--no-deps", "--python", str(site.python)]
    code = f"import subprocess, demo; subprocess.run({command}, check=True); import demo._info"
    run(site.python, "-c", code, cwd=project.root, env=source_env())


def test_a_package_may_be_an_extension_module(project, site):
    project.write({"m.c": module_source("demo"), "src/demo/a.py": "def f(): pass"})
    develop(project.configure('extensions = [{ name = "demo.__init__", sources = ["m.c"] }]'), site)
    code = "import demo.a; print(demo.value(), demo.a.f.__code__.co_filename)"
    assert site.execute(code) == f"42 {project / 'src/demo/a.py'}"


def test_clean_moves_only_the_user_s_files_into_the_checkout(tmp_path, site):
    project = develop(with_built_file(tmp_path / "demo").write({"src/demo/gone.py": ""}), site)
    shutil.copytree(project.root, tmp_path / "copy")
    (project / "src/demo/gone.py").unlink()
    site.execute("import demo; open(demo.__path__[0] + '/jit.so', 'w')")
    Project(tmp_path / "copy").run("clean")
    project.run("clean")
    assert os.listdir(project / "src/demo") == ["__init__.py"]


def test_a_checkout_that_is_gone_is_named(tmp_path, site):
    project = develop(with_built_file(tmp_path / "demo"), site, f"-Cbuild-dir={tmp_path / 'outside'}")
    shutil.rmtree(project.root)
    assert f"points at {project.root}, which is gone" in site.execute("import demo", status=1)
