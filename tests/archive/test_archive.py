"""The zip writer and reader, judged by zipfile, installer and unzip."""

import csv
import io
import os
import random
import struct
import time
import zipfile
import zlib
from pathlib import Path

import pytest
from installer.sources import WheelFile as InstallerWheel
from support import need
from support.commands import run
from support.wheels import make_wheel, raw_members

from wheelset.archive import codecs, reuse, writer
from wheelset.archive.reader import FileSource, ReadAhead, Zipped, ZipReader
from wheelset.archive.wheelfile import WheelFile, write_wheel
from wheelset.archive.writer import Packing
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated, OnDisk, Overlaid
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

NAME = "demo-1.0-py3-none-any.whl"
WORDS = random.Random(1).choices([b"tensor ", b"kernel\n", b"launch(", b"0x7f", b"stride, "], k=600_000)
TEXT = b"".join(WORDS)
NOISE = random.Random(2).randbytes(3 << 20)
FILES = {
    "demo/large.txt": TEXT,
    "demo/noise.bin": NOISE,
    "demo/empty": b"",
    "demo/a, b é 한.py": b"x = 1\n" * 50,
}


@pytest.fixture(autouse=True)
def _chunk_small_files(monkeypatch):
    monkeypatch.setattr(writer, "WHOLE_FILE_LIMIT", 1 << 20)


def wheel_of(files):
    contents = {path: Generated(data) if isinstance(data, bytes) else data for path, data in files.items()}
    wheel = Wheel(
        WheelName("demo", "1.0"),
        Manifest(Entry(path, content, "a test") for path, content in contents.items()),
        True,
    )
    wheel.set_text("METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n")
    return wheel


def write(folder, files=FILES, preset="release", threads=2, codec=None, reuse=None, **more):
    folder.mkdir(exist_ok=True)
    (folder / NAME).unlink(missing_ok=True)
    wheel = files if isinstance(files, Wheel) else wheel_of(files)
    write_wheel(
        folder / NAME, wheel, Packing(codecs.compressor(preset, codec), threads, 946684800, **more), reuse
    )
    return folder / NAME


def assert_holds(path, files):
    with InstallerWheel.open(path) as source:
        source.validate_record()
    with zipfile.ZipFile(path) as archive:
        assert {name: archive.read(name) for name in files} == files


@pytest.mark.parametrize("codec", [None, "zlib"])
@pytest.mark.parametrize("preset", ["release", "fast", "small", "none"])
def test_every_preset_round_trips(tmp_path, preset, codec):
    path = write(tmp_path, preset=preset, codec=codec)
    assert_holds(path, FILES)
    assert (path.stat().st_size > len(TEXT) + len(NOISE)) == (preset == "none")


def test_bytes_do_not_depend_on_the_thread_count(tmp_path):
    assert len({write(tmp_path / str(threads), threads=threads).read_bytes() for threads in (1, 2, 7)}) == 1


def test_chunks_cost_next_to_nothing_in_size(tmp_path):
    with zipfile.ZipFile(write(tmp_path, codec="zlib")) as archive:
        assert archive.getinfo("demo/large.txt").compress_size < 1.002 * len(zlib.compress(TEXT, 6))
        assert archive.getinfo("demo/noise.bin").compress_size < 1.001 * len(NOISE)


def test_noise_that_repeats_is_still_compressed(tmp_path):
    assert write(tmp_path, {"demo/table": NOISE[:20_000] * 200}).stat().st_size < 200_000


def test_the_layout_is_what_pypi_demands(tmp_path):
    data = write(tmp_path).read_bytes()
    with zipfile.ZipFile(tmp_path / NAME) as archive:
        position = 0
        for info in archive.infolist():
            magic, _, flags, method, _, crc, packed, size, name, extra = struct.unpack_from(
                "<4sHHHIIIIHH", data, position
            )
            assert (magic, position, flags & 8) == (b"PK\3\4", info.header_offset, 0)
            assert (method, crc, packed, size) == (
                info.compress_type,
                info.CRC,
                info.compress_size,
                info.file_size,
            )
            assert method in (0, 8) and not info.comment
            position += 30 + name + extra + packed
        assert position == archive.start_dir and not archive.comment
        assert archive.namelist()[-1] == "demo-1.0.dist-info/RECORD"


