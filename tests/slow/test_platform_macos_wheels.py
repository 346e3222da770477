"""Other people's macOS wheels: the test data of delocate and repairwheel, and published ones."""

import shutil

import pytest
from macholib.MachO import MachO
from support.commands import wheelset, written
from support.downloads import sdist_from_pypi, wheel_from_pypi
from support.foreign import findings
from support.platforms import load_commands, signature_holds
from support.wheels import member, payload

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def delocate_data(tmp_path_factory):
    digest = "a93e67a9f56ee01a3f7096a042231d4ac37fecac873cd5ea34ea2b4f43a8fa13"
    return (
        sdist_from_pypi("delocate==0.13.0", digest, tmp_path_factory.mktemp("sdist")) / "delocate/tests/data"
    )


@pytest.fixture(scope="module")
def repairwheel_data(tmp_path_factory):
    digest = "5ce9bd64d00eabca81ab9ae570a0e10bbd09816c74c1a07ecb3c556c2ede85ea"
    return sdist_from_pypi("repairwheel==0.8.0", digest, tmp_path_factory.mktemp("sdist")) / "tests/testwheel"


def published(name, arch="arm64"):
    return wheel_from_pypi(name, "--python-version=3.12", f"--platform=macosx_14_0_{arch}")


def bundled_stems(wheel):
    names = [name.rpartition("/")[2] for name in payload(wheel) if ".libs/lib" in name]
    return sorted(name.partition("-")[0] for name in names)


def signatures_hold(data, folder):
    """In each architecture that is signed."""
    (folder / "binary").write_bytes(data)
    slices = [data[header.offset :][: header.size] for header in MachO(str(folder / "binary")).headers]
    return all(signature_holds(item) for item in slices if b"\xfa\xde\x0c\x02" in item)


@pytest.mark.parametrize(
    ("name", "libraries", "arch"),
    [
        ("fakepkg1", ["libextfunc"], "universal2"),
        ("fakepkg_rpath", ["libextfunc2_rpath", "libextfunc_rpath"], "x86_64"),
        ("fakepkg_toplevel", ["libextfunc2_rpath"], "x86_64"),
        ("fakepkg_namespace", ["libextfunc2_rpath"], "x86_64"),
    ],
)
def test_delocates_wheels_get_their_libraries(delocate_data, tmp_path, name, libraries, arch):
    # All but the first have the run path libs/, which starts from the working directory.
    (tmp_path / "libs").mkdir()
    for library in delocate_data.glob("libextfunc*_rpath.dylib"):
        shutil.copy(library, tmp_path / "libs")
    (tmp_path / "stray").mkdir()
    shutil.copy(delocate_data / "libextfunc.dylib", tmp_path / "stray")
    (wheel,) = delocate_data.glob(f"{name}-*.whl")
    env = {"DYLD_LIBRARY_PATH": str(tmp_path / "stray")}
    (repaired,) = written(wheelset("repair", wheel, "-w", tmp_path / "out", cwd=tmp_path, env=env))

    assert bundled_stems(repaired) == libraries
    assert repaired.name.endswith(f"macosx_10_9_{arch}.whl")
    assert all(
        entry.startswith("@loader_path") for entry in load_commands(repaired, ".so", tmp_path)["RPATH"]
    )
    binaries = [path for path in payload(repaired) if path.endswith((".so", ".dylib"))]
    assert all(signatures_hold(member(repaired, path), tmp_path) for path in binaries)
    assert findings(repaired) == []


def test_delocates_wheel_is_refused_while_its_library_is_missing(delocate_data, tmp_path):
    (wheel,) = delocate_data.glob("fakepkg_rpath-*.whl")
    errors = wheelset("repair", wheel, "-w", tmp_path, cwd=tmp_path, status=1).stderr
    assert "libextfunc_rpath.dylib, which cannot be found" in errors


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
@pytest.mark.parametrize("excluded", [None, "libtestdep.dylib", "*testdep*"])
def test_repairwheels_wheels_get_their_library_unless_it_is_excluded(
    repairwheel_data, tmp_path, arch, excluded
):
    folder = repairwheel_data / f"cp36-abi3-macosx_10_11_{arch}"
    flags = [f"--exclude={excluded}"] if excluded else []
    env = {"DYLD_LIBRARY_PATH": str(folder / "lib")}
    (repaired,) = written(wheelset("repair", *folder.glob("*.whl"), "-w", tmp_path, *flags, env=env))
    assert bundled_stems(repaired) == ([] if excluded else ["libtestdep"])
    assert signatures_hold(member(repaired, ".so"), tmp_path)


@pytest.mark.parametrize("platform", ["linux_x86_64", "linux_x86_64_musl"])
def test_repairwheels_linux_wheels_get_their_library(repairwheel_data, site, tmp_path, platform):
    folder = repairwheel_data / f"cp36-abi3-{platform}"
    env = {"LD_LIBRARY_PATH": str(folder / "lib")}
    (repaired,) = written(wheelset("repair", *folder.glob("*.whl"), "-w", tmp_path / "out", env=env))
    assert bundled_stems(repaired) == ["libtestdep"]
    assert ("musllinux" in repaired.name) == platform.endswith("musl")
    if "manylinux" in repaired.name:
        assert (
            site.install(repaired).execute("from testwheel import testwheel as m; print(m.get_answer())")
            == "42"
        )


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
@pytest.mark.parametrize("name", ["pyarrow", "shapely", "av", "opencv-python"])
def test_check_raises_no_false_alarm(name, arch):
    assert not [finding for finding in findings(published(name, arch)) if finding.startswith("error")]


def test_run_paths_that_differ_between_architectures_are_removed(tmp_path):
    wheel = published("pygame-ce==2.5.9")
    assert "warning run-path" in findings(wheel)
    (repaired,) = written(wheelset("repair", wheel, "-w", tmp_path / "out"))
    assert findings(repaired) == []
    assert signatures_hold(member(repaired, "libjpeg.62.4.0.dylib"), tmp_path)
