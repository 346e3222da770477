"""Pruning and recompressing published CUDA wheels, and the output of other versions of nvcc."""

import json

import pefile
import pytest
from support.commands import run, wheelset, written
from support.compiling import shared_library
from support.cuda import cuda_library, extracted
from support.downloads import wheel_from_pypi
from support.platforms import conda
from support.sums import sum_project
from support.wheels import make_wheel, member

pytestmark = pytest.mark.slow

XGBOOST = """
import numpy, xgboost
x = numpy.arange(40.0).reshape(-1, 1)
model = xgboost.train({}, xgboost.DMatrix(x, label=x[:, 0] > 19), 20)
print(xgboost.build_info()["USE_CUDA"], model.predict(xgboost.DMatrix(x)).round().sum())
"""
CATBOOST = """
import catboost
x = [[number // 20] for number in range(40)]
model = catboost.CatBoostClassifier(20, verbose=False, allow_writing_files=False).fit(x, [n for n, in x])
print(True, float(sum(model.predict_proba(x)[:, 1] > 0.5)))
"""
FAISS = """
import faiss, numpy
index = faiss.IndexFlatL2(1)
index.add(numpy.arange(40, dtype="float32").reshape(-1, 1))
print(hasattr(faiss, "GpuIndexFlatL2"), float(index.search(numpy.array([[20.2]], "float32"), 1)[1][0, 0]))
"""


def edit(wheel, folder, *flags):
    (result,) = written(wheelset("edit", wheel, "-o", folder, *flags))
    return result


def old_cuobjdump(version):
    """The newest one refuses some of what old toolkits wrote."""
    home = conda("linux-64", f"cuda-version={version}", package="cuda-cuobjdump", name=f"cuobjdump-{version}")
    return home / "bin/cuobjdump"


def cuda_binaries(wheel):
    (described,) = json.loads(wheelset("inspect", wheel, "--json").stdout)["wheels"]
    return [binary["path"] for binary in described["binaries"] if binary["gpu"]], described["savings"]


@pytest.mark.parametrize(
    ("requirement", "flags", "kept", "code"),
    [
        ("xgboost==3.2.0", ["--gpu-archs=9.0"], ["sm_90.cubin"], XGBOOST),
        (
            "catboost==1.2.10",
            ["--gpu-archs=8.6;10.0", "--gpu-compress"],
            ["sm_86.cubin", "sm_90.ptx"],
            CATBOOST,
        ),
        ("faiss-gpu-cu12==1.14.1.post1", ["--gpu-archs=8.9"], ["sm_80.cubin"], FAISS),
    ],
    ids=["xgboost", "catboost", "faiss"],
)
def test_a_published_wheel_keeps_exactly_those_images_and_works(
    site, tmp_path, requirement, flags, kept, code
):
    wheel = wheel_from_pypi(requirement)
    pruned = edit(wheel, tmp_path, *flags)
    paths, savings = cuda_binaries(wheel)
    assert paths
    for path in paths:
        program = old_cuobjdump("12.1") if requirement.startswith("catboost") else None
        expected = [image for image in extracted(member(wheel, path), program) if image[0] in kept]
        assert {name for name, _ in expected} == set(kept)
        assert extracted(member(pruned, path)) == expected
    if requirement.startswith("xgboost"):
        assert pruned.stat().st_size * 3 < wheel.stat().st_size
        saved = wheel.stat().st_size - pruned.stat().st_size
        assert savings["gpu-archs"]["9.0"] == pytest.approx(saved, rel=0.1)
    run("uv", "pip", "install", "--python", site.python, pruned)
    wheelset("check", pruned)
    assert site.execute(code) == "True 20.0"


def as_elf(wheel, folder):
    """The DLL's section in a file that cuobjdump reads on Linux."""
    dll = pefile.PE(data=member(wheel, ".dll"), fast_load=True)
    (section,) = [section for section in dll.sections if section.Name == b".nv_fatb"]
    (folder / "section").write_bytes(section.get_data()[: section.Misc_VirtualSize])
    library = shared_library(folder / "lib.so", "")
    run("objcopy", "--add-section", f".nv_fatbin={folder / 'section'}", library)
    return library.read_bytes()


def test_a_windows_wheel(tmp_path):
    wheel = wheel_from_pypi("xgboost==3.2.0", "--platform=win_amd64")
    pruned = edit(wheel, tmp_path, "--gpu-archs=9.0")
    expected = [image for image in extracted(as_elf(wheel, tmp_path)) if image[0] == "sm_90.cubin"]
    assert expected
    assert extracted(as_elf(pruned, tmp_path)) == expected
    assert pruned.stat().st_size * 3 < wheel.stat().st_size


def test_relocatable_code_from_eight_versions_of_nvcc(tmp_path):
    """bitsandbytes has a library for each CUDA from 11.8 to 13."""
    wheel = wheel_from_pypi("bitsandbytes==0.51.0")
    pruned = edit(wheel, tmp_path, "--gpu-archs=8.6", "--gpu-compress")
    paths, _ = cuda_binaries(wheel)
    libraries = [path for path in paths if "cuda" in path]
    assert len(libraries) == 8
    for path in libraries:
        expected = [image for image in extracted(member(wheel, path)) if image[0] == "sm_86.cubin"]
        assert extracted(member(pruned, path)) == expected


@pytest.mark.parametrize("version", ["12.0", "12.8"])
def test_another_nvcc(project, tmp_path, version):
    home = conda("linux-64", f"cuda-version={version}", package="cuda-nvcc-impl", name=f"nvcc-{version}")
    nvcc = home / "bin/nvcc"
    for index, flags in enumerate([[], ["-Xfatbin=-compress-all"], ["-G"], ["-rdc=true"]]):
        folder = tmp_path / str(index)
        library = cuda_library(
            folder, {"wave": ["sm_70", "sm_80", "compute_80", "sm_90a"]}, *flags, nvcc=nvcc
        )
        wheel = make_wheel(folder, {"demo/libk.so": library}, tag="py3-none-linux_x86_64")
        pruned = edit(wheel, folder / "out", "--gpu-archs=8.6+PTX", "--gpu-compress")
        program = old_cuobjdump("12.8")
        expected = [image for image in extracted(library, program) if image[0].startswith("sm_80")]
        assert {name for name, _ in expected} == {"sm_80.cubin", "sm_80.ptx"}
        assert extracted(member(pruned, ".so"), program) == expected

    sum_project(project, "extension", 1, 'cuda-compress = "size"\ncuda-archs = "9.0"', ".cu")
    project.write({"src/k.cu": "__global__ void k(int *x) { *x = 1; }"})
    wheel = project.build("--no-repair", env={"CUDACXX": nvcc})
    assert (b"\x28\xb5\x2f\xfd" in member(wheel, ".so")) == (version == "12.8")
