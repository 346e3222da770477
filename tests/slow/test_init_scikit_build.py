"""Published projects of scikit-build and scikit-build-core, moved by `wheelset init` alone."""

import fnmatch
import sys
import tarfile

import pytest
from support import need, need_module
from support.commands import run
from support.downloads import sdist_from_pypi
from support.wheels import payload

from wheelset.config.project import parse_toml

pytestmark = pytest.mark.slow

SDISTS = {
    "rapidfuzz==4.0.1": "e8605966c19d216f498e28e8f52ff9f9446dfb2df75666869bf5a8140d50216a",
    "lightgbm==4.7.0": "f8e20f682c9aabd000bcf4a7ed8aa6f473c1adfecccae34ec24e823d156f4af0",
    "pupil-apriltags==1.0.4.post11": "18980da3d3a341e94401cac341768dd453c992d9f0e19a9e6dfdd5c326ff46c4",
    "jarowinkler==1.2.3": "af28ea284cfbd1b21b29ff94b759f20e94e4f7c06f424b0b4702e701c2a21668",
    "onnx==1.24.0": "71c1e22aaca5228f64475bdc6b0ae95b71156967fcc0a0792df23ec186d46350",
}
# Optimizing would only make the tests slower. A compiler cache, if there is one, makes a second run short.
QUICKLY = {
    "CMAKE_ARGS": "-DCMAKE_C_FLAGS_RELEASE=-O0 -DCMAKE_CXX_FLAGS_RELEASE=-O0",
    "WHEELSET_LAUNCHER": None,
}


def moved(requirement, folder):
    need("gcc", "g++")
    project = sdist_from_pypi(requirement, SDISTS[requirement], folder)
    project.run("init", "--yes", "--timeout", "600")
    return project


def required(project):
    tool = parse_toml((project / "pyproject.toml").read_text())["tool"]["wheelset"]
    return [pattern for table in (tool, *tool.get("when", ())) for pattern in table.get("require", ())]


def test_rapidfuzz_runs_its_compiled_scorers(tmp_path, site):
    project = moved("rapidfuzz==4.0.1", tmp_path)
    assert len(required(project)) == 5
    site.uv("install", project.build(env=QUICKLY))
    code = """
        from rapidfuzz.fuzz import ratio
        print(type(ratio).__name__, ratio("abcd", "abce"))
    """
    # Where a module is missing, it falls back on a Python function.
    assert site.execute(code) == "cython_function_or_method 75.0"


def test_lightgbm_trains(tmp_path, site):
    project = moved("lightgbm==4.7.0", tmp_path)
    wheel = project.build(env=QUICKLY)
    (pattern,) = required(project)
    assert fnmatch.filter(payload(wheel), pattern) == ["lightgbm/lib/lib_lightgbm.so"]
    assert not list(project.root.glob("*/lib/*.so"))
    site.uv("install", wheel)
    code = """
        import lightgbm, numpy
        x = numpy.random.default_rng(0).random((500, 3))
        y = x[:, 0] > 0.5
        model = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(x, y), 20)
        print(((model.predict(x) > 0.5) == y).mean())
    """
    assert float(site.execute(code)) > 0.98


def test_pupil_apriltags_finds_a_tag(tmp_path, site):
    project = moved("pupil-apriltags==1.0.4.post11", tmp_path)
    assert required(project)
    site.uv("install", project.build(env=QUICKLY))
    # The sixteen bits of the first tag of the family 16h5, inside a black frame on white.
    code = """
        import numpy, os, pupil_apriltags
        bits = numpy.array([int(bit) for bit in f"{0x231B:016b}"]).reshape(4, 4)
        tag = numpy.pad(numpy.pad(bits, 1), 3, constant_values=1)
        image = numpy.kron(tag * 255, numpy.ones((20, 20))).astype("uint8")
        detector = pupil_apriltags.Detector(families="tag16h5")
        print([found.tag_id for found in detector.detect(image)], flush=True)
        # Its destructor frees the family, and then the detector, which writes to that family.
        os._exit(0)
    """
    assert site.execute(code) == "[0]"


def test_jarowinkler_finds_the_headers_of_its_build_requirement(tmp_path, site):
    project = moved("jarowinkler==1.2.3", tmp_path)
    assert "{site.rapidfuzz-capi}" in (project / "pyproject.toml").read_text()
    site.install(project.build("--python", sys.executable, env=QUICKLY))
    code = "from jarowinkler import jaro_similarity as f; print(type(f).__name__, f('ab', 'ab'))"
    assert site.execute(code) == "cython_function_or_method 1.0"


def test_the_sdist_of_onnx_keeps_its_files(tmp_path):
    need_module("scikit_build_core")
    project = sdist_from_pypi("onnx==1.24.0", SDISTS["onnx==1.24.0"], tmp_path)
    project.write({"notes.txt": "The allow-list leaves this out."})
    code = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", code, tmp_path / "old", cwd=project.root)
    # Without --yes or a terminal, CMake does not run. It would download protobuf.
    project.run("init", input="y\n")

    def members(archive):
        with tarfile.open(archive) as tar:
            return {item.name.partition("/")[2] for item in tar if item.isfile()}

    old = members(*tmp_path.glob("old/*.tar.gz"))
    assert len(old) > 900
    assert members(project.build("--sdist")) == old | {"wheelset-sdist.json"}
