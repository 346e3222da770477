"""CUDA and HIP. All but one test compile, link and inspect, and need no GPU."""

import re
import shutil

import pytest
from support import need, need_module
from support.commands import run, written
from support.compiling import module_source
from support.downloads import wheel_from_pypi
from support.extensions import VALUE, commands, extension
from support.projects import Project
from support.wheels import member, payload, readelf

ARCHS = 'cuda-archs = ["9.0"]'
VERSION = {
    "m.c": module_source("_m", "version()", "int version(void);"),
    "k.cu": '__global__ void k(int *x) { *x = 1; }\nextern "C" int version() { int v = 0; cudaRuntimeGetVersion(&v); return v; }\n',
}
FROM_WHEEL = (
    'libraries.from-wheel = [{ pattern = "libcudart.so*", requirement = "nvidia-cuda-runtime>=13,<14" }]'
)


def test_cudart_comes_from_nvidias_wheel(project, site):
    need("nvcc")
    wheel = extension(project, VERSION, ARCHS, FROM_WHEEL).build()
    assert not any("cudart" in name for name in payload(wheel))
    assert 'pip install "nvidia-cuda-runtime>=13,<14"' in site.install(wheel).execute(VALUE, status=1)
    site.install(wheel_from_pypi("nvidia-cuda-runtime==13.0.*"))
    printed = site.execute(
        VALUE + "; print({line.split()[-1] for line in open('/proc/self/maps') if 'libcudart' in line})"
    )
    assert printed == f"13000\n{{'{site.packages}/nvidia/cu13/lib/libcudart.so.13'}}"


@pytest.mark.parametrize(
    ("distribution", "folder"),
    [
        ("nvidia-cublas", "nvidia/cu13/lib"),
        ("nvidia-cuda-runtime-cu12", "nvidia/cuda_runtime/lib"),
        ("nvidia-cudnn-cu13", "nvidia/cudnn/lib"),
        ("nvidia-nccl-cu12", "nvidia/nccl/lib"),
    ],
)
def test_nvidias_folders_are_known_without_installing_them(project, distribution, folder):
    rule = f'libraries.from-wheel = [{{ pattern = "liba.so", requirement = "{distribution}" }}]\nlibraries.preload = [{{ name = "a", libraries = ["liba.so"] }}]'
    wheel = project.configure(rule, 'version = "1.0"\ndynamic = ["dependencies"]').build()
    assert f"'{folder}/liba.so'".encode() in member(wheel, "_wheelset_loader.py")


def test_relocatable_device_code_and_the_host_compiler(project, site, tmp_path):
    need("nvcc")
    files = VERSION | {
        "a.cu": "__device__ int twice(int x) { return 2 * x; }\n",
        "b.cu": "extern __device__ int twice(int);\n__global__ void b(int *x) { *x = twice(*x); }\n",
    }
    wheel = extension(project, files, ARCHS + "\nrdc = true").build(
        "--build-type=RelWithDebInfo", env={"CUDAHOSTCXX": "g++"}
    )
    assert {"-lineinfo", "-ccbin", "g++"} <= set(commands(project)["a.cu"])
    assert ".nv_fatbin" in readelf(wheel, payload(wheel)[-1], tmp_path, "-SW") and site.install(
        wheel
    ).execute(VALUE).startswith("13")


@pytest.mark.parametrize(
    ("keys", "env", "words"),
    [
        ("", {}, "cuda-archs"),
        ("", {"TORCH_CUDA_ARCH_LIST": "native"}, "must not depend on this machine's GPU"),
        ('flags.cuda = ["-arch=native"]', {}, "must not depend on this machine's GPU"),
        (ARCHS, {"TORCH_CUDA_ARCH_LIST": "Hoper"}, '"Hopper"?'),
        (ARCHS, {"TORCH_CUDA_ARCH_LIST": "Kepler"}, "cannot compile for"),
        (ARCHS, {"CUDA_HOME": "/nowhere"}, "CUDA_HOME is /nowhere, and there is no nvcc"),
    ],
)
def test_refusals(project, keys, env, words):
    need("nvcc")
    message = extension(project, VERSION, keys).refuse(env=env)
    assert words in message and "compiling" not in message


