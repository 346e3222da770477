"""Small setuptools projects, and what `wheelset init` makes of them."""

from textwrap import dedent

from wheelset.config.project import parse_toml

MODULE = "import demo._m; print(demo._m.value())"
"""Code that shows the native module of such a project in use."""


def script(arguments, before=""):
    return f"from setuptools import Extension, setup\n{dedent(before)}\nsetup(name='demo', {arguments})\n"


def migrate(project, files, **more):
    """The new pyproject.toml, and what init printed."""
    said = project.write(files).run("init", "--yes", **more).stderr
    return parse_toml((project / "pyproject.toml").read_text()), said


def moved(project, files, **more):
    """Its `[tool.wheelset]` table, for a project with the package `demo`. Nothing may name this machine."""
    data, _ = migrate(project, {"demo/__init__.py": "", **files}, **more)
    text = (project / "pyproject.toml").read_text()
    assert "wheelset-init-" not in text
    assert "site-packages" not in text
    return data["tool"]["wheelset"]
