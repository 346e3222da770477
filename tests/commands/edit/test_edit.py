"""`wheelset edit`."""

import sys

import pytest
from support.commands import run, wheelset, written
from support.foreign import MODULE, PY, VALUE, findings, wheel_with
from support.wheels import (
    make_wheel,
    member,
    metadata,
    raw_members,
)


def test_a_script_in_the_data_folder_survives_a_new_name(tmp_path):
    wheel = make_wheel(tmp_path, {"demo-1.0.data/scripts/run": "#!/bin/sh\n"})
    (edited,) = written(wheelset("edit", wheel, "--name=Other.Name"))
    assert member(edited, "other_name-1.0.data/scripts/run") == b"#!/bin/sh\n"


class TestEdit:
    def test_the_identity_changes_everywhere_and_the_rest_is_copied_raw(self, tmp_path, built, site):
        headers = "Summary: kept\nLicense: two\n        lines\n\nName: not a header\n"
        original = wheel_with(
            tmp_path,
            built,
            more={"demo-1.0+cpu.data/scripts/go": "#!/bin/sh\n"},
            version="1.0+cpu",
            headers=headers,
        )
        options = [
            "--name=Demo.GPU",
            "--version=2.0",
            "--build-tag=7",
            "--platform-tag=manylinux_2_28_x86_64",
            "--add-requirement=numpy >= 2",
        ]
        (wheel,) = written(wheelset("edit", original, *options))
        assert (
            wheel.name == f"demo_gpu-2.0+cpu-7-{PY}-{PY}-manylinux_2_28_x86_64.whl" and findings(wheel) == []
        )
        assert member(
            wheel, "/METADATA"
        ).decode() == "Metadata-Version: 2.1\nName: Demo.GPU\nVersion: 2.0+cpu\n" + headers.replace(
            "\n\n", "\nRequires-Dist: numpy>=2\n\n"
        )
        assert raw_members(wheel)[MODULE] == raw_members(original)[MODULE]
        run(sys.executable, "-m", "installer", "--validate-record", "all", "--prefix", site.root, wheel)
        assert (
            site.execute(VALUE) == "42"
            and (site.bin / "go").exists()
            and run(site.packages / "demo/tool").stdout == "ran\n"
        )
        assert metadata(*written(wheelset("edit", wheel, "--local=none")))["Version"] == "2.0"

    @pytest.mark.parametrize(
        ("option", "status", "words"),
        [
            ("--platform-tag=manylinux_2_17_x86_64", 1, "gettid"),
            ("--platform-tag=any", 1, "native binary"),
            ("--version=x", 2, "Invalid version"),
            ("--build-tag=a", 2, "not a build tag"),
            ("--version=1.0", 2, "would overwrite"),
        ],
    )
    def test_refusals(self, tmp_path, built, option, status, words):
        wheel = wheel_with(tmp_path, built, "recent", platform="manylinux_2_31_x86_64")
        assert words in wheelset("edit", wheel, option, status=status).stderr and list(
            tmp_path.iterdir()
        ) == [wheel]
