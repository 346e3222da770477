"""The symbols of published Windows and macOS wheels, judged by pefile and LLVM."""

import posixpath
import zipfile

import pytest
from support.commands import run
from support.downloads import wheel_from_pypi
from support.platforms import llvm
from support.symbols import assert_llvm_agrees, assert_pefile_agrees

from wheelset.binary import read_binary
from wheelset.wheel.content import OnDisk

pytestmark = pytest.mark.slow

PROJECTS = ["numpy==2.2.6", "pillow==11.3.0", "pyarrow==21.0.0", "onnxruntime==1.22.1"]


def binaries_of(requirement, platform, folder):
    wheel = wheel_from_pypi(requirement, "--platform", platform, "--python-version", "3.11")
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.endswith((".dll", ".pyd", ".so", ".dylib"))]
        archive.extractall(folder, names)
    return {folder / name: read_binary(OnDisk(folder / name), name) for name in names}


@pytest.mark.parametrize("platform", ["win_amd64", "macosx_14_0_arm64"])
@pytest.mark.parametrize("requirement", PROJECTS)
def test_symbols_are_read_as_others_read_them_and_are_defined(requirement, platform, tmp_path):
    binaries = binaries_of(requirement, platform, tmp_path)
    assert any(binary.bindings for binary in binaries.values())
    by_name = {path.name.lower(): binary for path, binary in binaries.items()}
    for path, binary in binaries.items():
        if binary.format == "pe":
            assert_pefile_agrees(binary, path.read_bytes())
        elif len(binary.archs) == 1:
            assert_llvm_agrees(binary, path)
        else:
            thin = tmp_path / "thin"
            for arch in ("arm64", "x86_64"):
                run(llvm("llvm-lipo"), path, "-thin", arch, "-output", thin)
                assert_llvm_agrees(read_binary(OnDisk(thin), arch), thin)
        for name, binding in binary.bindings.items():
            library = by_name.get(posixpath.basename(binding.library).lower())
            if library and not binding.library.startswith("/usr/lib/"):
                assert library.exports.defines(name, None), f"{path.name} needs {name}"
