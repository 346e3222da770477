"""Builds against NVIDIA's wheels, on a machine whose own CUDA toolkit is hidden."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import missing, need
from support.commands import run, source_env, written
from support.compiling import CompilerLog, module_source
from support.extensions import VALUE, extension
from support.wheels import member, payload

pytestmark = pytest.mark.slow

KERNEL = """
#include <cuda/std/limits>
__global__ void k(int *x) { *x = cuda::std::numeric_limits<int>::max(); }
// The version of the runtime, if the compiler and the headers agree with it.
extern "C" int version() {
    int runtime = 0;
    cudaRuntimeGetVersion(&runtime);
    int compiler = __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10;
    return runtime == compiler && runtime == CUDART_VERSION ? runtime : -1;
}
"""
SOURCES = {"m.c": module_source("_m", "version()", "int version(void);"), "k.cu": KERNEL}
CMAKE = """
cmake_minimum_required(VERSION 3.26)
project(demo C CUDA)
find_package(Python REQUIRED COMPONENTS Development.Module)
find_package(CUDAToolkit REQUIRED)
python_add_library(_m MODULE WITH_SOABI m.c k.cu)
set_target_properties(_m PROPERTIES CUDA_ARCHITECTURES 90-real CUDA_RUNTIME_LIBRARY Shared)
target_link_libraries(_m PRIVATE CUDA::cudart)
install(TARGETS _m DESTINATION demo)
"""
KEYS = 'toolkit = "cuda=={}"\nlocal = "cu{{cuda.major}}{{cuda.minor}}"'
HIDE = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'


@pytest.fixture(scope="module")
def without_cuda():
    """Runs a command in a mount namespace of its own, where empty folders cover the machine's toolkits."""
    folders = {path.resolve() for path in Path("/usr/local").glob("cuda*")}
    prefix = []
    if folders:
        need("unshare")
        prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", HIDE, "sh", *folders, "--"]
        if run(*prefix, "true", status=None).returncode:
            missing("this machine's CUDA cannot be hidden without user namespaces")
    path = [
        folder for folder in os.environ["PATH"].split(os.pathsep) if not shutil.which("nvcc", path=folder)
    ]
    variables = {"PATH": os.pathsep.join(path), "CUDA_HOME": None, "CUDA_PATH": None}

    def call(*command, env=None, **more):
        return run(*prefix, *command, env={**variables, **(env or {})}, **more)

    return call


def write_project(project, kind, version):
    if kind == "cmake":
        return project.write({**SOURCES, "CMakeLists.txt": CMAKE}).configure(KEYS.format(version))
    return extension(project, SOURCES, 'cuda-archs = ["9.0"]', KEYS.format(version))


@pytest.mark.parametrize("kind", ["cmake", "extension"])
def test_one_checkout_builds_for_two_versions(project, site, without_cuda, kind):
    command = [sys.executable, "-m", "wheelset", "build"]
    where = {"cwd": project.root, "env": source_env()}
    write_project(project, kind, "13.0")
    refused = without_cuda(*command, "--cuda-toolkit=system", status=1, **where)
    assert "no such toolkit is present" in refused.stderr

    for minor in (0, 5):
        write_project(project, kind, f"13.{minor}")
        (wheel,) = written(without_cuda(*command, **where), project.root)
        assert f"+cu13{minor}-" in wheel.name
        assert site.install(wheel).execute(VALUE) == f"130{minor}0"
        assert b"NVIDIA" in member(wheel, "EULA.txt")
        (module,) = [name for name in payload(wheel) if "/_m." in name]
        assert os.environ["WHEELSET_CACHE_DIR"].encode() not in member(wheel, module)


@pytest.mark.parametrize(("frontend", "kind", "minor"), [("pip", "cmake", 2), ("uv", "extension", 3)])
def test_an_isolated_build_gets_cuda_from_its_installer(
    project, site, wheelhouse, without_cuda, tmp_path, frontend, kind, minor
):
    write_project(project, kind, f"13.{minor}")
    log = CompilerLog(tmp_path)
    command = [sys.executable, "-m", "pip", "--python", site.python, "install", "--force-reinstall"]
    if frontend == "uv":
        command = ["uv", "pip", "install", "--python", site.python, "--reinstall"]
    command += ["--verbose", "--find-links", wheelhouse, project.root]
    first = without_cuda(*command, env={**log.env, "PYTHONPATH": None})
    assert f"asking the installer for CUDA 13.{minor}" in first.stdout + first.stderr
    assert not list(Path(os.environ["WHEELSET_CACHE_DIR"]).glob(f"toolkits-1/wheels-13.{minor}*"))
    # The environment that held the wheels is gone by now.
    assert site.execute(VALUE) == f"130{minor}0"
    assert "k.cu" in log.take()

    without_cuda(*command, env={**log.env, "PYTHONPATH": None})
    assert log.take() == []


def test_another_toolkit_on_the_machine_does_not_get_in(project, site):
    need("nvcc")
    nvcc = shutil.which("nvcc")
    write_project(project, "cmake", "13.5")
    assert site.install(project.build(env={"CUDACXX": nvcc})).execute(VALUE) == "13050"
    assert "this build is for 13.5" in project.refuse(env={"CMAKE_ARGS": f"-DCMAKE_CUDA_COMPILER={nvcc}"})
    project.configure()
    assert "the project does not declare that it needs CUDA" in project.refuse("--cuda-toolkit=pypi")
