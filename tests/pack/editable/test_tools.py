"""Real tools, run against an editable install, see the source tree's paths."""

import json
import sys

import pytest
from support import need_module
from support.commands import run
from support.editable import develop, sample
from support.environments import Site
from support.projects import Project


@pytest.fixture(scope="module", params=["src/demo", "demo"])
def installed(request, tmp_path_factory):
    need_module("coverage")
    folder = tmp_path_factory.mktemp("editable")
    site = Site(folder / "venv").share("pytest", "coverage")
    project = develop(sample(Project(folder / "project"), request.param), site)
    return project, site, project / request.param


def python(site, *arguments, **more):
    return run(site.python, *arguments, env={"PYTHONPATH": None}, **more)


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_pytest_runs_the_tests_that_a_wheel_excludes(installed, mode):
    project, site, package = installed
    options = [f"--import-mode={mode}", "--doctest-modules", "-p", "no:cacheprovider", "--tb=native"]
    output = python(site, "-m", "pytest", *options, package, cwd=project.root, status=1).stdout
    assert "1 failed, 1 passed" in output
    assert f'"{package}/plain.py", line 5' in output
    assert f'"{package}/tests/test_it.py"' in output


def test_pytest_finds_the_package_by_its_name(installed):
    _, site, _ = installed
    arguments = ["-m", "pytest", "-p", "no:cacheprovider", "--pyargs", "demo.tests", "-k", "not failure"]
    assert "1 passed" in python(site, *arguments, cwd=site.root).stdout


def test_pdb_stops_in_a_module_that_uses_its_file(installed):
    _, site, package = installed
    (site.root / "use.py").write_text("import demo\n")
    commands = ["-c", f"break {package}/__init__.py:5", "-c", "continue"]
    output = python(site, "-m", "pdb", *commands, "use.py", cwd=site.root, input="quit\n").stdout
    assert f"> {package}/__init__.py(5)<module>()" in output


@pytest.mark.parametrize("by_name", [True, False])
def test_coverage_reports_the_source_files(installed, by_name):
    project, site, package = installed
    (site.root / "use.py").write_text("import demo.plain\n")
    python(
        site, "-m", "coverage", "run", f"--source={'demo' if by_name else package}", "use.py", cwd=site.root
    )
    files = json.loads(python(site, "-m", "coverage", "json", "-q", "-o", "-", cwd=site.root).stdout)["files"]
    assert files[f"{package}/__init__.py"]["summary"]["percent_covered"] == 100
    assert files[f"{package}/plain.py"]["executed_lines"] == [1, 4]
    assert not [path for path in files if path.startswith(f"{project.root}/build")]


@pytest.mark.parametrize("order", ["inspect, demo", "demo, inspect"])
def test_inspect_and_tracebacks_name_the_source(installed, order):
    _, site, package = installed
    code = f"import {order}; print(*map(inspect.getsourcefile, [demo, demo.Thing])); import demo.plain as p; p.fail()"
    result = python(site, "-c", code, cwd=site.root, status=1)
    assert result.stdout.split() == [f"{package}/__init__.py"] * 2
    assert f'"{package}/plain.py"' in result.stderr
    assert "_wheelset_editable" not in result.stderr


def test_mypy_sees_a_module_that_nothing_has_imported(installed):
    need_module("mypy")
    project, site, _ = installed
    project.write({f"{installed[2]}/typed.py": "x: bytes = b''\n"})
    code = "import demo.typed, demo.plain; reveal_type((demo.typed.x, demo.plain.twice(1)))"
    mypy = [
        sys.executable,
        "-m",
        "mypy",
        "--cache-dir",
        site.root / "cache",
        "--python-executable",
        site.python,
    ]
    output = run(*mypy, "--follow-imports=silent", "-c", code, cwd=project.root).stdout
    assert "tuple[bytes, int]" in output.replace("builtins.", "")


def test_uv_sync_in_two_environments(tmp_path, wheelhouse):
    project = sample(Project(tmp_path / "project"))
    sync = ["uv", "sync", "--python", sys.executable, "--no-index", "--find-links", wheelhouse]
    env = {"UV_CACHE_DIR": tmp_path / "cache", "VIRTUAL_ENV": None}
    run(*sync, cwd=project.root, env=env)
    run(*sync, "-C", "LEVEL=2", cwd=project.root, env=env | {"UV_PROJECT_ENVIRONMENT": ".second"})
    project.write({"src/demo/new.py": "from demo import value"})
    for name, level in {".venv": "1", ".second": "2"}.items():
        result = run(
            project / name / "bin/python", "-c", "import demo.new; print(demo.new.value())", cwd=tmp_path
        )
        assert (result.stdout.strip(), result.stderr) == (level, "")
