"""Extensions that are built against torch."""

import json
import sys

import pytest
from support import need, need_module
from support.commands import run
from support.compiling import module_source
from support.extensions import LIGHT, commands, extension
from support.projects import Project
from support.wheels import payload, requires

from wheelset.runtime.loader import _satisfies

STABLE_OP = """
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>
int64_t count(torch::stable::Tensor tensor) { return tensor.numel(); }
STABLE_TORCH_LIBRARY(demo, m) { m.def("count(Tensor t) -> int"); }
STABLE_TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("count", TORCH_BOX(&count)); }
"""


@pytest.fixture(autouse=True)
def _torch():
    need_module("torch")


@pytest.fixture(scope="module")
def version():
    from importlib.metadata import version

    need_module("torch")
    return version("torch")


def impostor(folder, version, abi=True):
    """Stands in for a torch that differs from the installed one, of which there is only one here."""
    Project(folder).write(
        {"torch/__init__.py": f"__version__ = {version!r}\nclass _C:\n    _GLIBCXX_USE_CXX11_ABI = {abi}\n"}
    )
    return {"PYTHONPATH": folder, "PYTHONDONTWRITEBYTECODE": "1"}


def test_a_stable_operator_runs_and_is_bounded_below(project, site, tmp_path):
    extension(
        project,
        {"m.c": module_source("_m"), "op.cpp": STABLE_OP},
        'uses = ["torch-stable"]\ntorch-minimum = "2.10"',
        'python-tag = "cp310-abi3"',
    )
    wheel = project.build()
    assert (
        requires(wheel) == ["torch>=2.10"]
        and "-DTORCH_TARGET_VERSION=0x020a000000000000" in commands(project)["op.cpp"]
    )
    assert "which is not installed" in site.install(wheel).execute("import demo._m", status=1)
    assert (
        site.share("torch").execute("import demo._m, torch; print(torch.ops.demo.count(torch.ones(2, 3)))")
        == "6"
    )
    assert 'torch 2.9.1 is installed. Run `pip install "torch>=2.10"`' in site.execute(
        "import demo._m", status=1, env=impostor(tmp_path / "old", "2.9.1")
    )


def test_the_pin_the_guard_and_one_openmp_runtime(project, site, tmp_path, version):
    files = LIGHT | {"omp.c": "#include <omp.h>\nint threads(void) { return omp_get_max_threads(); }\n"}
    wheel = extension(project, files, 'uses = ["torch", "openmp"]').build()
    assert requires(wheel) == [f"torch=={version.partition('+')[0]}"] and not any(
        ".libs/" in name for name in payload(wheel)
    )
    code = "import demo._m as m; print(m.value(), len({line.split()[-1] for line in open('/proc/self/maps') if 'libgomp' in line}))"
    assert site.share("torch").install(wheel).execute(code) == "1 1"
    message = site.execute("import demo._m", status=1, env=impostor(tmp_path / "other", "2.4.0+cu121"))
    assert (
        f"built against torch {version}, and torch 2.4.0+cu121 is installed" in message
        and "undefined symbol" not in message
    )
    assert "_GLIBCXX_USE_CXX11_ABI=1" in site.execute(
        "import demo._m", status=1, env=impostor(tmp_path / "abi", version, abi=False)
    )
    assert requires(
        project.edit("pyproject.toml", "[tool.wheelset]", '[tool.wheelset]\npins.torch = "local"').build()
    ) == [f"torch=={version}"]
    assert "asking torch" not in project.log and "no work to do" in project.log


