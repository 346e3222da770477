"""Properties that must hold for any input. The profile in conftest.py makes the inputs the same on every run."""

import random
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import installer
import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile as InstallerWheel
from packaging.requirements import Requirement

from wheelset.archive import codecs
from wheelset.archive.reader import Zipped, ZipReader
from wheelset.archive.wheelfile import WheelFile, write_wheel
from wheelset.archive.writer import Packing
from wheelset.commands import finished
from wheelset.config.model import Part
from wheelset.host.errors import WheelsetError
from wheelset.pack.split import partition
from wheelset.resolve.requirements_file import RequirementsReader
from wheelset.wheel.content import BLOCK, Generated
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

SCHEMES = ("purelib", "platlib", "scripts", "headers", "data")


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def filled(size, seed):
    """Runs of noise and of repeats, so that deflate uses both stored and compressed blocks."""
    chance = random.Random(seed)
    lengths = chance.choices((1, 8, 4096), k=size // 4096 + 1)
    return b"".join(chance.randbytes(length) * (4096 // length) for length in lengths)[:size]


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


def wheel_of(table):
    entries = (Entry(path, Generated(data), "a test", mode) for path, (data, mode) in table.items())
    wheel = Wheel(WheelName("demo", "1.0"), Manifest(entries), purelib=True)
    wheel.set_text("METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n")
    return wheel


def write(folder, wheel, packing):
    folder.mkdir(exist_ok=True)
    write_wheel(folder / wheel.id.filename, wheel, packing)
    return folder / wheel.id.filename


def installed(wheels, folder):
    """Each file's bytes and executable bit after installer, which refuses to overwrite, has done its work."""
    folders = {scheme: str(folder / ("site" if scheme.endswith("lib") else scheme)) for scheme in SCHEMES}
    for wheel in wheels:
        with InstallerWheel.open(wheel) as source:
            source.validate_record()
            installer.install(source, SchemeDictionaryDestination(folders, "python", "posix"), {})
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in folder.rglob("*.x")
    }


def as_installed(table):
    def place(path):
        return path[1:].replace("}", "", 1) if path[0] == "{" else f"site/{path}"

    return {place(path): item for path, item in table.items()}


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


# Each glob with what it means, written without our matcher.
GLOBS = {
    "p/lib/**": lambda path: path.startswith("p/lib/"),
    "p/include": lambda path: path.startswith("p/include/"),
    "**/a.x": lambda path: path.rpartition("/")[2] == "a.x",
    "p/*.x": lambda path: path.startswith("p/") and path.count("/") == 1,
    "q/**": lambda path: path.startswith("q/"),
    "**/[bc].x": lambda path: path[-3] in "bc",
}
FOLDERS = ("", "p/", "p/lib/", "p/lib/deep/", "p/include/", "q/")
trees = st.sets(st.sampled_from([f"{folder}{name}.x" for folder in FOLDERS for name in "abc"]), min_size=6)
rules = st.lists(
    st.tuples(st.sampled_from(["", "", "", "!"]), st.sampled_from(list(GLOBS))), min_size=1, max_size=3
)
splits = st.dictionaries(st.sampled_from(["one", "two", "three"]), rules, min_size=1)


def expected_parts(tree, split):
    """None if the split must be refused: a file has two claimants, or a part has no file."""

    def claims(path, lines):
        return [sign for sign, glob in lines if GLOBS[glob](path)][-1:] == [""]

    owned = {name: {path for path in tree if claims(path, lines)} for name, lines in split.items()}
    taken = set().union(*owned.values())
    fair = all(owned.values()) and sum(map(len, owned.values())) == len(taken)
    return {**owned, None: tree - taken} if fair else None


@settings(max_examples=300)
@given(trees, splits)
def test_a_split_is_a_partition_or_is_refused(tree, split):
    manifest = Manifest(Entry(path, Generated(path), "a test") for path in sorted(tree))
    parts = {name: Part(files=list(map("".join, lines))) for name, lines in split.items()}
    try:
        found = {name: {entry.path for entry in part} for name, part in partition(manifest, parts).items()}
    except WheelsetError:
        found = None
    assert found == expected_parts(tree, split)


@settings(max_examples=15)
@given(st.tuples(trees, splits).filter(lambda case: expected_parts(*case)), packings)
def test_the_parts_install_what_the_whole_did(case, packing):
    table = {path: (path.encode(), "a" in path) for path in sorted(case[0])}
    globs = {name: list(map("".join, lines)) for name, lines in case[1].items()}
    with scratch() as folder:
        parts = finished.split(write(folder, wheel_of(table), packing), globs, folder / "parts", {})
        assert len(parts) == len(globs) + 1
        assert installed(parts, folder / "root") == as_installed(table)


def joined(*choices):
    return st.tuples(*map(st.sampled_from, choices)).map("".join)


ENDS = ["", "", " ", "  # a comment with -i and ; in it", "\t#x \\"]
MARKERS = ["", "", '; os_name == "nt"', " ;python_version<'3' or (os_name=='a' and os_name!='b')"]
HASHES = ["", "", " --hash=sha256:00", " \\\n    --hash sha256:00 \\\n    --hash=sha256:11"]
requirement_lines = joined(
    ["", " ", "\t"], ["numpy", "My.Lib-GPU", "a_b", "${NAME}"], ["", "[x]", " [x, y]"],
    ["", ">=1", " >= 1.0, <2", "==1.*", " \\\n  ~=1.4", "(==2+cpu)", "==${VERSION}"], MARKERS, HASHES, ENDS,
)  # fmt: skip
url_lines = joined(
    ["n @ https://example.org/n.zip#sha256=00", "n[x]@git+https://example.org/n.git@v1",
     "git+https://example.org/n.git@v1#egg=n", "https://example.org/n-1.0-py3-none-any.whl"],
    ["", ' ; os_name == "nt"'], ENDS,
)  # fmt: skip
option_lines = joined(
    ["", "# only a comment", "  # -r absent.txt \\", "--pre", "--no-index", "-i https://example.org/simple",
     "--extra-index-url=https://example.org/x", "-f 'a b'", "--only-binary :all:", "--prefer-bin"],
    ENDS,
)  # fmt: skip
INCLUDES = ["-r ", "-r", "--requirement ", "--requirement=", "--requirem=", "-c ", "--constraint=", " -c\t"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"]


def requirement_files(*included):
    lines = requirement_lines | url_lines | option_lines
    # pip allows no editable among constraints, and only the top file is never read as constraints.
    lines |= st.just("-e git+https://example.org/e.git#egg=e") if len(included) > 1 else st.nothing()
    lines |= joined(INCLUDES, included, ENDS) if included else st.nothing()

    def saved(lines, ending, last, encoding):
        text = "\ufeff" * encoding.endswith("-be") + "\n".join(lines) + last
        return text.replace("\n", ending).encode(encoding)

    choices = map(st.sampled_from, (["\n", "\r\n"], ["", "\n"], ENCODINGS))
    return st.builds(saved, st.lists(lines, max_size=6), *choices)


def facts(requirement, marker, url):
    url = url and url.partition("#egg=")[0]
    specifier = "" if url else str(requirement.specifier)
    return requirement.name, frozenset(requirement.extras), specifier, str(marker), url


def as_pip_reads(path):
    from pip._internal.req.constructors import install_req_from_parsed_requirement
    from pip._internal.req.req_file import parse_requirements

    found = {False: set(), True: set()}
    for parsed in parse_requirements(str(path), session=None):
        item = install_req_from_parsed_requirement(parsed)
        found[parsed.constraint].add(
            facts(Requirement(str(item.req)), item.markers, item.link and item.link.url)
        )
    return found


@settings(max_examples=80)
@given(requirement_files("sub/b.txt", "'sub/c d.txt'"), requirement_files('"c d.txt"'), requirement_files())
def test_requirements_files_are_read_as_pip_reads_them(top, middle, bottom):
    support.need_module("pip")
    env = {"NAME": "from-env", "VERSION": "3.1"}
    with scratch() as folder, pytest.MonkeyPatch.context() as patch:
        support.Project(folder).write({"a.txt": top, "sub/b.txt": middle, "sub/c d.txt": bottom})
        for name, value in env.items():
            patch.setenv(name, value)
        ours = RequirementsReader(folder, env, keep_urls=True).read(["a.txt"])
        assert as_pip_reads(folder / "a.txt") == {
            constraint: {facts(item, item.marker, item.url) for item in items}
            for constraint, items in ((False, ours.required), (True, ours.constraints))
        }
