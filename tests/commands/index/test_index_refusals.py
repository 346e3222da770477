"""What would break an index, or those who install from it."""

import json
import shutil

import pytest
from support.index import add, listed, make_sdist, plain_wheel, refusal, split_set
from support.wheels import make_wheel, member

from wheelset.cli import main


class TestPublishedNames:
    @pytest.mark.parametrize(("name", "version"), [("demo", "1.0"), ("Demo", "1.0"), ("demo", "1.0.0")])
    def test_other_bytes_are_refused_under_any_spelling(self, root, dist, name, version):
        add(root, plain_wheel(dist))
        changed = plain_wheel(dist / "again", version, name, code="changed = True")
        assert "differs from the demo-1.0-py3-none-any.whl" in refusal(
            root, plain_wheel(dist, "2.0"), changed
        )

    def test_two_files_of_one_run_cannot_share_a_name(self, root, dist):
        assert "would both be" in refusal(root, plain_wheel(dist), plain_wheel(dist / "b", code="b = 1"))

    def test_skip_existing_keeps_the_published_file(self, root, dist):
        first = plain_wheel(dist)
        add(root, first)
        changes = add(root, plain_wheel(dist / "b", code="b = 1"), plain_wheel(dist, "2"), skip_existing=True)
        assert [action for action, _, _ in changes] == ["skipped", "added"]
        assert (root / "simple/demo" / first.name).read_bytes() == first.read_bytes()

    def test_channels_may_share_a_name_but_not_an_address(self, root, dist):
        add(root, plain_wheel(dist), channel="cpu", base_url="https://example.org/v1/")
        other = plain_wheel(dist / "gpu", code="gpu = True")
        assert "different files at" in refusal(root, other, channel="gpu", base_url="https://example.org/v1/")
        add(root, other, channel="gpu", base_url="https://example.org/v1-gpu/")


class TestSets:
    def test_a_part_of_another_channel_version_or_platform_does_not_count(self, root, dist):
        main, part = split_set(dist)
        add(root, part, channel="other")
        add(root, split_set(dist, "1.1")[1], split_set(dist, platform="manylinux_2_28_aarch64")[1])
        add(root, split_set(dist, platform="musllinux_1_2_x86_64")[1])
        assert f"needs its part {part.name}" in refusal(root, main)

    def test_a_part_that_was_retagged_counts(self, root, dist):
        main, _ = split_set(dist, platform="linux_x86_64")
        _, part = split_set(dist, platform="manylinux2014_x86_64.manylinux_2_17_x86_64")
        assert len(add(root, main, part)) == 2

    def test_a_part_of_another_build_is_refused(self, root, dist):
        add(root, split_set(dist)[1])
        rebuilt = split_set(dist / "b", build="other")
        assert "of different builds" in refusal(root, rebuilt[0])
        assert "of different builds" in refusal(root, *rebuilt, skip_existing=True)

    def test_parts_of_one_name_follow_their_own_main_wheels(self, root, dist):
        sets = {name: split_set(dist / name, build=name, variant=name) for name in ("cpu", "gpu")}
        add(root, *sets["cpu"], *sets["gpu"])
        for name, (_, part) in sets.items():
            assert (root / name / "libdemo" / part.name).read_bytes() == part.read_bytes()

    def test_a_variant_cannot_lead_out_of_the_index(self, root, dist):
        assert "cannot be the name of a channel" in refusal(root, *split_set(dist, variant="../up"))


def variant_wheel(folder, label, level, tag="py3-none-any", namespaces=("x86_64",)):
    document = {
        "default-priorities": {"namespace": namespaces},
        "variants": {"fast": {"x86_64": {"level": [level]}}},
    }
    wheel = make_wheel(folder, {"demo-1.0.dist-info/variant.json": json.dumps(document)}, tag=tag)
    return wheel.rename(wheel.with_name(f"{wheel.stem}-{label}.whl"))


def test_standard_variants_must_agree(root, dist):
    add(root, variant_wheel(dist, "fast", "v3"))
    assert "the properties of fast" in refusal(root, variant_wheel(dist, "fast", "v4", "py311-none-any"))
    assert "default-priorities" in refusal(root, variant_wheel(dist, "fast", "v3", "py312-none-any", ["a"]))
    assert "does not describe the variant slow" in refusal(root, variant_wheel(dist, "slow", "v1"))


