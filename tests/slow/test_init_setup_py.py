"""Published projects with a setup.py that does real work, moved by `wheelset init` alone."""

import json
import sys

import pytest
from support import ROOT, need, need_module
from support.commands import run
from support.downloads import sdist_from_pypi
from support.projects import unpack
from support.setup_py import script
from support.wheels import payload

from wheelset.config.project import parse_toml

pytestmark = pytest.mark.slow

SDISTS = {
    "opencc==1.4.2": "47977905f131d7d9cfcec29fba5d841154907e1da73103105a4a68744e0f4f1a",
    "zstandard==0.26.0": "f8512a3ab00919f3a0352a02478b342bf33f6e71909a07e68a30a87b16c96471",
    "bottleneck==1.6.1": "d87fd88e01132b7211131c3d12c242e6f30e36fc95786c97d97c74ae26d4c421",
    "fasttext==0.9.3": "eb03f2ef6340c6ac9e4398a30026f05471da99381b307aafe2f56e4cd26baaef",
    "psutil==7.2.2": "0746f5f8d406af344fd547f1c8daa5f5c33dbc293bb8d6a16d80b4bb88f59372",
    "xxhash==4.1.0": "c9b288e4c1f5dae54417bc8a05e6f6daf505783d916b4783f4dd2f2e7d5db486",
    "lz4==4.4.5": "5f0b9e53c1e82e88c10d7c180069363980136b9d7a8306c4dca4f760d60c39f0",
    "argon2-cffi-bindings==26.2.0": "f21ab89bb9850f32b9ca038d9961424bb0d3669d579cbbbfed068cffa6fc0643",
    "torch-scatter==2.1.2": "69b3aa435f2424ac6a1bfb6ff702da6eb73b33ca0db38fb26989c74159258e47",
}
# Optimizing would only make the tests slower.
QUICKLY = {
    "CFLAGS": "-O0",
    "CXXFLAGS": "-O0",
    "CMAKE_ARGS": "-DCMAKE_C_FLAGS_RELEASE=-O0 -DCMAKE_CXX_FLAGS_RELEASE=-O0",
}


def moved(requirement, folder):
    need("gcc", "g++")
    project = sdist_from_pypi(requirement, SDISTS[requirement], folder)
    assert "next, run" in project.run("init", "--yes", timeout=1200).stderr
    return project


def build(project):
    return project.build(env=QUICKLY, timeout=3000)


def planned_for(project, target):
    """The text of the one extension that would be built."""
    (planned,) = project.plan("--target", target)["builds"]
    assert "unfinished" not in planned["keys"]
    (extension,) = planned["keys"]["extensions"]["value"]
    return json.dumps(extension)


def test_opencc_converts_with_the_dictionaries_that_cmake_made(tmp_path, site):
    site.install(build(moved("opencc==1.4.2", tmp_path)))
    assert site.execute("import opencc; print(ascii(opencc.OpenCC('s2t').convert('\\u6c49')))") == "'\\u6f22'"


def test_both_of_zstandards_backends_work(tmp_path, site):
    site.share("cffi").install(build(moved("zstandard==0.26.0", tmp_path)))
    code = "import zstandard as z; print(z.backend, z.decompress(z.compress(b'a' * 99)) == b'a' * 99)"
    for backend in ("cext", "cffi"):
        assert site.execute(code, env={"PYTHON_ZSTANDARD_IMPORT_POLICY": backend}) == f"{backend} True"


def test_bottleneck_generates_its_sources_in_the_new_build(tmp_path, site):
    project = moved("bottleneck==1.6.1", tmp_path)
    more = tmp_path / "more"
    run(sys.executable, "-m", "pip", "install", "--target", more, "versioneer")
    path = f"{more}:{ROOT / 'src'}"
    wheel = project.build(env=QUICKLY | {"PYTHONPATH": path})
    assert not [
        name for name in payload(wheel) if name.startswith("bottleneck/src/") and name.endswith((".c", ".h"))
    ]
    code = "import bottleneck as b, numpy; print(b.__version__, type(b.nansum).__name__, b.nansum(numpy.array([1, numpy.nan, 2])))"
    assert site.share("numpy").install(wheel).execute(code) == "1.6.1 builtin_function_or_method 3.0"


