"""ONNX Runtime's published wheel, rebuilt from its files."""

import zipfile

import pytest
from support.commands import run
from support.downloads import wheel_from_pypi
from support.wheels import member, payload

pytestmark = pytest.mark.slow

GENERATED = "onnxruntime/capi/build_and_package_info.py"
TOOL = """
version.file = "onnxruntime/__init__.py"

[[tool.wheelset.generate]]
path = "onnxruntime/capi/build_and_package_info.py"
template = '''
package_name = '{project.name}'
__version__ = '{project.version}'
'''
"""
RUN_A_MODEL = """
import numpy, onnxruntime, onnxruntime.datasets
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("mul_1.onnx"))
(result,) = session.run(None, {"X": numpy.full((3, 2), 2, numpy.float32)})
print(onnxruntime.package_name, onnxruntime.version, result.ravel().tolist())
"""


def test_it_needs_no_hand_written_module_and_runs_a_model_without_a_warning(project, site):
    published = wheel_from_pypi("onnxruntime==1.22.1")
    with zipfile.ZipFile(published) as archive:
        files = [name for name in archive.namelist() if name.startswith("onnxruntime/") and name != GENERATED]
        archive.extractall(project.root, files)
    wheel = project.configure(TOOL, 'dynamic = ["version"]', name="onnxruntime").build()
    assert "warning" not in project.log
    assert set(payload(wheel)) == {name for name in payload(published) if not name.endswith("/")}
    assert member(wheel, GENERATED) == member(published, GENERATED)

    site.install(wheel).share("numpy")
    result = run(site.python, "-W", "error", "-c", RUN_A_MODEL, cwd=site.root)
    assert result.stdout == "onnxruntime 1.22.1 [2.0, 4.0, 6.0, 8.0, 10.0, 12.0]\n"
    assert result.stderr == ""
