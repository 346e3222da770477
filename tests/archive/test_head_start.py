"""Compressing ahead of the writer changes no byte, and is never used for other input."""

import os
import random
import sys
import zipfile
from contextlib import closing

import pytest

from wheelset.archive import codecs, head_start, writer
from wheelset.archive.head_start import HeadStart
from wheelset.archive.wheelfile import write_wheel
from wheelset.archive.writer import Packing
from wheelset.wheel.content import OnDisk, Overlaid
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

CHUNK = 1 << 20
WORDS = random.Random(1).choices([b"tensor ", b"kernel\n", b"launch(", b"0x7f", b"stride, "], k=600_000)
CHUNKED = b"".join(WORDS)[: 3 * CHUNK]
WHOLE = CHUNKED[:CHUNK]
either_size = pytest.mark.parametrize("data", [WHOLE, CHUNKED], ids=["whole", "chunked"])


@pytest.fixture(autouse=True)
def _chunk_small_files(monkeypatch):
    monkeypatch.setattr(writer, "WHOLE_FILE_LIMIT", CHUNK)
    monkeypatch.setattr(head_start, "WHOLE_FILE_LIMIT", CHUNK)
    monkeypatch.setattr(codecs.Compressor, "chunk_size", CHUNK)


@pytest.fixture(params=[None, "zlib"])
def compressor(request):
    return codecs.compressor("release", request.param)


@pytest.fixture
def compressed(monkeypatch):
    """The large inputs that get compressed."""
    inputs = []

    def watch(method):
        original = getattr(codecs.Compressor, method)

        def call(self, data, *rest):
            if len(data) >= CHUNK:
                inputs.append(data)
            return original(self, data, *rest)

        monkeypatch.setattr(codecs.Compressor, method, call)

    watch("compress")
    watch("compress_chunk")
    return inputs


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def prepared(compressor, content):
    """A compressor whose head start on `content` is complete."""
    ahead = HeadStart(compressor, 1)
    ahead.offer(content)
    ahead._pool.shutdown()
    return ahead.hand_over()


def packed(folder, content, compressor):
    wheel = Wheel(WheelName("demo", "1.0"), Manifest([Entry("demo/x", content, "a test")]), True)
    write_wheel(folder / "demo.whl", wheel, Packing(compressor, 2, 946684800))
    return (folder / "demo.whl").read_bytes()


@either_size
def test_the_writer_compresses_nothing_again(tmp_path, source, compressor, compressed, data):
    source.write_bytes(data)
    plain = packed(tmp_path, OnDisk(source), compressor)
    ready = prepared(compressor, OnDisk(source))
    compressed.clear()

    assert packed(tmp_path, OnDisk(source), ready) == plain
    assert not compressed


@either_size
def test_a_later_write_that_keeps_size_and_date_is_packed(tmp_path, source, compressor, data):
    source.write_bytes(data)
    listed = OnDisk(source)
    ready = prepared(compressor, listed)
    source.write_bytes(data[:5] + b"#" + data[6:])
    os.utime(source, ns=(listed.stat.st_atime_ns, listed.stat.st_mtime_ns))

    assert packed(tmp_path, listed, ready) == packed(tmp_path, listed, compressor)


@pytest.mark.parametrize(
    ("offset", "chunks"), [(5, 1), (CHUNK - 5, 2)], ids=["inside", "in the next's window"]
)
def test_an_edit_costs_only_the_chunks_that_depend_on_it(
    tmp_path, source, compressor, compressed, offset, chunks
):
    source.write_bytes(CHUNKED)
    edited = Overlaid(OnDisk(source), [(offset, b"#")])
    plain = packed(tmp_path, edited, compressor)
    ready = prepared(compressor, OnDisk(source))
    compressed.clear()

    assert packed(tmp_path, edited, ready) == plain
    assert len(compressed) == chunks


def test_a_whole_file_is_not_taken_for_a_first_chunk(tmp_path, source, compressor):
    source.write_bytes(WHOLE)
    ready = prepared(compressor, OnDisk(source))
    source.write_bytes(CHUNKED)

    assert packed(tmp_path, OnDisk(source), ready) == packed(tmp_path, OnDisk(source), compressor)


@either_size
def test_a_file_that_has_gone_is_for_the_writer_to_report(tmp_path, source, compressor, data):
    source.write_bytes(data)
    listed = OnDisk(source)
    source.unlink()
    ready = prepared(compressor, listed)

    with pytest.raises(FileNotFoundError):
        packed(tmp_path, listed, ready)


def test_it_stops_when_its_memory_is_full(source, compressor, compressed, monkeypatch):
    monkeypatch.setattr(head_start, "_BYTES_PER_THREAD", 1)
    source.write_bytes(CHUNKED)

    prepared(compressor, OnDisk(source))

    assert len(compressed) == 1


def test_the_interpreter_is_left_as_it_was(tmp_path, source, compressor):
    interval = sys.getswitchinterval()
    source.write_bytes(CHUNKED)
    with closing(HeadStart(compressor, 1)) as ahead:
        ahead.offer(OnDisk(source))
    packed(tmp_path, OnDisk(source), compressor)

    assert sys.getswitchinterval() == pytest.approx(interval)


def test_a_first_build_has_the_bytes_of_one_that_had_no_head_start(project):
    project.configure().write({"demo/data": CHUNKED})
    first = project.build(env={"SOURCE_DATE_EPOCH": 1800000000}).read_bytes()
    (store,) = project.root.glob("build/**/packed/*.zip")
    store.unlink()

    second = project.build(env={"SOURCE_DATE_EPOCH": 1800000000})

    assert second.read_bytes() == first
    with zipfile.ZipFile(second) as archive:
        assert archive.read("demo/data") == CHUNKED
