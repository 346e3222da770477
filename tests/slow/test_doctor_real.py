"""`doctor` on published wheels, on the real torch, and on real editable installs."""

import shutil

import pytest
from support import need_module
from support.compiling import module_source
from support.doctor import examine, summary, unpack_into
from support.downloads import wheel_from_pypi
from support.extensions import LIGHT, extension

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "name", ["numpy", "scipy", "pillow", "pyarrow", "onnxruntime", "opencv-python-headless"]
)
def test_a_healthy_install_has_no_findings(site, name):
    site.pip("install", "--no-compile", "--only-binary=:all:", wheel_from_pypi(name))
    assert summary(examine(site, name)) == []


def test_two_flavours_of_opencv_are_found_by_the_import_name(site):
    for name in ("numpy", "opencv-python", "opencv-python-headless"):
        site.install(wheel_from_pypi(name))
    assert "error two-flavours" in summary(examine(site, "cv2"))


def test_torch_itself_is_healthy(site):
    need_module("torch")
    assert summary(examine(site.share("torch"), "torch")) == []


def test_our_own_torch_extension_knows_its_torch(project, site):
    need_module("torch")
    site.install(extension(project, LIGHT, 'uses = ["torch"]').build())
    assert set(summary(examine(site))) == {"error wrong-torch"}
    site.share("torch")
    report = examine(site)
    assert summary(report) == []
    assert "torch" in report.facts["built-against"]

    (shared,) = site.packages.glob("torch-*.dist-info")
    shared.unlink()
    unpack_into(site.packages, {}, "torch", "2.1.0")
    report = examine(site)
    assert summary(report) == ["error wrong-torch"]
    assert "and torch 2.1.0 is installed" in report.findings[0].message


def test_our_own_editable_install_is_followed(project, site):
    extension(project, {"m.c": module_source("_m")})
    wheel = project.install_build(hook="build_editable")
    site.install(wheel)
    assert summary(examine(site)) == []
    shutil.rmtree(project / "build")
    assert summary(examine(site)) == ["error missing-file"]


def test_an_editable_install_by_setuptools_is_followed(project, site):
    setup = "from setuptools import *; setup(name='demo', packages=['demo'], ext_modules=[Extension('demo._m', ['m.c'])])"
    project.write(
        {"setup.py": setup, "demo/__init__.py": "", "m.c": module_source("_m", "top()", "int top();")}
    )
    site.pip("install", "--use-pep517", "-e", project.root)
    assert summary(examine(site)) == ["error undefined-symbol"]
