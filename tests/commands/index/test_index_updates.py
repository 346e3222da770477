"""Adding to an index, dropping nightlies, and runs that are stopped or simultaneous."""

import hashlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest
from support.commands import run, source_env
from support.index import add, contents, listed, make_sdist, plain_wheel, split_set
from support.wheels import member

from wheelset.host import storage


def linked(page):
    return re.findall(r'href="([^"#]*)#sha256=(\w+)"', page.read_text())


def test_a_page_has_the_facts_of_each_file(root, dist):
    wheel = plain_wheel(dist, "1!1.0+cpu", "My.Demo", headers="Requires-Python: >=3.9\r\nSummary: é\r\n")
    sdist = make_sdist(dist, "my-demo-0.9")
    add(root, wheel, sdist)
    page = json.loads((root / "simple/my-demo/index.json").read_bytes())
    assert (page["name"], page["versions"]) == ("my-demo", ["0.9", "1!1.0+cpu"])
    for path, file in zip((wheel, sdist), page["files"], strict=True):
        assert (root / "simple/my-demo" / unquote(file["url"])).read_bytes() == path.read_bytes()
        assert file["hashes"] == {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        assert file["size"] == path.stat().st_size
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", file["upload-time"])
    assert [file["requires-python"] for file in page["files"]] == [">=3.9", ">=3.8"]
    metadata = (root / "simple/my-demo" / f"{wheel.name}.metadata").read_bytes()
    assert metadata == member(wheel, "METADATA")
    assert page["files"][0]["core-metadata"] == {"sha256": hashlib.sha256(metadata).hexdigest()}
    assert "core-metadata" not in page["files"][1]
    assert 'href="my-demo/"' in (root / "simple/index.html").read_text()


def test_the_pages_are_enough_to_add_to(root, dist):
    main, part = split_set(dist)
    add(root, part, plain_wheel(dist, "0.9"))
    earlier = listed(root)
    for path in root.rglob("*.whl*"):
        path.unlink()
    add(root, main)
    assert listed(root).items() > earlier.items()
    assert len(linked(root / "simple/demo/index.html")) == 2


def test_the_same_files_again_touch_nothing(root, dist):
    files = [*split_set(dist), make_sdist(dist)]
    add(root, *files)
    inodes = {path: path.stat().st_ino for path in root.rglob("*")}
    before = contents(root)
    assert {action for action, _, _ in add(root, *files, *root.rglob("*.whl"))} == {"present"}
    assert contents(root) == before
    assert {path: path.stat().st_ino for path in root.rglob("*")} == inodes


def test_a_file_that_moves_keeps_its_upload_time(root, dist):
    wheel = plain_wheel(dist)
    add(root, wheel)
    before = listed(root)[wheel.name]
    add(root, wheel, base_url="https://example.org/v1/")
    after = listed(root)[wheel.name]
    assert after["url"] == f"https://example.org/v1/{wheel.name}"
    assert after["upload-time"] == before["upload-time"]
    assert "core-metadata" not in after


def test_what_else_the_site_holds_is_left_alone(root, dist, capsys):
    (root / "docs").mkdir(parents=True)
    for name in ("index.html", "docs/index.html", "docs/index.json"):
        (root / name).write_text("ours")
    before = contents(root)
    add(root, plain_wheel(dist))
    assert contents(root).items() > before.items()
    assert "has no front page" in capsys.readouterr().err


def test_a_deleted_list_of_projects_is_made_again(root, dist):
    add(root, *split_set(dist), channel="cpu")
    before = (root / "cpu/index.json").read_bytes()
    (root / "cpu/index.json").unlink()
    add(root, plain_wheel(dist, name="other"))
    assert json.loads((root / "cpu/index.json").read_bytes()) == json.loads(before)


class TestNightlies:
    def test_the_last_are_kept_by_date_with_every_wheel_of_theirs(self, root, dist):
        kept = [
            "0.1",
            "0.2.dev3",
            "0.2rc1",
            "1.0.dev20270103001+a",
            "1.0.dev20270103001+b",
            "0.9.dev20270104",
        ]
        dropped = ["2.0.dev20270101", "1.0.dev20270102999"]
        bystander = [plain_wheel(dist, f"1.0.dev2027010{day}", "other") for day in (1, 2, 3)]
        add(root, *bystander, *(plain_wheel(dist, version) for version in dropped + kept[:-1]))
        changes = add(root, plain_wheel(dist, kept[-1]), keep_nightlies=2)
        assert [name.split("-")[1] for action, _, name in changes if action == "removed"] == dropped
        assert [name.split("-")[1] for name in listed(root)] == kept
        assert {path.name.split("-")[1] for path in root.glob("simple/demo/demo-*")} == set(kept)
        assert len(listed(root, "other")) == 3

    def test_a_part_goes_with_its_main_wheel_and_never_before(self, root, dist):
        sets = [split_set(dist, f"1.0.dev2027010{day}") for day in (1, 2)]
        add(root, *sets[0])
        add(root, sets[1][1], keep_nightlies=1)
        assert len(listed(root, "libdemo")) == 2
        add(root, sets[1][0], keep_nightlies=1)
        assert [*listed(root), *listed(root, "libdemo")] == [path.name for path in sets[1]]


class _Stopped(BaseException):
    pass


def assert_usable(root):
    for page in root.glob("simple/*/index.html"):
        for url, sha256 in linked(page):
            path = page.parent / unquote(url)
            assert hashlib.sha256(path.read_bytes()).hexdigest() == sha256
            assert path.with_name(path.name + ".metadata").is_file()
    parts = (root / "simple/libdemo/index.html").read_text()
    for url, _ in linked(root / "simple/demo/index.html"):
        assert f'href="lib{url}' in parts


def test_a_run_that_stops_at_any_write_leaves_a_usable_index_and_can_be_repeated(root, dist, monkeypatch):
    add(root, *split_set(dist, "1.0.dev20270101"))
    new = split_set(dist, "1.0.dev20270102")
    replace = storage.replace
    for count in itertools.count():
        copy = shutil.copytree(root, root.with_name(str(count)))
        writes = itertools.count()

        def replace_then_stop(source, target, writes=writes, count=count):
            replace(source, target)
            if next(writes) == count:
                raise _Stopped

        with monkeypatch.context() as patch:
            patch.setattr(storage, "replace", replace_then_stop)
            try:
                add(copy, *new, keep_nightlies=1)
                break
            except _Stopped:
                assert_usable(copy)
        add(copy, *new, keep_nightlies=1)
        assert_usable(copy)
        assert {path.name for path in copy.rglob("*.whl")} == {path.name for path in new}
        assert not any(b"20270101" in data for data in contents(copy).values() if data)
    assert count > 10


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGKILL")
def test_the_next_run_clears_up_after_a_killed_one(root, dist):
    code = """if True:
        import os, sys, wheelset.cli
        os.fsync = lambda _: os.kill(os.getpid(), 9)
        wheelset.cli.main(sys.argv[1:])
    """
    run(sys.executable, "-c", code, "index", plain_wheel(dist), "-o", root, env=source_env(), status=-9)
    assert list(root.glob(".*"))
    add(root, plain_wheel(dist, "2.0"))
    assert not list(root.rglob(".*"))
    assert len(listed(root)) == 1


def test_simultaneous_runs_lose_nothing(root, dist):
    wheels = [plain_wheel(dist, f"1.{number}") for number in range(3)]
    # Holding the lock until all of them wait makes them start together.
    with storage.locked(root / ".wheelset-index-lock", "the index"):
        runs = []
        for wheel in wheels:
            command = [sys.executable, "-m", "wheelset", "index", wheel, "-o", root]
            runs.append(subprocess.Popen(command, env=os.environ | source_env(), stderr=subprocess.PIPE))
        for process in runs:
            assert b"waiting" in process.stderr.readline()
    for process in runs:
        process.communicate()
        assert process.returncode == 0
    assert sorted(listed(root)) == [wheel.name for wheel in wheels]
    assert len(linked(root / "simple/demo/index.html")) == 3