def test_a_toolkit_of_another_major_version_than_torchs(project, tmp_path):
    """The torch is a stand-in, since only a CPU build is installed."""
    need("nvcc")
    source = "__version__ = '2.13.0+cu118'\nclass _C:\n    _GLIBCXX_USE_CXX11_ABI = True\nclass version:\n    cuda, hip = '11.8', None\n"
    home = Project(tmp_path / "site").write(
        {
            "torch/__init__.py": source,
            "torch/utils/cpp_extension.py": "'-std=c++17'",
            "torch-2.13.0.dist-info/METADATA": "Name: torch\nVersion: 2.13.0+cu118\n",
        }
    )
    assert "was built for cuda 11.8, and the toolkit" in extension(
        project, VERSION, ARCHS + '\nuses = ["torch"]'
    ).refuse(env={"PYTHONPATH": home.root})


@pytest.mark.slow
def test_a_kernel_with_atens_headers_loads_beside_cpu_torch(project, site):
    need("nvcc")
    need_module("torch")
    kernel = "#include <c10/util/Half.h>\n__global__ void twice(c10::Half *x) { *x = *x + *x; }\n"
    wheel = extension(project, VERSION | {"h.cu": kernel}, ARCHS + '\nuses = ["torch"]').build()
    assert site.share("torch").install(wheel).execute(VALUE).startswith("13")


def test_hip(project, site):
    need("hipcc")
    files = {
        "m.c": module_source("_m", "version() > 0", "int version(void);"),
        "k.hip": '#include <hip/hip_runtime.h>\n__global__ void k(int *x) { *x = 1; }\nextern "C" int version() { return HIP_VERSION; }\n',
    }
    assert "PYTORCH_ROCM_ARCH" in extension(project, files).refuse()
    wheel = project.install_build(env={"PYTORCH_ROCM_ARCH": "gfx906;gfx90a"})
    assert set(re.findall(rb"amdhsa--(gfx\w+)", member(wheel, ".so"))) >= {b"gfx906", b"gfx90a"}
    assert site.install(wheel).execute(VALUE) == "1"


LAUNCH = """__global__ void k(int *x) { *x = 42; }
extern "C" int version() { int *x, v = 0; cudaMalloc(&x, 4); k<<<1, 1>>>(x); cudaMemcpy(&v, x, 4, cudaMemcpyDeviceToHost); return v; }"""


@pytest.fixture
def capability():
    """That of this machine's first GPU, such as 9.0."""
    # Not `need`: CI has no GPU, and that is no fault of its set-up.
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    has_tools = shutil.which("nvcc") and shutil.which("nvidia-smi")
    found = re.match(r"\d+\.\d", run(*query, status=None).stdout) if has_tools else None
    if not found:
        pytest.skip("this machine has no NVIDIA GPU")
    return found[0]


def test_a_kernel_runs_on_a_gpu(project, site, capability):
    assert site.install(extension(project, VERSION | {"k.cu": LAUNCH}).install_build()).execute(VALUE) == "42"


@pytest.mark.parametrize("keys", ["", "rdc = true", 'cuda-compress = "speed"'])
@pytest.mark.parametrize("code", ["its own cubin", "PTX"])
def test_a_pruned_and_recompressed_kernel_runs_on_a_gpu(project, site, capability, keys, code):
    archs = f"7.5;{capability};12.1" if code == "its own cubin" else "7.5+PTX;12.1"
    wheel = extension(project, VERSION | {"k.cu": LAUNCH}, keys).build(env={"TORCH_CUDA_ARCH_LIST": archs})
    prune = f"--gpu-archs={capability}"
    for label, flags in {
        "pruned": [prune],
        "zstd": ["--gpu-compress"],
        "both": [prune, "--gpu-compress"],
    }.items():
        (edited,) = written(project.run("edit", wheel, f"--local={label}", *flags), project.root)
        assert site.install(edited).execute(VALUE) == "42"


@pytest.mark.slow
def test_nvcc_hands_cppflags_to_its_host_compiler_and_takes_torchs_keywords(project):
    need("nvcc")
    files = {"m.c": module_source("_m"), "k.cu": '#include "in.h"\nstatic_assert(A + B + IN == 6, "");\n'}
    project.write({"my headers/in.h": "#define IN 3\n"})
    flags = (
        "-Wdate-time -Wformat -Werror=format-security -Wp,-DA=1 -D B=2 -Wa,--noexecstack -iquote 'my headers'"
    )
    extension(project, files).build(env={"CPPFLAGS": flags, "TORCH_CUDA_ARCH_LIST": "Common"})
    assert "-arch=all-major" in commands(project)["k.cu"]
