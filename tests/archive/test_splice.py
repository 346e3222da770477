"""A stream of libdeflate's is reopened so that any inflater reads on into the next, or it is left as it was."""

import os
import random
import zlib
from pathlib import Path

import pytest
from support import need_module

from wheelset.archive import inflate
from wheelset.archive.splice import END_OF_STREAM, reopen

SOURCES = b"".join(path.read_bytes() for path in sorted(Path(os.__file__).parent.glob("*.py")))
FOLLOWING = b"the next chunk " * 10


@pytest.fixture
def compress():
    need_module("deflate")
    import deflate

    return lambda data: deflate.deflate_compress(data, 4)


def raw_stream(data, level=6):
    return bytearray(zlib.compress(data, level)[2:-4])


def assert_reopens(stream, data):
    assert reopen(stream, data)
    assert_reads_on(stream, data)


def assert_reads_on(stream, data):
    assert zlib.decompress(stream + END_OF_STREAM, -15) == data
    assert zlib.decompress(stream + raw_stream(FOLLOWING), -15) == data + FOLLOWING


@pytest.mark.parametrize("inflater", ["the best installed", "zlib"])
def test_the_last_block_may_start_and_end_at_any_bit(compress, monkeypatch, inflater):
    if inflater == "zlib":
        monkeypatch.setattr(inflate, "_zlib", zlib)
    cleared_bits = set()
    bytes_added = set()
    missed = 0
    for start in range(0, 2_000_000, 20_000):
        data = SOURCES[start : start + 350_000]
        finished = compress(data)
        stream = finished.copy()
        # The text differs between Pythons, and a rare block is of no kind that is sought.
        if not reopen(stream, data):
            missed += 1
            continue
        assert_reads_on(stream, data)
        difference = int.from_bytes(finished, "little") ^ int.from_bytes(stream[: len(finished)], "little")
        assert difference.bit_count() == 1
        cleared_bits.add(difference.bit_length() % 8)
        bytes_added.add(len(stream) - len(finished))
    assert missed < 5
    assert cleared_bits == set(range(8))
    assert bytes_added == {4, 5}


def without_repeats(size):
    return bytes(random.Random(1).choices(range(256), weights=range(1, 257), k=size))


@pytest.mark.parametrize(
    "data",
    [without_repeats(50_000), SOURCES[:3000], SOURCES[:20_000] + without_repeats(1) * 5000],
    ids=["no repeats", "a short block", "a long run"],
)
def test_other_kinds_of_block_are_found(compress, data):
    assert_reopens(compress(data), data)


def test_a_block_is_found_as_far_from_the_end_as_it_can_start(compress):
    chance = random.Random(2)
    words = [chance.randbytes(6) for _ in range(8000)]
    data = b"".join(chance.choices(words, k=45_000))
    stream = compress(data)
    finished = stream.copy()

    assert_reopens(stream, data)

    (start,) = [index for index, byte in enumerate(finished) if stream[index] != byte]
    assert len(finished) - start > 100_000


def test_a_stream_that_is_only_data_is_not_taken_for_the_last_block():
    inner = bytes(raw_stream(SOURCES[:60_000]))
    assert reopen(bytearray(inner), SOURCES[:60_000])
    outer = raw_stream(inner, level=0)

    assert not reopen(outer, inner)
    assert outer == raw_stream(inner, level=0)


def test_a_block_that_gives_other_bytes_is_refused(compress):
    data = SOURCES[:60_000]
    assert not reopen(compress(data), data[:-1] + b"\0")


def test_a_block_after_which_the_stream_goes_on_is_refused(compress):
    data = SOURCES[:60_000]
    finished = compress(data)
    opened = finished.copy()
    assert reopen(opened, data)

    assert not reopen(finished + opened[len(finished) :] + END_OF_STREAM, data)


def test_a_block_too_short_to_prove_anything_is_refused(compress):
    assert reopen(compress(SOURCES[:1100]), SOURCES[:1100])
    assert not reopen(compress(SOURCES[:1000]), SOURCES[:1000])
