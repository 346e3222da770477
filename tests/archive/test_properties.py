"""Properties of the zip writer and reader that hold for any input."""

import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.properties import as_installed, filled, installed, scratch, wheel_of, write

from wheelset.archive import codecs
from wheelset.archive.reader import Zipped, ZipReader
from wheelset.archive.wheelfile import WheelFile
from wheelset.archive.writer import Packing
from wheelset.wheel.content import BLOCK

words = st.text("ab ,\"'#;$[]é한😀", min_size=1, max_size=5)
# No folder's name ends as a file's does, so no path is both.
paths = st.builds(lambda folders, name: "/".join([*folders, f"{name}.x"]), st.lists(words, max_size=2), words)
contents = st.binary(max_size=200) | st.builds(filled, st.integers(0, 70_000), st.integers(0, 9))
places = st.builds(str.__add__, st.sampled_from(["", "", "{data}/", "{headers}/"]), paths)
tables = st.dictionaries(places, st.tuples(contents, st.booleans()), max_size=6)
packings = st.builds(
    Packing,
    st.sampled_from(["release", "fast", "small", "none"]).map(codecs.compressor),
    st.integers(1, 3),
    st.integers(0, 1 << 33),
    st.sampled_from([1, 300, 0xFFFFFFFF]),
)


@given(tables, packings)
def test_what_we_write_is_what_installer_installs(table, packing):
    with scratch() as folder:
        path = write(folder, wheel_of(table), packing)
        with zipfile.ZipFile(path) as archive:
            assert archive.testzip() is None
        assert installed([path], folder / "root") == as_installed(table)


@given(tables, packings)
def test_a_wheel_read_and_written_again_has_the_same_bytes(table, packing):
    with scratch() as folder:
        first = write(folder / "a", wheel_of(table), packing)
        file = WheelFile.open(first)
        wheel = file.load()
        found = {e.path: (e.content.read(), e.executable) for e in wheel.manifest if e.path.endswith(".x")}
        assert (found, file.archive.stray_bytes()) == (table, 0)
        assert write(folder / "b", wheel, packing).read_bytes() == first.read_bytes()


@given(
    st.dictionaries(paths, st.tuples(contents, st.integers(-1, 9), st.booleans()), max_size=6), st.booleans()
)
def test_we_read_what_zipfile_writes(table, with_comment):
    with scratch() as folder:
        with zipfile.ZipFile(folder / "a.zip", "w") as archive:
            archive.comment = b"a comment" * with_comment
            for name, (data, level, wide) in table.items():
                archive.compression = zipfile.ZIP_STORED if level < 0 else zipfile.ZIP_DEFLATED
                archive.compresslevel = max(level, 0)
                with archive.open(name, "w", force_zip64=wide) as member:
                    member.write(data)
        ours = ZipReader.open(folder / "a.zip")
        found = {member.name: Zipped(ours, member).read() for member in ours.members}
        assert (found, ours.stray_bytes()) == ({name: item[0] for name, item in table.items()}, 0)


@pytest.fixture(scope="module", params=["release", "none"])
def large_member(request, tmp_path_factory):
    """Large enough to be written in chunks and read from checkpoints."""
    data = filled(19 * BLOCK + 5, 0)
    packing = Packing(codecs.compressor(request.param), 2, 0)
    path = write(tmp_path_factory.mktemp("large"), wheel_of({"big": (data, False)}), packing)
    with zipfile.ZipFile(path) as archive:
        assert archive.read("big") == data
    return WheelFile.open(path).files["big"], data


@given(
    block=st.integers(0, 20), shift=st.integers(-9, 9), count=st.sampled_from([0, 1, 4, 20, BLOCK, 3 * BLOCK])
)
def test_any_range_of_a_member_can_be_read(large_member, block, shift, count):
    content, data = large_member
    offset = max(0, block * BLOCK + shift)
    assert content.read_at(offset, count) == data[offset : offset + count]
