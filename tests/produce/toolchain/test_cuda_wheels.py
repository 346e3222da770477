"""Taking CUDA from PyPI, with stand-ins for NVIDIA's wheels. tests/slow compiles with the real ones."""

import json
import os
import sys

import pytest
from support.commands import run
from support.plans import failure, plan
from support.wheels import make_wheel, member

from wheelset.config.overrides import Invocation
from wheelset.config.settings import Settings
from wheelset.produce.requirements import isolated_build_requires
from wheelset.resolve.load import load_spec
from wheelset.resolve.toolkit_sources import find_supply
from wheelset.target import Platform, Target

EXTENSION = 'extensions = [{ name = "demo._k", sources = ["k.cu"], cuda-archs = ["9.0"] }]\n'
REQUIREMENT = "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]=={}.*"
PYPI = {"cuda-toolkit": "pypi"}
COMMAND = """
toolkit = "cuda=={}"
commands = [{{ run = ["sh", "probe.sh"], inputs = ["probe.sh"], outputs = ["demo/seen.txt"] }}]
"""
PROBE = '(nvcc --version; cd "$CUDA_HOME"; cat lib64/*.so) > demo/seen.txt\n'


def nvcc(version):
    return f"#!/bin/sh\necho release {version}\n"


@pytest.fixture
def machine(tmp_path):
    """The variables of a machine that has CUDA 12.8."""
    program = tmp_path / "cuda/bin/nvcc"
    program.parent.mkdir(parents=True)
    program.write_text(nvcc("12.8"))
    program.chmod(0o755)
    return {"CUDA_HOME": str(tmp_path / "cuda"), "WHEELSET_CACHE_DIR": str(tmp_path / "cache")}


def nvidia_wheels(folder, version):
    contents = {
        "nvcc": ("nvidia_cuda_nvcc", {"bin/nvcc": nvcc(version)}),
        "cudart": ("nvidia_cuda_runtime", {"lib/libcudart.so.13": f"cudart {version}\n"}),
        "cccl": ("nvidia_cuda_cccl", {}),
        "crt": ("nvidia_cuda_crt", {}),
        "nvvm": ("nvidia_nvvm", {}),
    }
    wheels = []
    headers = ""
    for extra, (name, files) in contents.items():
        files = {f"nvidia/cu13/{path}": text for path, text in files.items()}
        wheels.append(make_wheel(folder, files, name, f"{version}.7"))
        headers += f"Provides-Extra: {extra}\nRequires-Dist: {name}=={version}.7; extra == '{extra}'\n"
    make_wheel(folder, {}, "cuda_toolkit", f"{version}.0", headers=headers)
    return wheels


def offline(folder):
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder}


def requested(project, machine, settings=None, python=None):
    invocation = Invocation({}, settings or {}, {"PATH": os.environ["PATH"], **machine})
    lines = isolated_build_requires(load_spec(project.root, invocation, python))
    return [line for line in lines if line.startswith("cuda")]


@pytest.mark.parametrize(
    ("toolkit", "settings", "version", "is_downloaded"),
    [
        ("cuda==13.1", {}, "13.1", True),
        ("cuda>=13,<14", {}, "13.0", True),
        ("cuda>13.0,!=13.1", {}, "13.2", True),
        ("cuda>=12", {}, "12.8", False),
        ("cuda", {}, "12.8", False),
        ("cuda>=12", PYPI, "13.0", True),
        ("cuda>=12", {**PYPI, "cuda-version": "13.2"}, "13.2", True),
        ("cuda>=13", {"cuda-version": "13.2"}, "13.2", False),
    ],
)
def test_the_machines_toolkit_comes_first(project, machine, toolkit, settings, version, is_downloaded):
    local = 'local = "cu{cuda.major}{cuda.minor}"\n'
    project.write({"k.cu": ""}).configure(f'toolkit = "{toolkit}"\n{local}{EXTENSION}')
    planned = plan(project, {"release": "true", **settings}, **machine)
    assert planned.version == "1.0+cu" + version.replace(".", "")
    assert requested(project, machine, settings) == ([REQUIREMENT.format(version)] if is_downloaded else [])


def test_conditions_see_the_toolkit_that_will_be_used(project, machine):
    block = '[[tool.wheelset.when]]\nif = { cuda = ">=13" }\nlocal = "new"'
    project.write({"k.cu": ""}).configure(f'toolkit = "cuda==13.1"\n{EXTENSION}{block}')
    assert plan(project, {"release": "true"}, **machine).version == "1.0+new"


def test_nothing_is_requested_without_the_key_or_for_a_precompiled_build(project, machine):
    project.write({"k.cu": ""}).configure(EXTENSION)
    assert requested(project, machine) == []
    assert requested(project, machine, PYPI) == [REQUIREMENT.format("13.0")]
    assert requested(project, machine, {**PYPI, "precompiled": "same"}) == []


def test_variant_auto_goes_by_the_machine(project, machine):
    variants = 'variants.cu13.toolkit = "cuda==13.0"\nvariants.cpu.default = true'
    project.write({"k.cu": ""}).configure(EXTENSION + variants)
    assert plan(project, {"variant": "auto"}, **machine).variant == "cpu"


def test_prebuilt_files_get_no_version_that_we_chose(project, machine):
    project.configure('toolkit = "cuda>=13"')
    assert "12.8 is present" in failure(project, **machine)


