"""The table of paths and contents."""

import pytest

from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest


class TestManifest:
    def test_equal_bytes_are_stored_once_and_different_ones_name_both_origins(self):
        manifest = Manifest([Entry("a", Generated("1"), "the package"), Entry("a", Generated("1"), "CMake")])
        assert len(manifest) == 1
        with pytest.raises(WheelsetError, match="the package and CMake"):
            manifest.add(Entry("a", Generated("2"), "CMake"))

    @pytest.mark.parametrize(
        "paths", [("Ops/a.py", "ops/b.py"), ("A.py", "a.py"), ("caf\u00e9.py", "cafe\u0301.py")]
    )
    def test_case_clashes_are_errors_except_on_linux(self, paths, capsys):
        manifest = Manifest(Entry(path, Generated(""), "a test") for path in paths)
        manifest.check_portable("linux")
        assert "differ only in letter case" in capsys.readouterr().err
        for platform in ("windows", "macos"):
            with pytest.raises(WheelsetError, match="differ only in letter case"):
                manifest.check_portable(platform)

    def test_a_file_cannot_be_a_folder_too(self):
        with pytest.raises(WheelsetError, match="both a file"):
            Manifest(Entry(path, Generated(""), "a test") for path in ("a", "a/b")).check_portable("linux")
