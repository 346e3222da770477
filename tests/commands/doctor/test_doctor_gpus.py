"""GPU code from nvcc, against stand-ins for the drivers' tools."""

import pytest
from support import need
from support.commands import run, wheelset, written
from support.compiling import shared_library
from support.doctor import MODULE, examine, module, summary, unpack_into
from support.wheels import make_wheel

from wheelset.commands.doctor.gpus import find_gpus, runs_on

NVIDIA_SMI = """#!/bin/sh
for capability in {capabilities}; do
    case "$1" in
        *=compute_cap) echo $capability ;;
        *=name) echo Model $capability ;;
        *=driver_version) echo 535.104.05 ;;
    esac
done
"""
ROCMINFO = """#!/bin/sh
echo "Agent 1
  Name:                    AMD EPYC 7763
  Marketing Name:          AMD EPYC 7763
Agent 2
  Name:                    gfx90a
  Marketing Name:          AMD Instinct MI210
      Name:                    amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"
"""


def tool(folder, name, script):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)
    return str(folder)


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    need("nvcc")
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "k.cu").write_text("__global__ void kernel(int *x) { *x = 1; }")
    codes = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90"]
    run("nvcc", "-shared", "-Xcompiler=-fPIC", *codes, "k.cu", "-o", "libk.so", cwd=folder)
    return (folder / "libk.so").read_bytes()


@pytest.mark.parametrize(
    ("capabilities", "expected"),
    [
        ("8.6", []),
        ("12.0", []),
        ("7.5", ["error gpu-architecture"]),
        ("7.5 8.0", ["warning gpu-architecture"]),
        ("", ["note no-gpu"]),
        ("N/A", ["note no-gpu"]),
    ],
)
def test_the_code_must_fit_a_gpu(site, kernels, tmp_path, capabilities, expected):
    unpack_into(site.packages, {"demo/libk.so": kernels})
    path = tool(tmp_path / "bin", "nvidia-smi", NVIDIA_SMI.format(capabilities=capabilities))
    report = examine(site, PATH=path)
    assert summary(report) == expected
    assert report.facts["gpu-code"] == "sm_80, compute_90"


@pytest.mark.parametrize(
    ("flag", "capability", "expected"),
    [
        ("--gpu-archs=8.0", "8.6", []),
        ("--gpu-archs=10.0", "12.0", ["warning gpu-pruned"]),
        ("--gpu-archs=10.0+PTX", "12.0", []),
        ("--gpu-compress", "8.6", ["error gpu-driver"]),
    ],
)
def test_an_edited_wheel_says_what_it_serves(site, kernels, tmp_path, flag, capability, expected):
    wheel = make_wheel(tmp_path, {"demo/libk.so": kernels}, tag="py3-none-linux_x86_64")
    site.install(*written(wheelset("edit", wheel, flag, "--local=edited")))
    path = tool(tmp_path / "bin", "nvidia-smi", NVIDIA_SMI.format(capabilities=capability))
    assert summary(examine(site, PATH=path)) == expected


def test_cuda_code_beside_an_amd_gpu_is_a_warning(site, kernels, tmp_path):
    unpack_into(site.packages, {"demo/libk.so": kernels})
    report = examine(site, PATH=tool(tmp_path / "bin", "rocminfo", ROCMINFO))
    assert report.facts["gpu"] == "AMD Instinct MI210 (gfx90a)"
    assert summary(report) == ["warning gpu-architecture"]


def test_a_driver_that_is_too_old_for_the_cuda_runtime_is_a_warning(site, tmp_path):
    path = tool(tmp_path / "bin", "nvidia-smi", NVIDIA_SMI.format(capabilities="8.6"))
    for major, expected in [(12, []), (13, ["warning gpu-driver"])]:
        runtime = shared_library(tmp_path / f"cuda/libcudart.so.{major}", "int top(void) { return 1; }")
        unpack_into(site.packages, {MODULE: module(tmp_path, runtime)})
        assert summary(examine(site, PATH=path, LD_LIBRARY_PATH=runtime.parent)) == expected


def test_a_tool_that_fails_names_no_gpu(tmp_path):
    failing = "#!/bin/sh\necho 'Failed to initialize NVML: version 535.1'\nexit 18\n"
    assert find_gpus({"PATH": tool(tmp_path, "nvidia-smi", failing)}) == []


@pytest.mark.parametrize(
    ("code", "fits", "does_not_fit"),
    [
        ("sm_80", "sm_80 sm_89", "sm_75 sm_90"),
        ("sm_86", "sm_86 sm_89", "sm_80"),
        ("compute_86", "sm_86 sm_90 sm_120", "sm_80"),
        ("sm_90a", "sm_90", "sm_100"),
        ("compute_100a", "sm_100", "sm_103 sm_120"),
        ("sm_100f", "sm_100 sm_103", "sm_120"),
        ("compute_103f", "sm_103", "sm_100 sm_120"),
        ("gfx90a:xnack-", "gfx90a", "gfx942"),
    ],
)
def test_compatibility(code, fits, does_not_fit):
    gpus = f"{fits} {does_not_fit}".split()
    assert [gpu for gpu in gpus if runs_on(code, gpu)] == fits.split()