@pytest.mark.parametrize(
    ("toolkit", "source", "said"),
    [
        ("cuda==12.6", "auto", "PyPI has no nvcc before CUDA 13"),
        ("cuda==12.8", "pypi", "PyPI has no nvcc before CUDA 13"),
        ("cuda>=99", "auto", "only a CUDA 13.x"),
        ("cuda==13.0", "system", "take it from PyPI with -C cuda-toolkit=pypi"),
    ],
)
def test_a_toolkit_that_cannot_be_had_is_explained(project, machine, toolkit, source, said):
    project.write({"k.cu": ""}).configure(f'toolkit = "{toolkit}"\n{EXTENSION}')
    assert said in project.refuse("--cuda-toolkit", source, env=machine)


@pytest.mark.parametrize("platform", [Platform("macos", "aarch64"), Platform("linux", "x86_64", "musl")])
def test_some_platforms_have_no_wheels(platform):
    target = Target(Target.probe(None, {}).python, platform, {})
    supply = find_supply("cuda", "==13.0", Settings(cuda_toolkit="pypi"), target)
    assert supply.version is None
    assert "only for Linux with glibc" in supply.obstacle


def test_only_a_build_downloads(project, machine, tmp_path):
    env = {**machine, **offline(tmp_path)}
    project.write({"k.cu": ""}).configure(f'toolkit = "cuda==13.1"\n{EXTENSION}')
    assert "cuda==13.1" in json.dumps(project.plan(env=env))
    project.call_hook("build_sdist", tmp_path / "out", env=env)
    project.call_hook("prepare_metadata_for_build_wheel", tmp_path / "out", env=env)
    assert not list(tmp_path.glob("cache/toolkits*"))


def test_metadata_that_waits_for_cmake_does_not_download(project, machine, tmp_path):
    tool = """
        toolkit = "cuda==13.1"
        options.USE_X = { default = "auto" }
        when = [{ if = { USE_X = true }, dependencies = ["x"] }]
    """
    project.write({"CMakeLists.txt": ""}).configure(tool, 'version = "1.0"\ndynamic = ["dependencies"]')
    env = {**machine, **offline(tmp_path)}
    said = project.call_hook("prepare_metadata_for_build_wheel", tmp_path / "out", env=env, status=1)
    assert "not downloaded while an installer only asks for metadata" in said


def test_a_download_is_announced_and_made_once(project, machine, tmp_path):
    index = tmp_path / "index"
    env = {**machine, **offline(index), "WHEELSET_CUDA_TOOLKIT": "pypi"}
    project.write({"probe.sh": PROBE}).configure(COMMAND.format("13.1"))
    nvidia_wheels(index, "13.2")
    assert f"could not download {REQUIREMENT.format('13.1')}" in project.refuse(env=env)

    nvidia_wheels(index, "13.1")
    assert member(project.build(env=env), "seen.txt") == b"release 13.1\ncudart 13.1\n"
    assert "downloading CUDA 13.1 as NVIDIA's wheels, about" in project.log
    assert "nvidia-cuda-nvcc 13.1.7" in project.log
    project.build("--fresh", env={**env, **offline(tmp_path)})
    assert "download" not in project.log.replace(str(tmp_path), "")


def test_wheels_in_the_environment_are_used_with_the_libraries_beside_them(project, machine, site, tmp_path):
    cublas = make_wheel(tmp_path, {"nvidia/cu13/lib/libcublas.so.13": "cublas\n"}, "nvidia_cublas")
    site.install(cublas, *nvidia_wheels(tmp_path / "index", "13.2"))
    (site.packages / "tests.pth").write_text("\n".join(sys.path))
    project.write({"probe.sh": PROBE}).configure(COMMAND.format("13.*"))
    wheel = project.install_build(PYPI, python=site.python, env={**machine, **offline(tmp_path)})
    assert member(wheel, "seen.txt") == b"release 13.2\ncublas\ncudart 13.2\n"

    # The toolkit must outlive an isolated environment, since the build dir names it.
    site.uv("uninstall", "nvidia-cuda-nvcc")
    (program,) = tmp_path.glob("cache/toolkits-1/cuda-13.2-*/bin/nvcc")
    assert run(program).stdout == "release 13.2\n"


def test_an_installer_is_not_asked_for_what_may_conflict_with_torch(project, machine, site, tmp_path):
    project.write({"k.cu": ""}).configure(f'toolkit = "cuda==13.1"\nbuild-requires = ["torch"]\n{EXTENSION}')
    python = str(site.python)
    assert requested(project, machine, python=python) == []
    site.install(make_wheel(tmp_path, {}, "torch", "2.13.0"))
    assert requested(project, machine, python=python) == [REQUIREMENT.format("13.1")]
    site.install(make_wheel(tmp_path, {}, "nvidia_cuda_runtime", "13.0.96"))
    assert requested(project, machine, python=python) == []


@pytest.mark.parametrize(
    ("line", "is_requested"),
    [
        ("cuda-toolkit[cudart, nvcc]==13.2.*", False),
        ("nvidia-cuda-nvcc==13.2.*", False),
        ("cuda-toolkit[cublas]==13.2.*", False),
        ("nvidia-cublas", True),
    ],
)
def test_the_projects_own_pins_are_not_contradicted(project, machine, line, is_requested):
    project.write({"k.cu": ""}).configure(f'toolkit = "cuda>=13"\nbuild-requires = ["{line}"]\n{EXTENSION}')
    assert (REQUIREMENT.format("13.0") in requested(project, machine)) == is_requested