@pytest.mark.skipif(os.name == "nt", reason="the judges are Unix programs")
def test_zip64_is_accepted_and_is_made_afresh_by_a_copy(tmp_path, site):
    need("unzip")
    wide = write(tmp_path / "wide", zip64_limit=3)
    assert b"PK\6\6" in wide.read_bytes()[-200:]
    run("unzip", "-tq", wide)
    site.install(wide)
    site.pip("install", "--no-index", "--force-reinstall", wide)
    assert (site.packages / "demo/large.txt").read_bytes() == TEXT
    copy = write(tmp_path / "copy", WheelFile.open(wide).load())
    assert copy.read_bytes() == write(tmp_path / "narrow").read_bytes()


def test_members_of_another_archive_are_copied_raw(tmp_path):
    original = make_wheel(tmp_path / "in", {**FILES, "demo/tool": b"#!/bin/sh\n"})
    copy = write(tmp_path / "out", WheelFile.open(original).load())
    assert_holds(copy, FILES)
    assert all(raw_members(copy)[name] == raw_members(original)[name] for name in FILES)
    with zipfile.ZipFile(copy) as archive:
        assert archive.getinfo("demo/tool").external_attr >> 16 == 0o100755


def test_a_member_can_be_read_at_any_offset(tmp_path):
    data = TEXT * 7
    content = WheelFile.open(write(tmp_path, {"demo/big": data}, "fast")).files["demo/big"]
    for offset in (0, len(data) - 5, 9 << 20, (1 << 20) - 3, 17 << 20, len(data) + 1):
        assert content.read_at(offset, 100) == data[offset : offset + 100]


def test_reading_ahead_gives_what_reading_directly_gives(tmp_path):
    (tmp_path / "source").write_bytes(NOISE)
    source = FileSource(tmp_path / "source")
    ahead = ReadAhead(source)
    spans = [(10, 5), (15, 70_000), (65_540, 10), (9, 3), (20, 0), (len(NOISE) - 4, 9), (len(NOISE) + 1, 1)]
    assert [ahead.read_at(*span) for span in spans] == [source.read_at(*span) for span in spans]


def test_record_quotes_names_as_the_csv_module_does(tmp_path):
    names = ["demo/a,b", 'demo/"a"', 'demo/a","b', "demo/ a 'b' "]
    with zipfile.ZipFile(write(tmp_path, dict.fromkeys(names, b""))) as archive:
        record = archive.read("demo-1.0.dist-info/RECORD").decode()
    rows = list(csv.reader(io.StringIO(record)))
    rewritten = io.StringIO()
    csv.writer(rewritten, lineterminator="\n").writerows(rows)
    assert [row[0] for row in rows[:4]] == sorted(names)
    assert rewritten.getvalue() == record


def test_an_overlay_may_straddle_blocks():
    edited = Overlaid(Generated(TEXT), [((1 << 20) - 2, b"ABCD")])
    assert edited.read() == TEXT[: (1 << 20) - 2] + b"ABCD" + TEXT[(1 << 20) + 2 :]


@pytest.mark.parametrize("data", [b"small", TEXT], ids=["whole", "chunked"])
def test_a_file_that_changes_while_it_is_packed_is_an_error(tmp_path, data):
    (tmp_path / "source").write_bytes(data)
    listed = OnDisk(tmp_path / "source")
    (tmp_path / "source").write_bytes(data + b"more")
    with pytest.raises(WheelsetError, match="changed while it was being packed"):
        write(tmp_path, {"demo/source": listed})


class TestSplicing:
    SOURCES = b"".join(path.read_bytes() for path in sorted(Path(os.__file__).parent.glob("*.py")))

    @pytest.mark.parametrize("preset", ["release", "small"])
    def test_chunks_of_every_kind_join(self, tmp_path, preset):
        pieces = [
            TEXT,
            bytes(5 << 20),
            NOISE,
            NOISE,
            TEXT[: 1 << 20],
            NOISE[:70_000],
            self.SOURCES * 2,
        ]
        files = {"demo/mixed": b"".join(pieces), "demo/exact": (TEXT * 4)[: 4 << 20]}
        one, four = (write(tmp_path / str(n), files, preset, threads=n) for n in (1, 4))
        assert_holds(one, files)
        assert one.read_bytes() == four.read_bytes()


