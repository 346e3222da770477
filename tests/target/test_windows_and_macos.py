"""What the variables of a Windows or macOS machine say. The machine is a mock; tests/slow has wine."""

import os

import pytest
from support.platforms import NUMBER

from wheelset.host.errors import WheelsetError
from wheelset.produce.toolchain.identity import changed_tools, toolchain_identity
from wheelset.target import Platform, Target, msvc
from wheelset.target.cross import cross_target, implied_target, python_objection
from wheelset.target.toolkits import Toolkit

WINDOWS = Platform("windows", "x86_64")
MAC = Platform("macos", "x86_64", "", (10, 13))


def on(platform, env):
    return Target(Target.probe(None, {}).python, platform, {name: str(value) for name, value in env.items()})


def program(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def cibuildwheel(project):
    """The variables that it sets to build for Arm on x86-64."""
    config = f"[build_ext]\nlibrary_dirs={project / '100% arm/libs'}\nplat_name=win-arm64\n"
    project.write({"extra.cfg": config, f"100% arm/libs/python{NUMBER}.lib": ""})
    return {
        "DIST_EXTRA_CONFIG": project / "extra.cfg",
        "SETUPTOOLS_EXT_SUFFIX": f".cp{NUMBER}-win_arm64.pyd",
        "VSCMD_ARG_TGT_ARCH": "arm64",
    }


def test_cibuildwheels_cross_build_links_to_the_arm_python(project, cibuildwheel):
    host = on(WINDOWS, cibuildwheel)
    target = cross_target(host, implied_target(host), None)
    assert (target.platform.tag, target.host.tag) == ("win_arm64", "win_amd64")
    assert target.python.ext_suffix == f".cp{NUMBER}-win_arm64.pyd"
    assert target.python.import_library(stable=False) == project / f"100% arm/libs/python{NUMBER}.lib"
    assert python_objection(target) is None


def test_without_import_libraries_the_targets_python_is_asked_for(project, cibuildwheel):
    host = on(WINDOWS, cibuildwheel)
    project.write({"extra.cfg": "[build]\n"})
    assert "set target-python" in python_objection(cross_target(host, "win_arm64", None))[1]
    project.write({"extra.cfg": "no section"})
    with pytest.raises(WheelsetError, match="DIST_EXTRA_CONFIG"):
        cross_target(host, "win_arm64", None)


@pytest.mark.parametrize(
    ("platform", "env", "name"),
    [
        (WINDOWS, {"VSCMD_ARG_TGT_ARCH": "x86"}, None),
        (WINDOWS, {"SETUPTOOLS_EXT_SUFFIX": ".cp313-win_amd64.pyd"}, None),
        (WINDOWS, {"SETUPTOOLS_EXT_SUFFIX": ".cp313t-win_arm64.pyd"}, "win_arm64"),
        (MAC, {"SETUPTOOLS_EXT_SUFFIX": ".cp313-win_arm64.pyd"}, None),
        (MAC, {"_PYTHON_HOST_PLATFORM": "macosx-10.9-x86_64"}, None),
        (MAC, {"_PYTHON_HOST_PLATFORM": "macosx-11.0-arm64"}, "macosx_11_0_arm64"),
        (MAC, {"_PYTHON_HOST_PLATFORM": "macosx-11.0-arm64", "ARCHFLAGS": "-arch x86_64"}, None),
        (
            MAC,
            {"_PYTHON_HOST_PLATFORM": "macosx-10.9-universal2", "MACOSX_DEPLOYMENT_TARGET": "10.15"},
            "macosx_10_15_universal2",
        ),
    ],
)
def test_the_target_that_variables_imply(platform, env, name):
    assert implied_target(on(platform, env)) == name


@pytest.mark.parametrize(
    ("folder", "variable", "is_taken"),
    [
        ("Hostx64/x64", "x64", True),
        ("HostX86/x64", "", True),
        ("Hostx86/x86", "x86", False),
        ("Hostx64/arm64", "x64", False),
        ("wrappers", "", True),
        ("wrappers", "arm", False),
    ],
)
def test_only_a_prompt_for_the_target_is_taken(tmp_path, capsys, folder, variable, is_taken):
    compiler = program(tmp_path / "bin" / folder / "cl")
    env = {"PATH": compiler.parent, "INCLUDE": "headers", "VSCMD_ARG_TGT_ARCH": variable}
    assert bool(msvc.developer_environment(on(WINDOWS, env))) == is_taken
    assert ("this developer prompt compiles for" in capsys.readouterr().err) != is_taken


@pytest.mark.parametrize("folder", ["bin", "bin/x64", "bin/x86_64"])
def test_a_toolkits_dlls_are_among_its_libraries(project, folder):
    project.write({"bin/nvcc.exe": "", "lib/x64/cudart.lib": "", f"{folder}/cudart64_13.dll": ""})
    found = Toolkit("13.0", "nvcc", project.root).library_dirs
    assert found == [project / "lib/x64", project / "lib", project / folder]


def test_another_xcode_behind_the_same_shim_is_another_compiler(tmp_path):
    shim = program(tmp_path / "usr/cc")
    shim.write_bytes(b"\xca\xfe\xba\xbe" + bytes(20_000) + b"/usr/lib/libxcselect.dylib\0")
    identities = []
    for xcode in ("old", "new"):
        program(tmp_path / "usr/xcrun", f"echo {tmp_path}/{xcode}/$2")
        program(tmp_path / xcode / "cc")
        identities.append(toolchain_identity(["cc"], {"PATH": os.fspath(shim.parent)}))
    assert changed_tools(*identities) == ["cc"]
