"""Worker processes pack tiny files into the very bytes that a thread would."""

import os
import random
import sys
import zipfile

import pytest
from installer.sources import WheelFile as InstallerWheel
from support import need_module

from wheelset.archive import codecs, small_files
from wheelset.archive.wheelfile import write_wheel
from wheelset.archive.writer import Packing
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated, OnDisk, Overlaid
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

NAME = "demo-1.0-py3-none-any.whl"
TINY = {f"demo/m{number:03}.py": b"value = %d\n" % number * number for number in range(600)}
TINY["demo/m100 é 한,.bin"] = random.Random(1).randbytes(500)


@pytest.fixture(autouse=True)
def _few_files_repay_a_worker(monkeypatch):
    monkeypatch.setattr(small_files, "_FEWEST_FILES_PER_WORKER", 200)


@pytest.fixture
def read_here(monkeypatch):
    """The names of the files that this process reads."""
    names = []
    read = OnDisk.read

    def watched(self):
        names.append(os.path.basename(self.path))
        return read(self)

    monkeypatch.setattr(OnDisk, "read", watched)
    return names


@pytest.fixture
def contents(tmp_path):
    (tmp_path / "demo").mkdir()
    for path, data in TINY.items():
        (tmp_path / path).write_bytes(data)
    return {path: OnDisk(tmp_path / path) for path in TINY}


@pytest.fixture
def write(tmp_path, contents):
    def write(threads, preset="release", codec=None, reuse=None):
        manifest = Manifest(Entry(path, content, "a test") for path, content in contents.items())
        wheel = Wheel(WheelName("demo", "1.0"), manifest, True)
        packing = Packing(codecs.compressor(preset, codec), threads, 946684800)
        (tmp_path / NAME).unlink(missing_ok=True)
        write_wheel(tmp_path / NAME, wheel, packing, reuse)
        return (tmp_path / NAME).read_bytes()

    return write


@pytest.mark.parametrize(("preset", "codec"), [("release", None), ("fast", None), ("small", "zlib")])
def test_workers_give_the_bytes_of_one_thread(tmp_path, write, read_here, preset, codec):
    by_workers = write(3, preset, codec)

    assert read_here == []
    with InstallerWheel.open(tmp_path / NAME) as source:
        source.validate_record()
    with zipfile.ZipFile(tmp_path / NAME) as archive:
        assert {name: archive.read(name) for name in TINY} == TINY
    assert write(1, preset, codec) == by_workers
    assert len(read_here) == len(TINY)


def test_other_files_keep_their_places_among_tiny_ones(tmp_path, contents, write, read_here):
    (tmp_path / "larger").write_bytes(b"larger\n" * 9999)
    contents["demo/m200-larger"] = OnDisk(tmp_path / "larger")
    contents["demo/m201-generated"] = Generated("generated")
    contents["demo/m202.py"] = Overlaid(contents["demo/m202.py"], [(0, b"#")])

    by_workers = write(3)

    assert read_here == ["larger"]
    assert write(1) == by_workers


def test_the_next_build_reuses_what_workers_packed(tmp_path, write, monkeypatch):
    cold = write(3, reuse=tmp_path / "store")
    compressed = []
    compress = codecs.Compressor.compress
    monkeypatch.setattr(
        codecs.Compressor, "compress", lambda self, data: compressed.append(data) or compress(self, data)
    )
    monkeypatch.delattr(small_files, "Workers")

    assert write(3, reuse=tmp_path / "store") == cold
    assert TINY["demo/m599.py"] not in compressed


def test_few_files_start_no_worker(contents, write, read_here):
    for path in list(contents)[399:]:
        del contents[path]

    write(3)

    assert len(read_here) == 399


def test_files_that_are_only_stored_start_no_worker(write, read_here):
    write(3, "none")

    assert len(read_here) == len(TINY)


@pytest.mark.parametrize("new", [b"longer" * 999, TINY["demo/m300.py"].upper()], ids=["size", "date"])
def test_a_file_that_has_changed_since_it_was_listed_is_an_error(tmp_path, write, new):
    (tmp_path / "demo/m300.py").write_bytes(new)
    os.utime(tmp_path / "demo/m300.py", (10**9, 10**9))

    with pytest.raises(WheelsetError, match=r"m300\.py changed while it was being packed"):
        write(3)


def test_a_file_that_has_gone_is_named(tmp_path, write):
    (tmp_path / "demo/m300.py").unlink()

    with pytest.raises(FileNotFoundError, match=r"m300\.py"):
        write(3)


def test_a_python_that_does_not_start_costs_only_time(tmp_path, write, read_here, monkeypatch):
    expected = write(3)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no-such-python"))

    assert write(3) == expected
    assert len(read_here) == len(TINY)


def test_a_worker_that_finds_another_codec_is_not_used(tmp_path, write, monkeypatch):
    need_module("deflate")
    expected = write(1)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/deflate.py").write_text("__version__ = '0.1'\ndeflate_compress = lambda *_: b'x'\n")
    monkeypatch.syspath_prepend(tmp_path / "other")

    assert write(3) == expected
