"""Unusual and malicious archives."""

import base64
import hashlib
import io
import re
import zipfile

import pytest
from support.commands import run, wheelset, written
from support.wheels import make_wheel, names, payload


@pytest.mark.parametrize("count", [65_534, 65_535])
@pytest.mark.slow
def test_member_counts_at_the_edge_of_zip64(tmp_path, count):
    wheel = make_wheel(tmp_path, {f"demo/{index}": "" for index in range(count - 3)})
    (edited,) = written(wheelset("edit", wheel, "--version=2"))
    run("unzip", "-tq", edited)
    assert len(names(edited)) == count


def test_a_streamed_wheel_with_folders_and_a_comment_is_made_fit_for_pypi(tmp_path):
    class Pipe(io.FileIO):
        def tell(self):
            raise OSError

    streamed = tmp_path / "demo-1.0-py3-none-any.whl"
    with (
        zipfile.ZipFile(make_wheel(tmp_path / "in", {"demo/a.py": "x"})) as old,
        Pipe(streamed, "w") as pipe,
        zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        new.comment = b"signed"
        new.writestr("demo/", b"")
        for name in old.namelist():
            new.writestr(name, old.read(name))
    found = wheelset("check", "--pypi", streamed, status=1).stdout
    assert "data descriptors" in found and "comment" in found
    (edited,) = written(wheelset("edit", streamed, "-o", tmp_path / "out"))
    assert "ok" in wheelset("check", "--pypi", edited).stdout and payload(edited) == ["demo/a.py"]


@pytest.mark.parametrize(
    "name", ["..\\up.py", "demo-1.0.data/scripts/../../../up", "demo-1.0.data/elsewhere/x"]
)
@pytest.mark.parametrize("command", [["check"], ["repair"], ["edit", "--version=2"], ["inspect"]])
def test_other_ways_out_of_a_wheel(tmp_path, name, command):
    wheel = make_wheel(tmp_path, {name: "x"}, tag="py3-none-linux_x86_64")
    result = wheelset(*command, wheel, cwd=tmp_path, status=1)
    assert "error" in result.stdout + result.stderr and list(tmp_path.iterdir()) == [wheel]


@pytest.mark.parametrize("spell", [bytes.hex, lambda digest: str(base64.urlsafe_b64encode(digest))])
@pytest.mark.parametrize("is_true", [True, False])
def test_a_misspelled_hash_fails_the_check_and_is_mended_if_it_is_true(tmp_path, spell, is_true):
    path = make_wheel(tmp_path, {"demo/__init__.py": "x = 1"}, tag="py3-none-linux_x86_64")
    digest = hashlib.sha256(b"x = 1" if is_true else b"x = 2").digest()
    misspelled = f"sha256={spell(digest)}".encode()
    with_record(path, lambda text: re.sub(rb"sha256=[^,]*", misspelled, text, count=1))

    assert "does not match its hash" in wheelset("check", path, status=1).stdout
    result = wheelset("repair", path, "-o", tmp_path / "out", status=int(not is_true))
    if is_true:
        assert ": ok" in wheelset("check", *written(result)).stdout


def test_record_may_have_the_separators_of_windows(tmp_path):
    path = make_wheel(tmp_path, {"demo/__init__.py": ""})
    with_record(path, lambda text: text.replace(b"/", b"\\"))
    assert ": ok" in wheelset("check", path).stdout


def with_record(path, edit):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, edit(data) if name.endswith("/RECORD") else data)
