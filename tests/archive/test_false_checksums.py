"""Wheels that state a checksum which their bytes do not have."""

import base64
import hashlib
import zipfile

from support.commands import wheelset
from support.wheels import make_wheel, member, names

LOCAL_CRC_OFFSET = 14


def test_a_local_header_with_another_checksum_fails_the_check(tmp_path):
    """An installer that streams the wheel reads this header, and not the directory."""
    wheel = make_wheel(tmp_path, {"demo/core.py": "value = 1"})
    wheelset("check", wheel)

    with zipfile.ZipFile(wheel) as archive:
        header = archive.getinfo("demo/core.py").header_offset
    data = bytearray(wheel.read_bytes())
    data[header + LOCAL_CRC_OFFSET] ^= 1
    wheel.write_bytes(data)
    assert "demo/core.py" in wheelset("check", wheel, status=1).stdout


def sha512_record(files):
    rows = []
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha512(data).digest()).decode().rstrip("=")
        rows.append(f"{name},sha512={digest},{len(data)}\n")
    return "".join(rows) + "demo-1.0.dist-info/RECORD,,\n"


def test_a_file_that_differs_from_its_sha512_gets_no_new_hash(tmp_path):
    original = make_wheel(tmp_path, {"demo/core.py": "value = 1"})
    files = {name: member(original, name) for name in names(original) if not name.endswith("RECORD")}
    files["demo-1.0.dist-info/RECORD"] = sha512_record(files)
    wheelset("check", make_wheel(tmp_path / "sound", files))

    altered = make_wheel(tmp_path / "altered", files | {"demo/core.py": "value = 2"})
    assert "demo/core.py" in wheelset("edit", altered, "--version=2", status=1).stderr
    assert list(altered.parent.iterdir()) == [altered]
