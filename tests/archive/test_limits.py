"""Archives beyond the limits in docs/limits.md are refused."""

import random
import struct
import sys
import zipfile

import pytest
from support.commands import run, wheelset
from support.limits import MEMORY, cap_resources, refused
from support.wheels import make_wheel

from wheelset.archive import directory, wheelfile
from wheelset.archive import zipformat as zf

INFO = "demo-1.0.dist-info"
NAME = "demo-1.0-py3-none-any.whl"


def test_the_cap_holds_and_leaves_room_for_real_work(tmp_path):
    grab = run(sys.executable, "-c", f"bytearray({MEMORY})", status=1, preexec_fn=cap_resources)
    assert "MemoryError" in grab.stderr
    wheelset("inspect", make_wheel(tmp_path, {"d/a.py": ""}), preexec_fn=cap_resources)


@pytest.mark.parametrize(
    ("count", "size"),
    [(directory.MAX_MEMBERS + 1, MEMORY), (1, directory.MAX_DIRECTORY_SIZE + 1), (1 << 60, 46)],
)
def test_a_directory_that_is_too_large(tmp_path, count, size):
    with (tmp_path / NAME).open("wb") as file:
        file.seek(size)
        file.write(zf.Headers(0, limit=1).end(count, 0, size))
    assert "beyond the limits" in refused("inspect", tmp_path / NAME)


def test_a_name_that_is_too_long(tmp_path):
    assert "longer than 4,096 bytes" in refused("check", make_wheel(tmp_path, {"a/" * 32_000 + "a": ""}))


def declare_size(wheel, name, size):
    """Rewrite the size that both of a member's headers declare."""
    data = bytearray(wheel.read_bytes())
    struct.pack_into("<I", data, data.index(name.encode()) - 8, size)
    struct.pack_into("<I", data, data.rindex(name.encode()) - 22, size)
    wheel.write_bytes(data)
    return wheel


def test_a_size_that_deflate_cannot_reach(tmp_path):
    wheel = declare_size(make_wheel(tmp_path, {"d/big": "x"}), "d/big", 3 << 30)
    assert "impossible size" in refused("inspect", wheel)


def test_metadata_that_is_too_large(tmp_path):
    wheel = make_wheel(tmp_path, {f"{INFO}/METADATA": random.Random(0).randbytes(1 << 20)})
    declare_size(wheel, f"{INFO}/METADATA", wheelfile.MAX_METADATA_SIZE + 1)
    assert "larger than the limit of 256 MiB" in refused("inspect", wheel)


def test_a_member_that_inflates_past_its_size(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / NAME, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(f"{INFO}/METADATA", "w") as member,
    ):
        member.writelines(bytes(1 << 20) for _ in range(MEMORY >> 20))
    assert "inflates past" in refused("inspect", declare_size(tmp_path / NAME, f"{INFO}/METADATA", 100))


def test_a_tag_that_expands_to_a_billion(tmp_path):
    tag = "-".join([".".join(map(str, range(1000)))] * 3)
    wheel = make_wheel(tmp_path, {f"{INFO}/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}\n"})
    assert "expands to more than" in refused("check", wheel)
