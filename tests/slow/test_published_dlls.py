"""Other people's Windows wheels."""

import zipfile

import pytest
from support import need_module
from support.commands import wheelset, written
from support.downloads import wheel_from_pypi
from support.foreign import findings
from support.wheels import make_wheel, payload, raw_members

pytestmark = pytest.mark.slow

WINDOWS = ("--platform", "win_amd64", "--python-version", "3.11")
REPAIRED_BY_DELVEWHEEL = ["pyarrow==27.0.0", "shapely==2.2.0", "av==18.1.1", "numpy==2.4.6"]
OTHERS = [
    *("pywin32==312", "opencv-python-headless==5.1.0.95", "openvino==2026.5.1", "ortools==9.15.6755"),
    *("usd-core==26.11", "PyQt6==6.12.2", "scikit-learn==1.9.1", "pygame==2.6.1"),
]


@pytest.mark.parametrize("requirement", REPAIRED_BY_DELVEWHEEL + OTHERS)
def test_check_raises_no_alarm(requirement):
    need_module("delvewheel")
    found = findings(wheel_from_pypi(requirement, *WINDOWS))
    assert [item for item in found if not item.startswith("note")] == []


@pytest.mark.parametrize(
    ("requirement", "folder"),
    [
        ("shapely==2.2.0", "shapely.libs/"),
        ("av==18.1.1", "av.libs/"),
        ("numpy==2.4.6", "numpy.libs/"),
        ("pywin32==312", "pywin32_system32/"),
    ],
)
def test_check_notices_that_the_dlls_have_moved(tmp_path, requirement, folder):
    published = wheel_from_pypi(requirement, *WINDOWS)
    name, version, tag = published.stem.split("-", 2)
    with zipfile.ZipFile(published) as archive:
        kept = [path for path in archive.namelist() if not path.endswith(("/", "/RECORD"))]
        files = {path.replace(folder, "elsewhere/"): archive.read(path) for path in kept}
    assert "error unreachable-library" in findings(make_wheel(tmp_path, files, name, version, tag))


@pytest.mark.parametrize("requirement", REPAIRED_BY_DELVEWHEEL)
def test_repair_changes_no_file_of_a_wheel_that_delvewheel_repaired(tmp_path, requirement):
    published = wheel_from_pypi(requirement, *WINDOWS)
    (repaired,) = written(wheelset("repair", published, "-w", tmp_path))
    before = raw_members(published)
    after = raw_members(repaired)
    assert [path for path in payload(repaired) if before.get(path) != after[path]] == []
