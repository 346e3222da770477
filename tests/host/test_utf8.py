"""File names do not depend on the locale."""

import sys

import pytest
from support import missing, need
from support.commands import run
from support.projects import Project
from support.wheels import payload

SOURCE = """
    #include <Python.h>
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_m"};
    PyMODINIT_FUNC PyInit__m(void) { return PyModuleDef_Init(&module); }
"""


@pytest.fixture(scope="module", params=["ascii", "iso8859-1"])
def locale(request, tmp_path_factory):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    if request.param != "ascii":
        need("localedef")
        folder = tmp_path_factory.mktemp("locales")
        run("localedef", "-i", "C", "-f", "ISO-8859-1", folder / "latin", status=None)
        env |= {"LC_ALL": "latin", "LOCPATH": folder}
    encoding = run(sys.executable, "-c", "import sys; print(sys.getfilesystemencoding())", env=env).stdout
    if encoding.strip() != request.param:
        missing(f"no locale gives {request.param}")
    return env


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "prøject").configure("""
        exclude = ["*.öut"]
        files = [{ from = "dätä/*.txt", to = "demo/한글" }]
        extensions = [{ name = "demo._m", sources = ["ç/*.c"] }]
    """)
    files = dict.fromkeys(["demo/é.txt", "demo/a.öut", "demo/privé", "dätä/ü.txt"], "")
    project.write({**files, "ç/ñ.c": SOURCE, ".gitignore": "privé\n"}).commit()
    return project


def test_commands_and_hooks_write_what_they_write_in_a_utf8_locale(project, locale):
    wheel = project.build()
    assert [name for name in payload(wheel) if not name.isascii()] == ["demo/é.txt", "demo/한글/ü.txt"]
    assert project.build("-o", "öut", env=locale).read_bytes() == wheel.read_bytes()
    name = project.call_hook("build_sdist", "dist", env=locale)
    from_hook = (project / "dist" / name).read_bytes()
    assert project.build("--sdist").read_bytes() == from_hook
    name = project.call_hook("build_wheel", "dist", env=locale)
    assert "demo/é.txt" in payload(project / "dist" / name)
    project.run("check", wheel, env=locale)
    assert "error: " in project.call_hook("build_wheel", "dist", {"jobs": "x"}, env=locale, status=2)


def test_an_editable_install_imports(project, locale, site):
    project.run("develop", "--python", site.python, "--no-deps", env=locale)
    result = run(site.python, "-c", "import demo._m", cwd=site.root, env=locale)
    assert result.stderr == ""
