"""Properties of a split that hold for any input."""

from hypothesis import given, settings
from hypothesis import strategies as st
from support.properties import as_installed, installed, scratch, wheel_of, write

from wheelset.archive import codecs
from wheelset.archive.writer import Packing
from wheelset.commands.split import split_wheel
from wheelset.config.model import Part
from wheelset.config.settings import Settings
from wheelset.host.errors import WheelsetError
from wheelset.pack.split import partition
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest

packings = st.builds(
    Packing,
    st.sampled_from(["release", "fast", "small", "none"]).map(codecs.compressor),
    st.integers(1, 3),
    st.integers(0, 1 << 33),
    st.sampled_from([1, 300, 0xFFFFFFFF]),
)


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
        parts = split_wheel(write(folder, wheel_of(table), packing), globs, folder / "parts", Settings(), {})
        assert len(parts) == len(globs) + 1
        assert installed(parts, folder / "root") == as_installed(table)
