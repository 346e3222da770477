"""Projects that were written for scikit-build-core, with only their pyproject.toml changed, by `wheelset init`."""

import os
import shutil
import sys

import pytest
from support import need, need_module
from support.commands import run
from support.downloads import sdist_from_pypi
from support.projects import Project
from support.wheels import names, payload

pytestmark = pytest.mark.slow

# All that use its own backend, less dynamic_metadata, whose providers exist only inside its tests.
PACKAGES = """
    abi3_pyproject_ext broken_fallback cmake_generated custom_cmake cython_pxd_editable/pkg1 cython_pxd_editable/pkg2
    filepath_pure fortran_example generate_include importlib_editable multi_build_type namespace_purelib_package
    navigate_editable pep639_pure sdist_config simple_purelib_package simple_pyproject_ext
    simple_pyproject_script_with_flags simple_pyproject_source_dir simplest_c
""".split()  # noqa: SIM905
DOWNSTREAM = ["nanobind_example", "pybind11_example"]
# Its `init` command writes the projects of docs/examples/getting_started.
GETTING_STARTED = ["abi3", "c", "ctypes", "cython", "fortran", "nanobind", "pybind11", "swig"]
# What its own tests build these with.
VARIABLES = {
    "filepath_pure": {
        "SKBUILD_CMAKE_DEFINE": "SOME_DEFINE2=bar;SOME_DEFINE3=baz;SOME_DEFINE4=baz",
        "SKBUILD_CMAKE_ARGS": "-DSOME_ARGS1=baz",
    },
    "simple_pyproject_script_with_flags": {"SKBUILD_CMAKE_ARGS": "-DCMAKE_C_FLAGS=-DFOO=1 -DBAR="},
}


def install_into(folder, *requirements):
    run("uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", folder, *requirements)


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    need("gcc", "g++")
    need_module("scikit_build_core", "Cython", "pybind11", "numpy")
    sha256 = "551b512ec95dcaf83d9b7cbdbf75f3c48a32f957a0c276a278acbe026c1639d3"
    return sdist_from_pypi("scikit-build-core==1.2.1", sha256, tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="module")
def build_env(sdist, tmp_path_factory):
    """Variables that add the projects' build requirements to the test environment."""
    folder = tmp_path_factory.mktemp("requirements") / "site-packages"
    local = [sdist / "tests/packages/custom_cmake/extern", sdist / "tests/packages/cython_pxd_editable/pkg1"]
    copies = [shutil.copytree(path, folder.parent / path.name) for path in local]
    install_into(folder, "nanobind", "swig", *copies)
    return {"PYTHONPATH": folder, "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def files_of(wheel):
    """Without wheelset's build record."""
    return sorted(name for name in names(wheel) if not name.endswith(("/", "/wheelset-build.json")))


def check_same_files(source, tmp_path, env):
    if "fortran" in source.name:
        need("gfortran")
    old = shutil.copytree(source, tmp_path / "old" / source.name, symlinks=True)
    code = "import scikit_build_core.build as backend; backend.build_wheel('dist')"
    run(sys.executable, "-c", code, cwd=old, env=env)
    (theirs,) = old.glob("dist/*.whl")

    project = Project(shutil.copytree(source, tmp_path / "new" / source.name, symlinks=True))
    project.run("init", "--yes")
    assert files_of(project.install_build(env=env)) == files_of(theirs)


@pytest.mark.parametrize("name", PACKAGES)
def test_its_test_packages_give_the_same_files(name, sdist, build_env, tmp_path):
    check_same_files(sdist / f"tests/packages/{name}", tmp_path, build_env | VARIABLES.get(name, {}))


@pytest.mark.parametrize("name", DOWNSTREAM)
def test_its_downstream_examples_give_the_same_files(name, sdist, build_env, tmp_path):
    check_same_files(sdist / f"docs/examples/downstream/{name}", tmp_path, build_env)


@pytest.mark.parametrize("name", GETTING_STARTED)
def test_its_first_examples_give_the_same_files(name, build_env, tmp_path):
    source = tmp_path / name
    run(sys.executable, "-m", "scikit_build_core", "init", "--backend", name, "--name", "example", source)
    # Their entry points have one name, of which scikit-build-core keeps only one.
    if helper := {"cython": "cython-cmake", "fortran": "f2py-cmake"}.get(name):
        install_into(tmp_path / "site-packages", helper)
        build_env = build_env | {"PYTHONPATH": tmp_path / "site-packages"}
    check_same_files(source, tmp_path, build_env)


def migrated_wheel(requirement, sha256, folder, env=None):
    need("gcc", "g++")
    project = sdist_from_pypi(requirement, sha256, folder)
    project.run("init", "--yes")
    # A compiler cache, if there is one, makes a second run short.
    wheel = project.build(env={"WHEELSET_LAUNCHER": None, **(env or {})})
    # It has install rules that lead to its package's source folder.
    assert not list(project.root.glob("*/lib/*.so"))
    return wheel


def test_llama_cpp_python_imports_and_reports_its_backend(tmp_path, site):
    sha256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
    # Optimizing would only make the test slower.
    env = {"CMAKE_ARGS": "-DCMAKE_C_FLAGS_RELEASE=-O0 -DCMAKE_CXX_FLAGS_RELEASE=-O0"}
    wheel = migrated_wheel("llama-cpp-python==0.3.38", sha256, tmp_path, env)
    assert {"llama_cpp/lib/libllama.so", "llama_cpp/lib/libmtmd.so"} <= set(payload(wheel))
    site.uv("install", wheel)
    code = "import llama_cpp; llama_cpp.llama_backend_init(); print(llama_cpp.llama_print_system_info().decode())"
    assert site.execute(code).startswith("CPU : ")
