"""cffi, SWIG and Cython projects from PyPI, with only their pyproject.toml written."""

import pytest
from support import need_module
from support.downloads import sdist_from_pypi
from support.projects import BUILD_SYSTEM
from support.wheels import payload

pytestmark = pytest.mark.slow


def convert(project, name, tool, dependencies="[]"):
    (project / "setup.py").unlink()
    table = f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {dependencies}\n'
    return project.write({"pyproject.toml": f"{BUILD_SYSTEM}{table}\n[tool.wheelset]\n{tool}"})


def test_cmarkgfm_builds_from_its_cffi_builder(tmp_path, site):
    need_module("cffi", "setuptools")
    project = sdist_from_pypi(
        "cmarkgfm==2025.10.22", "5bec61007b65b919488442c838c58a6c8bf4741f5103c593b2ef180d39818eda", tmp_path
    )
    tool = """
build-requires = ["setuptools"]
[[tool.wheelset.extensions]]
name = "cmarkgfm._cmark"
sources = ["src/cmarkgfm/build_cmark.py:ffibuilder"]
"""
    wheel = convert(project, "cmarkgfm", tool, '["cffi"]').build("--build-type=Debug")
    site.install(wheel).share("cffi")
    code = "import cmarkgfm; print(cmarkgfm.github_flavored_markdown_to_html('~~a~~'))"
    assert site.execute(code) == "<p><del>a</del></p>"


def test_box2d_builds_from_its_swig_interfaces(tmp_path, site):
    need_module("swig")
    project = sdist_from_pypi(
        "box2d-py==2.3.8", "bdacfbbc56079bb317548efe49d3d5a86646885cc27f4a2ee97e4b2960921ab7", tmp_path
    )
    tool = """
packages = { Box2D = "library/Box2D" }
[[tool.wheelset.extensions]]
name = "Box2D._Box2D"
sources = ["Box2D/*.i", "Box2D/**/*.cpp"]
include-dirs = ["."]
flags.swig = ["-small", "-O", "-includeall", "-ignoremissing", "-globals", "b2Globals", "-keyword", "-D_SWIG_KWARGS"]
"""
    wheel = convert(project, "box2d-py", tool).build("--build-type=Debug")
    assert "Box2D/Box2D.py" in payload(wheel)
    code = """
        import Box2D
        world = Box2D.b2World(gravity=(0, -10))
        body = world.CreateDynamicBody(position=(0, 0))
        world.Step(0.1, 1, 1)
        print(round(body.linearVelocity.y, 3))
    """
    assert site.install(wheel).execute(code) == "-1.0"


def test_pyclipper_builds_with_cython_as_cxx(tmp_path, site):
    need_module("Cython")
    project = sdist_from_pypi(
        "pyclipper==1.4.0", "9882bd889f27da78add4dd6f881d25697efc740bf840274e749988d25496c8e1", tmp_path
    )
    tool = """
[[tool.wheelset.extensions]]
name = "pyclipper._pyclipper"
sources = ["src/pyclipper/_pyclipper.pyx", "src/clipper.cpp"]
include-dirs = ["src"]
"""
    wheel = convert(project, "pyclipper", tool).build("--build-type=Debug")
    code = "import pyclipper; print(pyclipper.Area([(0, 0), (2, 0), (2, 3), (0, 3)]))"
    assert site.install(wheel).execute(code) == "6.0"