@pytest.mark.slow
def test_our_flags_agree_with_cpp_extension(project, tmp_path):
    need("nvcc")
    files, archs = LIGHT | {"k.cu": "__global__ void k() {}"}, "Ampere;9.0a 12.0+PTX"
    extension(project, files, 'uses = ["torch"]').install_build(env={"TORCH_CUDA_ARCH_LIST": archs})
    script = """
import json, setuptools, torch.utils.cpp_extension as ce
seen = {}
def record(**call):
    seen.update(flags=call["cflags"] + call["post_cflags"], nvcc=ce.COMMON_NVCC_FLAGS + ce._get_cuda_arch_flags(), libraries=module.libraries)
    print(json.dumps(seen))
    raise SystemExit
ce._write_ninja_file_and_compile_objects = record
module = ce.CppExtension("demo._m", ["m.cpp"])
setuptools.setup(name="x", ext_modules=[module], cmdclass={"build_ext": ce.BuildExtension}, script_args=["-q", "build_ext"])
"""
    folder = Project(tmp_path / "theirs").write(LIGHT)
    theirs = json.loads(
        run(
            sys.executable, "-c", script, cwd=folder.root, env={"TORCH_CUDA_ARCH_LIST": archs}
        ).stdout.splitlines()[-1]
    )
    ours = commands(project)
    decisive = {
        flag
        for flag in theirs["flags"]
        if flag.startswith(("-std=", "-DTORCH", "-D_GLIBCXX", "-DPYBIND")) or "/torch/" in flag
    }
    assert len(decisive) >= 5 and decisive <= {flag.removesuffix("=1") for flag in ours["m.cpp"]} | set(
        ours["m.cpp"]
    )
    assert set(theirs["nvcc"]) <= set(ours["k.cu"]) and {
        flag for flag in ours["k.cu"] if "gencode" in flag
    } <= set(theirs["nvcc"])
    (ninja,) = project.root.glob("build/wheelset/*/extensions/*/build.ninja")
    assert all(f" -l{name} " in ninja.read_text() for name in theirs["libraries"])


def test_an_sdist_needs_no_torch_and_a_wheel_asks_for_it(project, site, tmp_path):
    extension(project, LIGHT, 'uses = ["torch"]')
    bare = site.share("packaging", "platformdirs", "pyproject-metadata", "pathspec", "tomli").python
    assert project.call_hook("build_sdist", tmp_path, python=bare) == "demo-1.0.tar.gz"
    assert project.call_hook("get_requires_for_build_wheel", python=bare) == ["torch"]
    assert "pip install torch" in project.call_hook("build_wheel", tmp_path, python=bare, status=1)


def test_a_torch_that_an_isolated_build_fetched_is_warned_of(project, tmp_path):
    """The environment is laid out as pip does it, with a torch that is small enough to mirror."""
    import importlib.util

    home = Project(tmp_path / "pip-build-env-x")
    real = importlib.util.find_spec("torch").submodule_search_locations[0]
    impostor(home.root, "2.13.0")
    home.append("class version:\n    cuda = hip = None", "torch/__init__.py").write(
        {
            "torch/utils/cpp_extension.py": "'-std=c++17'",
            "torch-2.13.0.dist-info/METADATA": "Name: torch\nVersion: 2.13.0\n",
        }
    )
    (home / "torch/lib").symlink_to(f"{real}/lib")
    extension(project, LIGHT, 'uses = ["torch"]').install_build(env={"PYTHONPATH": home.root})
    assert "has fetched its own torch 2.13.0" in project.log and "--no-build-isolation" in project.log


@pytest.mark.slow
def test_cmake_finds_torch(project, site):
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(d CXX)\nfind_package(Torch REQUIRED)\nfind_package(Python REQUIRED COMPONENTS Development.Module)\nPython_add_library(_m MODULE WITH_SOABI m.cpp)\ntarget_link_libraries(_m PRIVATE torch)\ninstall(TARGETS _m DESTINATION demo)\n"
    wheel = (
        project.write(LIGHT | {"CMakeLists.txt": lists})
        .configure('pins.torch = "minor"', 'version = "1.0"\ndynamic = ["dependencies"]')
        .build()
    )
    assert site.share("torch").install(wheel).execute("import demo._m as m; print(m.value())") == "1"


@pytest.mark.parametrize(
    ("installed", "wanted", "fits"),
    [
        ("2.13.0a0+git1", "==2.13.0", False),
        ("2.9.1", ">=2.10", False),
        ("2.13.0+cu130", "==2.13.0+cpu", False),
        ("2.130.0", "==2.13.*", False),
        ("2.14.0.dev1+cpu", ">=2.10", True),
    ],
)
def test_torch_versions_that_are_close(installed, wanted, fits):
    assert _satisfies(installed, wanted) == fits