class TestReuse:
    @pytest.fixture
    def compressed(self, monkeypatch):
        """The sizes of all that gets compressed."""
        sizes = []
        for method in ("compress", "compress_chunk"):
            original = getattr(codecs.Compressor, method)
            monkeypatch.setattr(
                codecs.Compressor,
                method,
                lambda self, data, *rest, call=original: sizes.append(len(data)) or call(self, data, *rest),
            )
        return sizes

    def test_a_warm_build_compresses_nothing_twice_and_gives_the_same_bytes(self, tmp_path, compressed):
        cold = write(tmp_path / "a", reuse=tmp_path / "store").read_bytes()
        compressed.clear()
        assert write(tmp_path / "b", reuse=tmp_path / "store").read_bytes() == cold
        assert sum(compressed) < 1000

    @pytest.mark.parametrize("data", [b"value = 1\n" * 99, TEXT], ids=["whole", "chunked"])
    @pytest.mark.parametrize("trust", [False, True], ids=["release", "install"])
    def test_an_edit_that_keeps_size_and_date_is_seen(self, tmp_path, data, trust):
        source = tmp_path / "source"
        source.write_bytes(data)
        time.sleep(0.02)
        write(tmp_path / "a", {"demo/x": OnDisk(source)}, reuse=tmp_path / "store", trust_stamps=trust)
        before = source.stat()
        source.write_bytes(b"#" + data[1:])
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert_holds(
            write(tmp_path / "b", {"demo/x": OnDisk(source)}, reuse=tmp_path / "store", trust_stamps=trust),
            {"demo/x": b"#" + data[1:]},
        )

    @pytest.mark.skipif(os.name == "nt", reason="Windows has no status-change time")
    @pytest.mark.parametrize("data", [b"value = 1\n" * 99, TEXT], ids=["whole", "chunked"])
    def test_only_an_install_build_skips_reading_an_untouched_file(self, tmp_path, data):
        (tmp_path / "source").write_bytes(data)
        files, store = {"demo/x": OnDisk(tmp_path / "source")}, tmp_path / "store"
        time.sleep(0.02)
        cold = write(tmp_path / "a", files, reuse=store, trust_stamps=True).read_bytes()
        (tmp_path / "source").unlink()
        assert write(tmp_path / "b", files, reuse=store, trust_stamps=True).read_bytes() == cold
        with pytest.raises(FileNotFoundError):
            write(tmp_path / "c", files, reuse=store)

    @pytest.mark.skipif(os.name == "nt", reason="Windows has no status-change time")
    @pytest.mark.parametrize("data", [b"value = 1\n" * 99, TEXT], ids=["whole", "chunked"])
    def test_an_untouched_file_with_the_same_overlay_is_not_read(self, tmp_path, data):
        source = tmp_path / "source"
        source.write_bytes(data)
        time.sleep(0.02)
        files = {"demo/x": Overlaid(OnDisk(source), [(1, b"A")])}
        cold = write(tmp_path / "a", files, reuse=tmp_path / "store", trust_stamps=True).read_bytes()
        source.unlink()
        assert write(tmp_path / "b", files, reuse=tmp_path / "store", trust_stamps=True).read_bytes() == cold

    @pytest.mark.parametrize("data", [b"value = 1\n" * 99, TEXT], ids=["whole", "chunked"])
    def test_another_overlay_or_another_file_below_it_is_seen(self, tmp_path, data):
        source = tmp_path / "source"

        def assert_packs(patches):
            content = Overlaid(OnDisk(source), patches)
            time.sleep(0.02)
            path = write(tmp_path / "a", {"demo/x": content}, reuse=tmp_path / "store", trust_stamps=True)
            assert_holds(path, {"demo/x": content.read()})

        source.write_bytes(data)
        for patches in ([(1, b"A")], [(1, b"B")], [(2, b"B")], [], [(2, b"B")]):
            assert_packs(patches)
        before = source.stat()
        source.write_bytes(b"#" + data[1:])
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert_packs([(2, b"B")])

    def test_one_damaged_member_is_the_only_one_compressed_again(self, tmp_path, compressed):
        files = {f"demo/{index}.py": b"value = %d\n" % index * 2000 for index in range(9)}
        path = write(tmp_path / "a", files, reuse=tmp_path / "store")
        clean = path.read_bytes()
        at = clean.index(b"demo/4.py") + 20
        (tmp_path / "store.zip").write_bytes(clean[:at] + bytes([clean[at] ^ 1]) + clean[at + 1 :])
        compressed.clear()
        assert write(tmp_path / "b", files, reuse=tmp_path / "store").read_bytes() == clean
        assert [size for size in compressed if size > 2000] == [len(files["demo/4.py"])]

    @pytest.mark.parametrize("victim", ["store.zip", "store.index"])
    @pytest.mark.parametrize(
        "damage",
        [
            lambda data: data[: len(data) // 3],
            lambda data: data[:60] + bytes(len(data) - 60),
            lambda data: b"",
        ],
    )
    def test_a_damaged_store_changes_nothing(self, tmp_path, victim, damage):
        clean = write(tmp_path / "a", reuse=tmp_path / "store").read_bytes()
        (tmp_path / victim).write_bytes(damage((tmp_path / victim).read_bytes()))
        assert write(tmp_path / "b", reuse=tmp_path / "store").read_bytes() == clean

    @pytest.mark.parametrize("version", [1, 2])
    def test_an_older_store_gives_its_whole_files_and_no_chunked_one(
        self, tmp_path, compressed, monkeypatch, version
    ):
        monkeypatch.setattr(codecs, "WHOLE_FILE_LIMIT", writer.WHOLE_FILE_LIMIT)
        files = {"demo/large.txt": TEXT, "demo/small.py": b"value = 1\n" * 999}
        cold = write(tmp_path / "a", files).read_bytes()
        with monkeypatch.context() as earlier:
            earlier.setattr(reuse, "FORMAT", version)
            earlier.setattr(codecs.Compressor, "chunk_size", 1 << 19)
            assert write(tmp_path / "b", files, reuse=tmp_path / "store").read_bytes() != cold
        compressed.clear()
        assert write(tmp_path / "c", files, reuse=tmp_path / "store").read_bytes() == cold
        assert len(files["demo/small.py"]) not in compressed

    def test_another_preset_does_not_reuse(self, tmp_path):
        write(tmp_path / "a", preset="fast", reuse=tmp_path / "store")
        assert (
            write(tmp_path / "b", reuse=tmp_path / "store").read_bytes() == write(tmp_path / "c").read_bytes()
        )


class TestRefusals:
    @pytest.mark.parametrize("name", ["../up.py", "/etc/x", "a/../../b", "C:/x", "a//b", "a/./b", "a\nb"])
    def test_names_that_escape(self, tmp_path, name):
        with pytest.raises(WheelsetError, match="not a usable zip file"):
            WheelFile.open(make_wheel(tmp_path, {name: b"x"}))

    @pytest.mark.parametrize(
        ("damage", "words"),
        [
            (lambda data: data[:-30], "cut short"),
            (lambda data: data + b"x", "bytes follow"),
            (lambda data: b"stub" + data, "not where"),
        ],
    )
    def test_a_broken_frame(self, tmp_path, damage, words):
        path = make_wheel(tmp_path, {"a.py": b"x"})
        path.write_bytes(damage(path.read_bytes()))
        with pytest.raises(WheelsetError, match=words):
            WheelFile.open(path)

    @pytest.mark.parametrize("size", [100, 100_000], ids=["tiny", "larger"])
    @pytest.mark.parametrize(
        ("field", "change", "words"),
        [
            ("crc", 1, "fails its checksum"),
            ("size", 1, "shorter than it declares"),
            ("size", -1, "past its declared size"),
            ("packed_size", 1, "does not end where it should"),
            ("packed_size", -1, "does not end where it should|shorter than it declares"),
        ],
    )
    def test_verifying_a_member_that_is_not_as_declared(self, tmp_path, size, field, change, words):
        archive = ZipReader.open(write(tmp_path, {"demo/a.py": TEXT[:size]}))
        member = archive.members[0]
        Zipped(archive, member).verify()
        setattr(member, field, getattr(member, field) + change)
        with pytest.raises(WheelsetError, match=words):
            Zipped(archive, member).verify()

    def test_a_member_that_inflates_past_its_declared_size(self, tmp_path):
        with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a", bytes(50 << 20))
        data = (
            (tmp_path / "bomb.zip").read_bytes().replace(struct.pack("<I", 50 << 20), struct.pack("<I", 100))
        )
        (tmp_path / "bomb.zip").write_bytes(data)
        reader = ZipReader.open(tmp_path / "bomb.zip")
        with pytest.raises(WheelsetError, match="inflates past its declared size"):
            Zipped(reader, reader.members[0]).read()

    def test_duplicates(self, tmp_path):
        path = make_wheel(tmp_path, {"a.py": b"x", "b.py": b"y"})
        path.write_bytes(path.read_bytes().replace(b"b.py", b"a.py"))
        with pytest.raises(WheelsetError, match=r"holds a\.py twice"):
            WheelFile.open(path)

    def test_an_unknown_or_absent_codec(self):
        with pytest.raises(WheelsetError, match="unknown"):
            codecs.compressor("release", "brotli")
        with pytest.raises(WheelsetError, match="but version"):
            codecs.compressor("release", "zlib==0.1")
