"""`gpu-archs`, `cuda-compress` and `file-cuda-archs` in a project."""

import json

import pytest
from support import need
from support.compiling import CompilerLog
from support.cuda import KERNEL, image_names
from support.extensions import value_of
from support.sums import sum_project, term
from support.wheels import member

ZSTD = b"\x28\xb5\x2f\xfd"
VARIANTS = """
cuda-compress = "size"
settings.repair = false
variants.ampere = { local = "sm80", gpu-archs = ["8.0"] }
variants.hopper = { local = "sm90", gpu-archs = "9.0+PTX" }
variants.other = { local = "other", gpu-archs = ["7.5"], toolkit = "cuda" }
matrix.variant = ["ampere", "hopper", "other"]
"""


@pytest.fixture(autouse=True)
def _nvcc():
    need("nvcc")


def with_kernels(project, kind, count, keys="", tool=""):
    sum_project(project, kind, count, keys, ".cu", tool)
    kernels = {
        f"src/s{n}.cu": term(n, before=KERNEL.replace("NAME", f"kernel{n}")) for n in range(1, count + 1)
    }
    return project.write(kernels)


@pytest.mark.parametrize("kind", ["extension", "cmake"])
def test_variants_are_cut_from_one_compile(project, site, tmp_path, kind):
    log = CompilerLog(tmp_path)
    with_kernels(project, kind, 1, tool=VARIANTS)
    ampere, hopper = project.build_all("--variant=ampere", "--variant=hopper", env=log.env)
    assert log.take().count("s1.cu") == 1
    assert image_names(ampere) == ["sm_80.cubin"]
    assert image_names(hopper) == ["sm_90.cubin", "sm_90.ptx"]
    assert member(hopper, ".so").count(ZSTD) == 2
    assert json.loads(member(hopper, "wheelset-build.json"))["gpu-archs"] == ["9.0+PTX"]
    assert value_of(site, project.install_build({"variant": "ampere"})) == "1"


def test_standard_variants_are_cut_too(project):
    tool = """
    settings.repair = false
    variants.sm80 = { properties = ["nvidia :: sm_arch :: 80_real"], gpu-archs = "8.0" }
    variants.sm90 = { properties = ["nvidia :: sm_arch :: 90_real"], gpu-archs = "9.0" }
    """
    *wheels, _ = with_kernels(project, "extension", 1, tool=tool).build_all("--variant=all")
    assert [wheel.stem.rpartition("-")[2] for wheel in wheels] == ["sm80", "sm90"]
    assert [image_names(wheel) for wheel in wheels] == [["sm_80.cubin"], ["sm_90.cubin"]]
    assert project.log.count("compiling src/s1.cu") == 1


def test_a_matrix_has_one_job_for_them(project):
    jobs = with_kernels(project, "extension", 1, tool=VARIANTS).plan("--matrix")["jobs"]
    assert [job["arguments"] for job in jobs] == ["--variant=ampere --variant=hopper", "--variant=other"]


def test_a_source_may_have_its_own_architectures_and_no_other_may_lack_one(project):
    keys = 'file-cuda-archs."src/s2.cu" = ["9.0a"]\ncuda-compress = "none"\nunity = 2'
    with_kernels(project, "extension", 2, keys, VARIANTS)
    wheel = project.build("--variant=ampere")
    assert image_names(wheel) == ["sm_80.cubin", "sm_90a.cubin"]
    assert ZSTD not in member(wheel, ".so")
    message = project.refuse("--variant=ampere", env={"TORCH_CUDA_ARCH_LIST": "9.0"})
    assert "kernel1" in message
    assert "nothing for 8.0" in message


def test_max_size_says_what_pruning_would_save(project):
    tool = 'max-size = "1 kB"\nsettings.repair = false'
    with_kernels(project, "extension", 1, 'cuda-archs = ["8.0", "9.0"]', tool)
    assert "wheelset edit --gpu-archs 9.0" in project.refuse()


@pytest.mark.parametrize(
    ("keys", "tool", "words"),
    [
        ("", 'gpu-archs = ["90"]', "not a GPU architecture"),
        ("", 'cuda-compress = "small"', "size"),
        ('cuda-archs = "9.0"\nfile-cuda-archs."module.c" = "9.0"', "", "matches none of its CUDA sources"),
    ],
)
def test_mistakes_are_refused(project, keys, tool, words):
    assert words in with_kernels(project, "extension", 1, keys, tool).refuse()
