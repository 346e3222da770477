"""Projects from PyPI, with only their pyproject.toml written or changed."""

import re
import sys

import pytest
from support import ROOT, need, need_module
from support.commands import MPI_ENV, MPIRUN, run
from support.downloads import sdist_from_pypi
from support.projects import BUILD_SYSTEM
from support.wheels import payload, requires

pytestmark = pytest.mark.slow


def from_scikit_build(project, build_requires, tool):
    text = (project / "pyproject.toml").read_text()
    text = re.sub(r"(?ms)^\[(build-system|tool\.scikit-build[^\]]*)\]\n.*?(?=^\[|\Z)", "", text)
    return project.write({"pyproject.toml": BUILD_SYSTEM.replace('"wheelset"', build_requires) + text + tool})


def from_setup_py(project, name, version, tool):
    (project / "setup.py").unlink()
    table = f'[project]\nname = "{name}"\nversion = "{version}"\ndynamic = ["dependencies"]\n'
    return project.write({"pyproject.toml": f"{BUILD_SYSTEM}{table}\n[tool.wheelset]\n{tool}"})


def own_tests(site, project, *shared):
    """Run the project's own tests against what is installed, and return pytest's report."""
    site.share("pytest", *shared)
    (project / "tests").rename(site.root / "tests")
    command = [site.python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests"]
    return run(*command, cwd=site.root, env={"PYTHONPATH": None}).stdout


def test_deflate_builds_and_passes_its_tests(tmp_path, site):
    project = sdist_from_pypi(
        "deflate==0.9.0", "962e0a6f1ea3a94b900a8ea0ce138fa92bfcbafda5b86367104a259ffcd3462b", tmp_path
    )
    tool = """[tool.wheelset]\npython-tag = "cp311-abi3"\nversion = { file = "src/_deflate.c", regex = 'MODULE_VERSION "(?P<value>.*)"' }\n"""
    wheel = from_scikit_build(project, '"wheelset"', tool).build()
    assert wheel.name.startswith("deflate-0.9.0-cp311-abi3-manylinux")
    run("twine", "check", "--strict", wheel, project.build("--sdist"))
    site.uv("install", "--no-index", wheel)
    site.pip("install", "--no-index", "--force-reinstall", wheel)
    run(sys.executable, "-m", "installer", "--validate-record", "all", "--prefix", tmp_path / "prefix", wheel)
    assert "57 passed" in own_tests(site, project)


def test_mapbox_earcut_builds_with_nanobind_and_passes_its_tests(tmp_path, site):
    project = sdist_from_pypi(
        "mapbox-earcut==2.1.0", "fb0c1e43581a635bbaabf4a5149009014d370c515816c4d5a7d8118477f28d48", tmp_path
    )
    regex = r"(?s)MAJOR (?P<major>\d+).*?MINOR (?P<minor>\d+).*?PATCH (?P<patch>\d+)"
    from_scikit_build(
        project,
        '"wheelset", "nanobind>=2.9.2"',
        f"[tool.wheelset.version]\nfile = 'include/version.hpp'\nregex = '{regex}'\n",
    )
    wheel = project.build("--python", sys.executable)
    assert "mapbox_earcut/_core.pyi" in payload(wheel)
    assert "-2.1.0-" in wheel.name
    assert " passed" in own_tests(site.install(wheel), project, "numpy")


def test_torchsort_builds_and_has_correct_gradients(tmp_path, site):
    need_module("torch")
    project = sdist_from_pypi(
        "torchsort==0.1.10", "416a7dd2ab88332b27e98318d7fb2e0243b9fb6f1fffcf77760d63103d70dd04", tmp_path
    )
    tool = 'extensions = [{ name = "torchsort.isotonic_cpu", sources = ["torchsort/isotonic_cpu.cpp"], uses = ["torch", "openmp"] }]'
    site.share("torch").install(from_setup_py(project, "torchsort", "0.1.10", tool).build())
    code = """
        import torch, torchsort
        x = torch.tensor([[8.0, 0, 5, 3, 2]], dtype=torch.double, requires_grad=True)
        print(torchsort.soft_rank(x, regularization_strength=0.1).round().tolist())
        print(torch.autograd.gradcheck(lambda x: torchsort.soft_rank(x, regularization_strength=3.7), (x,)))
    """
    assert site.execute(code) == "[[5.0, 1.0, 4.0, 3.0, 2.0]]\nTrue"


def test_qdldl_builds_and_passes_its_tests(tmp_path, site):
    project = sdist_from_pypi(
        "qdldl==0.1.7.post5", "0b1399e1c49b5bed5aac8fd63ef08ab708d340c37fb426fe00128bc1f36b286e", tmp_path
    )
    tool = """cmake = { source-dir = "c", targets = ["qdldlamd"], install = false, defines.QDLDL_UNITTESTS = false, defines.CMAKE_POLICY_VERSION_MINIMUM = "3.5" }
[[tool.wheelset.extensions]]
name = "qdldl"
sources = ["cpp/*.cpp"]
uses = ["pybind11"]
include-dirs = ["c", "c/qdldl/include"]
libraries = ["{cmake}/out/libqdldlamd.a"]
"""
    site.install(from_setup_py(project, "qdldl", "0.1.7.post5", tool).build()).uv("install", "scipy")
    assert "9 passed" in own_tests(site, project)


def test_kenlm_builds_and_scores_a_sentence(tmp_path, site):
    project = sdist_from_pypi(
        "kenlm==0.3.0", "c4628bb9fb63c8a6f9240035b8b037385cfc404cb72e933cf48878291edac1e8", tmp_path
    )
    tool = """cmake = false
[[tool.wheelset.extensions]]
name = "kenlm"
sources = ["util/*.cc", "lm/*.cc", "util/double-conversion/*.cc", "python/*.cc", "python/kenlm.cpp", "!**/*main.cc", "!**/*test.cc"]
include-dirs = ["."]
defines = { KENLM_MAX_ORDER = 6, HAVE_CLOCKGETTIME = true }
flags.cxx = ["-std=c++11"]
"""
    site.install(from_setup_py(project, "kenlm", "0.3.0", tool).build())
    score = site.execute(
        f"import kenlm; print(kenlm.Model('{project.root}/lm/test.arpa').score('looking on a little more loin'))"
    )
    # The sum of the six words' and the end marker's log probabilities in that file.
    assert float(score) == pytest.approx(
        -0.484652 - 0.348837 - 0.0155266 - 0.00306122 - 0.00181395 - 0.0432557 - 0.6708385, abs=1e-4
    )


def test_mpi4torch_builds_and_sums_across_two_ranks(tmp_path, site):
    need("mpirun", "mpicxx")
    need_module("torch")
    project = sdist_from_pypi(
        "mpi4torch==0.1.3", "ca56059e5e46f82b4009e26c398625b8eaddf8be6d197a9d8004caed7a084cd4", tmp_path
    )
    # Since torch 2.13, autograd nodes are held by intrusive_ptr.
    source = (project / "csrc/extension.cpp").read_text()
    source = re.sub(
        r"(?s)std::shared_ptr<\w+>\s*\(new (\w+)(\(.*?\)),\s*torch::autograd::deleteNode\)",
        r"c10::make_intrusive<\1>\2",
        source,
    )
    project.write({"csrc/extension.cpp": source.replace("std::shared_ptr<", "c10::intrusive_ptr<").encode()})
    tool = 'packages = { mpi4torch = "src" }\nextensions = [{ name = "mpi4torch._mpi", sources = ["csrc/*.cpp"], uses = ["torch", "mpi"] }]'
    wheel = from_setup_py(project, "mpi4torch", "0.1.3", tool).build()
    assert requires(wheel) == ["torch==2.13.0"]
    assert not any(".libs/" in name for name in payload(wheel))
    code = """import sys, torch, mpi4torch
world = mpi4torch.COMM_WORLD
x = torch.tensor([world.rank + 1.0], requires_grad=True)
total = world.Allreduce(x, mpi4torch.MPI_SUM)
total.sum().backward()
sys.stdout.write(f"{world.size} {total.item()} {x.grad.item()}\\n")"""
    assert (
        run(*MPIRUN, site.share("torch").install(wheel).python, "-c", code, env=MPI_ENV).stdout
        == "2 3.0 2.0\n" * 2
    )


def test_wheelset_from_a_git_url_builds_an_example(copy_of, site):
    need("git")
    site.pip("install", f"wheelset[tools] @ git+{ROOT.as_uri()}")
    example = copy_of("framework")
    result = run(site.bin / "wheelset", "build", "--local=none", example.root, env={"PYTHONPATH": None})
    assert "libframework-" in result.stdout
