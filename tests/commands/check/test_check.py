"""`wheelset check`."""

import pytest
from support.commands import wheelset
from support.foreign import findings, wheel_with
from support.wheels import (
    make_wheel,
    member,
)


class TestCheck:
    def test_a_sound_wheel(self, tmp_path, built):
        wheel = wheel_with(tmp_path, built)
        assert (
            findings(wheel, "--pypi") == [] and "tag: manylinux_2_5_x86_64" in wheelset("check", wheel).stdout
        )

    @pytest.mark.parametrize(
        ("how", "expected"),
        [
            ({"library": False}, ["error missing-library"]),
            ({"library": False, "headers": "Requires-Dist: numpy\n"}, ["error missing-library"]),
            ({"library": False, "headers": "Requires-Dist: libtop==1.0\n"}, ["note required-library"]),
            ({"module": "bare"}, ["error unreachable-library"]),
            ({"module": "absolute"}, ["error unreachable-library", "warning run-path"]),
            ({"module": "recent"}, ["error platform-tag"]),
            ({"platform": "manylinux_2_17_aarch64"}, ["error platform-tag"] * 2),
            ({"platform": "any"}, ["error platform-tag"] * 2),
            ({"python": "py3-none"}, ["error python-tag"]),
            ({"python": "cp38-abi3"}, ["error python-tag"]),
            ({"module": "stack"}, ["error executable-stack"]),
            ({"more": {"demo/a": bytes(2 << 20), "demo/b": bytes(2 << 20)}}, ["warning duplicate"]),
            ({"more": {"demo/cut.so": b"\x7fELF\2\1\1" + bytes(20)}}, ["error content"]),
            (
                {"more": {"demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 2\n"}},
                ["error identity"],
            ),
            (
                {"more": {"demo-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n"}},
                ["error identity"],
            ),
            ({"more": {"demo-1.0.dist-info/RECORD": ""}}, ["error invalid"]),
            ({"more": {"../escape": ""}}, ["error invalid"]),
        ],
    )
    def test_each_fault_is_found(self, tmp_path, built, how, expected):
        assert findings(wheel_with(tmp_path, built, **how)) == expected

    @pytest.mark.parametrize(("version", "expected"), [("2.3", []), ("2.10", ["error metadata"]), ("x", [])])
    def test_metadata_versions_are_compared_as_numbers(self, tmp_path, version, expected):
        text = f"Metadata-Version: {version}\nName: demo\nVersion: 1.0\nLicense-File: absent\n"
        assert findings(make_wheel(tmp_path, {"demo-1.0.dist-info/METADATA": text})) == expected

    def test_a_file_that_was_changed_after_the_build(self, tmp_path):
        record = member(make_wheel(tmp_path, {"a.py": "1"}), "RECORD")
        assert (
            "a.py does not match its hash"
            in wheelset(
                "check", make_wheel(tmp_path, {"a.py": "2", "demo-1.0.dist-info/RECORD": record}), status=1
            ).stdout
        )

    def test_pypis_rules(self, tmp_path, built):
        wheel = wheel_with(
            tmp_path,
            built,
            platform="linux_x86_64",
            version="1.0+cpu",
            headers="Requires-Dist: a @ https://example.org/a.zip\n",
        )
        assert findings(wheel) == [] and findings(wheel, "--pypi") == ["error pypi"] * 3

    def test_pypis_size_limit(self, project):
        with open(project.configure() / "demo/data", "wb") as file:
            file.truncate(101 << 20)
        wheel = project.build("--compression=none")
        assert "default limit is 100 MiB" in wheelset("check", "--pypi", wheel, status=1).stdout
        assert findings(wheel, "--pypi", "--max-size", "300 MiB") == []
