"""Which DLLs are Windows' own, a driver's or a redistributable's, and which are bundled."""

import pytest
from support import need_module
from support.graphs import WINDOWS, Scene, describe, library, module

from wheelset.config.model import FromWheel
from wheelset.link.search import Reach
from wheelset.link.systems import system_for
from wheelset.target import Platform


def located(name, folder="/opt", reach=Reach.BUNDLE, **fields):
    scene = Scene({"demo/_m.pyd": module(name, format="pe", **fields)}, WINDOWS)
    if folder:
        scene.with_files({f"{folder}/{name}": library(format="pe")})
    return describe(scene.analyze(reach).nodes[0].dependencies[name])


@pytest.mark.parametrize("tag", ["win_amd64", "win32", "win_arm64"])
def test_all_that_delvewheel_leaves_out_is_left_out(tag):
    need_module("delvewheel")
    from delvewheel import _dll_list as lists

    system = system_for(Platform.from_tag(tag))
    names = lists.ignore_names[lists.MachineType.platform_tag_to_type(tag)]
    assert len(names) > 1000
    assert [name for name in names if not system.provides(name.upper(), None)] == []
    samples = [
        "python313t.dll",
        "python3.dll",
        "libpypy3.11-c.dll",
        "python-native.dll",
        "api-x.dll",
        "combase.dll",
    ]
    for pattern in lists.ignore_regexes:
        matching = list(filter(pattern.fullmatch, samples))
        assert matching and all(
            system.provides(name, None) or system.is_interpreter(name) for name in matching
        )


@pytest.mark.parametrize("name", ["D3D12.dll", "WINSPOOL.DRV", "KERNEL32", "VCRUNTIME140_1.dll"])
def test_what_windows_or_python_brings_is_not_bundled(name):
    assert located(name) == "PLATFORM"


@pytest.mark.parametrize("name", ["nvcuvid.dll", "nvEncodeAPI64.dll", "amfrt64.dll", "ze_loader.dll"])
def test_a_driver_is_not_bundled(name):
    assert located(name) == "SYSTEM"


@pytest.mark.parametrize(
    "folder", ["/mnt/c/Windows/System32", "/c/WINDOWS/SysWOW64", "/c/Windows/WinSxS/amd64_x"]
)
def test_nothing_is_bundled_from_the_systems_folders(folder):
    assert located("vendor.dll", folder) == "SYSTEM"


@pytest.mark.parametrize("name", ["MSVCP140.dll", "msvcp140_atomic_wait.dll", "vcomp140.dll", "OpenCL.dll"])
def test_a_redistributable_is_bundled_if_it_is_found(name):
    assert located(name) == f"bundle /opt/{name}"
    assert located(name, folder=None) == located(name, reach=Reach.MACHINE) == "SYSTEM"


def test_a_debug_runtime_is_on_no_users_machine():
    assert located("msvcp140d.dll", folder=None) == "NOBODY"


def test_a_delay_loaded_dll_is_bundled_if_it_is_found():
    assert located("late.dll", weak={"late.dll"}) == "bundle /opt/late.dll"
    assert located("late.dll", folder=None, weak={"late.dll"}) == "SYSTEM"


@pytest.mark.parametrize(
    ("requirement", "folder"),
    [
        ("nvidia-cuda-runtime-cu12", "nvidia/cuda_runtime/bin"),
        ("nvidia-cuda-runtime", "nvidia/cu13/bin/x86_64"),
        ("nvidia-cudnn-cu13", "nvidia/cudnn/bin"),
        ("nvidia-cudss-cu12", "nvidia/cu12/bin"),
        ("nvidia-cusparselt-cu13", "nvidia/cu13/bin/x64"),
    ],
)
def test_nvidias_wheels_keep_dlls_in_bin(requirement, folder):
    scene = Scene({"demo/_m.pyd": module("gpu.dll", format="pe")}, WINDOWS)
    rule = FromWheel(pattern="gpu.dll", requirement=requirement)
    (node,) = scene.analyze(libraries={"from_wheel": [rule]}).nodes
    assert f"{folder}/gpu.dll" in node.dependencies["gpu.dll"].paths


def test_a_requirements_dll_is_found_in_any_case_but_its_runtime_is_its_own(tmp_path):
    for name, expected in (("Core.dll", "from other other/core.dll"), ("msvcp140.dll", "bundle")):
        scene = Scene({"demo/_m.pyd": module(name, format="pe")}, WINDOWS, ["other"])
        (tmp_path / name).mkdir()
        scene.with_distribution(tmp_path / name, "other", f"other/{name.lower()}")
        assert describe(scene.analyze().nodes[0].dependencies[name]).startswith(expected)