def test_every_damaged_file_is_named(root, dist):
    def spoiled(path, change):
        path.write_bytes(change(path.read_bytes()))
        return path

    good = plain_wheel(dist, "0.1")
    honest = make_wheel(dist / "honest", {"demo.py": "a = 1"}, version="3")
    record = member(honest, "RECORD")
    faults = {
        spoiled(plain_wheel(dist, "1"), lambda data: data[:-30]): "not a usable zip",
        spoiled(
            plain_wheel(dist, "2", code="a = 1\n" * 9), lambda data: data[:38] + b"\0" + data[39:]
        ): "demo.py",
        make_wheel(
            dist, {"demo.py": "a = 2", "demo-3.dist-info/RECORD": record}, version="3"
        ): "hash in RECORD",
        shutil.copy(good, dist / "demo-4-py3-none-any.whl"): "the file name says",
        plain_wheel(dist, "5", headers='Requires-Python: "><script>\n'): "invalid requirement",
        shutil.copy(good, dist / "demo-6-py3-none-any (1).whl"): "characters",
        spoiled(make_sdist(dist, "demo-7"), lambda data: data[:-4]): "not a valid sdist",
        spoiled(make_sdist(dist, "demo-8"), lambda data: data[:-8] + bytes(4) + data[-4:]): "CRC",
        make_sdist(dist, "demo-9", {"setup.py": ""}): "no PKG-INFO",
        make_sdist(dist, "demo-10", {"PKG-INFO": "Name: other\nVersion: 10\n"}): "other 10",
        shutil.copy(good, dist / "notes.txt"): "not a wheel or an sdist",
    }
    lines = refusal(root, good, *faults).splitlines()
    for path, words in faults.items():
        assert any(path.name in line and words in line for line in lines), path


class TestPages:
    @pytest.mark.parametrize(
        ("old", "new", "words"),
        [
            ("]}", "", "is damaged"),
            ('"size"', '"length"', "the key 'size' is missing"),
            ('"filename": "', '"filename": "../', "is not a file name"),
            ('"files": [', '"files": [7, ', "is damaged"),
            ('"_wheelset-format": 1', '"_wheelset-format": 2', "a newer wheelset"),
            ('"_wheelset-format": 1', '"_last-serial": 1', "not written by wheelset"),
        ],
    )
    def test_an_unreadable_page_is_not_taken_for_an_empty_one(self, root, dist, old, new, words):
        add(root, plain_wheel(dist))
        page = root / "simple/demo/index.json"
        page.write_text(page.read_text().replace(old, new))
        assert words in refusal(root, plain_wheel(dist, "2.0"))

    def test_a_missing_page_is_not_taken_for_an_empty_one(self, root, dist):
        add(root, plain_wheel(dist))
        shutil.rmtree(root / "simple/demo")
        assert "is missing" in refusal(root, plain_wheel(dist, "2.0"))
        (root / "simple/index.json").unlink()
        add(root, plain_wheel(dist, "2.0"))
        assert len(listed(root)) == 1

    def test_a_page_that_was_saved_on_windows_is_read(self, root, dist):
        add(root, plain_wheel(dist))
        for page in root.rglob("index.*"):
            page.write_text(page.read_text(), encoding="utf-16", newline="\r\n")
        add(root, plain_wheel(dist, "2.0"))
        assert len(listed(root)) == 2
        assert "2.0" in (root / "index.html").read_text()

    @pytest.mark.parametrize("page", ["simple/index.html", "simple/demo/index.html"])
    def test_the_pages_of_another_tool_are_not_replaced(self, root, dist, page):
        (root / page).parent.mkdir(parents=True)
        (root / page).write_text('<a href="demo-0.1.tar.gz">demo-0.1.tar.gz</a>')
        assert "not written by wheelset" in refusal(root, plain_wheel(dist))

    def test_channels_cannot_differ_only_in_case(self, root, dist):
        add(root, plain_wheel(dist), channel="cpu")
        assert "one folder on Windows" in refusal(root, plain_wheel(dist), channel="CPU")


@pytest.mark.parametrize(
    "flag",
    [
        "--channel=../up",
        "--channel=index.html",
        "--channel=",
        "--base-url=example.org/v1",
        "--base-url=",
        "--base-url=javascript:alert(1)",
        "--base-url=https://user:secret@example.org/",
        "--base-url=https://example.org/?token=1",
        "--site-url=https://example.org:port/",
        "--keep-nightlies=0",
        "--metadata-dir=out",
    ],
)
def test_a_wrong_flag_is_refused_with_a_hint(root, dist, flag, capsys):
    with pytest.raises(SystemExit) as caught:
        main(["index", str(plain_wheel(dist)), "-o", str(root), flag])
    assert caught.value.code == 2
    messages = capsys.readouterr().err
    assert "hint:" in messages
    assert "secret" not in messages
    assert not root.exists()
