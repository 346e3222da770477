"""abi3audit and torch-abi-audit judge the same wheels as wheelset, and must agree with it."""

import json
import posixpath
import sys
import zipfile

import pytest
from support import need, need_module
from support.commands import run, wheelset
from support.compiling import module_source
from support.downloads import wheel_from_pypi
from support.extensions import LIGHT, extension
from support.wheels import make_wheel, member

pytestmark = pytest.mark.slow

WINDOWS = ("--platform", "win_amd64", "--python-version", "3.12")
MACOS = ("--platform", "macosx_14_0_arm64", "--python-version", "3.12")
LINUX = (
    "--platform",
    "manylinux_2_28_x86_64",
    "--platform",
    "manylinux2014_x86_64",
    "--python-version",
    "3.12",
)
ON_EVERY_SYSTEM = pytest.mark.parametrize(
    "system", [LINUX, WINDOWS, MACOS], ids=["linux", "windows", "macos"]
)
ABI3_WHEELS = [
    "cryptography==45.0.5",
    "psutil==7.0.0",
    "pynacl==1.5.0",
    "bcrypt==4.3.0",
    "tokenizers==0.21.2",
    "safetensors==0.5.3",
    "argon2-cffi-bindings==21.2.0",
    "pyzmq==27.0.0",
]
STABLE_TORCH = 'uses = ["torch-stable"]'
SHIM = "#include <torch/csrc/stable/c/shim.h>"


def inspected(wheel):
    (described,) = json.loads(wheelset("inspect", "--json", wheel).stdout)["wheels"]
    return described


def found(wheel, code):
    (verdict,) = json.loads(wheelset("check", "--json", wheel, status=None).stdout)["wheels"]
    return [item for item in verdict["findings"] if item["code"] == code]


def retagged(wheel, tag, folder):
    python, abi = tag.split("-")
    flags = ["--python-tag", python, "--abi-tag", abi]
    need_module("wheel")
    copy = folder / wheel.name
    copy.write_bytes(wheel.read_bytes())
    return folder / run(sys.executable, "-m", "wheel", "tags", *flags, copy).stdout.strip()


def series(version):
    return tuple(int(number) for number in version.split(".")[:2])


def compare_with_abi3audit(wheel):
    """Returns the symbols that both object to."""
    need_module("abi3audit")
    report = json.loads(run(sys.executable, "-m", "abi3audit", "--report", wheel, status=None).stdout)
    (spec,) = report["specs"].values()
    assert spec["wheel"]
    ours = {posixpath.basename(item["path"]): item["python-abi"] for item in inspected(wheel)["binaries"]}
    objections = set()
    for item in spec["wheel"]:
        theirs = item["result"]
        use = ours[item["name"]] or {"minimum": "3.2", "unstable": []}
        assert use["unstable"] == sorted(theirs["non_abi3_symbols"])
        if theirs["is_abi3"]:
            # abi3audit never reports less than the tag.
            assert max(use["minimum"], theirs["baseline"], key=series) == theirs["computed"]
        objections.update(theirs["non_abi3_symbols"], theirs["future_abi3_objects"])

    findings = found(wheel, "abi3")
    assert bool(findings) == bool(objections)
    named = {line.split()[0] for item in findings for line in item["message"].splitlines()[1:]}
    assert named - {"and"} <= objections
    return objections


@ON_EVERY_SYSTEM
@pytest.mark.parametrize("requirement", ABI3_WHEELS)
def test_abi3audit_agrees_on_published_wheels(requirement, system):
    assert compare_with_abi3audit(wheel_from_pypi(requirement, *system)) == set()


@ON_EVERY_SYSTEM
@pytest.mark.parametrize(
    ("requirement", "tag"), [("pyzmq==27.0.0", "cp38-abi3"), ("markupsafe==3.0.2", "cp312-abi3")]
)
def test_abi3audit_agrees_on_false_claims(tmp_path, requirement, tag, system):
    wheel = retagged(wheel_from_pypi(requirement, *system), tag, tmp_path)
    assert compare_with_abi3audit(wheel)
    assert "error" in {item["level"] for item in found(wheel, "abi3")}


def compare_with_torch_abi_audit(wheel, folder):
    """Returns what wheelset says of the whole wheel."""
    need("nm")
    need_module("torch_abi_audit")
    import torch_abi_audit

    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    described = inspected(wheel)
    for binary in described["binaries"]:
        theirs = torch_abi_audit.inspect_extension(folder / binary["path"]).torch
        ours = binary["torch-abi"]
        assert bool(ours) == theirs.uses_torch, binary["path"]
        if ours:
            assert bool(ours["unstable"]) != theirs.stable, binary["path"]
        if theirs.stable:
            assert series(ours["minimum"]) == series(theirs.min_torch_version)
            assert ours["newest"] == list(theirs.version_defining_symbols)
    return described["torch-abi"]


@pytest.mark.parametrize(
    ("expression", "minimum"),
    [
        ("aoti_torch_dtype_float32()", "2.9"),
        ("torch_get_num_threads(NULL)", "2.10"),
        ("torch_dtype_float8_e8m0fnu()", "2.11"),
        ("torch_tag_pointwise()", "2.12"),
    ],
)
def test_torch_abi_audit_agrees_on_stable_extensions(project, tmp_path, expression, minimum):
    need_module("torch")
    wheel = extension(project, {"m.cpp": module_source("_m", expression, SHIM)}, STABLE_TORCH).build()
    assert compare_with_torch_abi_audit(wheel, tmp_path / "files")["minimum"] == minimum

    files = {"demo/_m.so": member(wheel, ".so")}
    tag = wheel.stem.split("-", 2)[2]
    lowered = make_wheel(tmp_path / "lowered", files, tag=tag, headers="Requires-Dist: torch>=2.9\n")
    assert bool(found(lowered, "torch-abi")) == (minimum != "2.9")


def test_torch_abi_audit_agrees_on_a_cxx_extension(project, tmp_path):
    need_module("torch")
    wheel = extension(project, LIGHT, 'uses = ["torch"]').build()
    assert compare_with_torch_abi_audit(wheel, tmp_path / "files")["unstable"]


@pytest.mark.parametrize(
    "requirement", ["torchvision==0.24.0", "torchaudio==2.11.0", "torchcodec==0.11.0", "torchao==0.16.0"]
)
def test_torch_abi_audit_agrees_on_published_wheels(tmp_path, requirement):
    wheel = wheel_from_pypi(requirement, *LINUX)
    assert compare_with_torch_abi_audit(wheel, tmp_path)
    assert found(wheel, "torch-abi") == []