def test_fasttext_gets_the_flags_of_its_subclass_and_trains(tmp_path, site):
    project = moved("fasttext==0.9.3", tmp_path)
    assert "-march=native" not in (project / "pyproject.toml").read_text()
    (site.root / "lines").write_text("__label__a red\n__label__b blue\n" * 50)
    # With fewer threads, fastText leaves a part of its matrix uninitialised.
    code = "import fasttext; print(sorted(fasttext.train_supervised('lines', thread=12, verbose=0).labels))"
    assert site.share("numpy").install(build(project)).execute(code) == "['__label__a', '__label__b']"


def test_psutil_follows_its_version_and_has_a_module_for_each_platform(tmp_path, site):
    project = moved("psutil==7.2.2", tmp_path)
    wheel = build(project.edit("psutil/__init__.py", '"7.2.2"', '"7.3.10"'))
    # psutil refuses to import if its module was compiled for another version.
    assert site.install(wheel).execute("import psutil; print(psutil._psplatform.cext.version)") == "7310"
    assert "PowrProf" in planned_for(project, "win_amd64")
    on_macos = planned_for(project, "macosx_11_0_arm64")
    assert "IOKit" in on_macos
    assert "PSUTIL_LINUX" not in on_macos


def test_xxhash_is_planned_for_aarch64_without_its_x86_source(tmp_path, site):
    project = moved("xxhash==4.1.0", tmp_path)
    assert "x86dispatch" in planned_for(project, "linux_x86_64")
    assert "x86dispatch" not in planned_for(project, "linux_aarch64")
    assert (
        site.install(build(project)).execute("import xxhash; print(xxhash.xxh32(b'').hexdigest())")
        == "02cc5d05"
    )


def test_lz4_builds_from_the_new_sdist(tmp_path, site):
    project = moved("lz4==4.4.5", tmp_path / "tree")
    project.run("build", "--sdist", "-o", tmp_path)
    site.install(build(unpack(tmp_path / "lz4-4.4.5.tar.gz", tmp_path / "unpacked")))
    code = "import lz4, lz4.frame as f; print(lz4.__version__, f.decompress(f.compress(b'ab')))"
    assert site.execute(code) == "4.4.5 b'ab'"


def test_argon2_builds_as_abi3(tmp_path, site):
    wheel = build(moved("argon2-cffi-bindings==26.2.0", tmp_path))
    assert "-abi3-" in wheel.name
    code = "from _argon2_cffi_bindings import lib; print(lib.argon2_encodedlen(1, 8, 1, 8, 8, lib.Argon2_id) > 0)"
    assert site.share("cffi").install(wheel).execute(code) == "True"


def test_torch_scatter_sums_and_has_its_kernels_behind_an_option(tmp_path, site):
    need_module("torch")
    project = moved("torch-scatter==2.1.2", tmp_path)
    tool = parse_toml((project / "pyproject.toml").read_text())["tool"]["wheelset"]
    assert all(block.get("if") for block in tool["when"] if ".cu" in json.dumps(block))
    assert any(
        "scatter_cuda.cu" in json.dumps(block) for block in tool["when"] if "USE_CUDA" in block.get("if", ())
    )
    code = """
        import torch, torch_scatter
        print(torch_scatter.segment_sum_csr(torch.tensor([1, 2, 4]), torch.tensor([0, 2, 3])).tolist())
    """
    assert site.share("torch").install(build(project)).execute(code) == "[3, 4]"


@pytest.mark.parametrize("requirement", ["setuptools", "setuptools<66"])
def test_a_setuptools_that_cannot_make_wheels_is_no_obstacle(project, site, requirement):
    """A new virtual environment of Python 3.11 has this one."""
    site.pip("install", "setuptools==65.5.0", ROOT)
    project.write({
        "pyproject.toml": f'[build-system]\nrequires = ["{requirement}"]\n',
        "setup.py": script("version='1.2', py_modules=['demo']"),
        "demo.py": "",
    })  # fmt: skip
    run(site.python, "-m", "wheelset", "init", "--yes", cwd=project.root)
    assert payload(project.build()) == ["demo.py"]
