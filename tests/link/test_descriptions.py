"""What an install build remembers of its binaries is never stale, and damage to it only costs time."""

import dataclasses
import os
import time

import pytest
from support import need
from support.compiling import shared_library

from wheelset.binary import Binary, read_binary
from wheelset.binary.model import Binding, Exports
from wheelset.link import descriptions
from wheelset.link.descriptions import Descriptions
from wheelset.wheel.content import OnDisk

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no status-change time")

# Descriptions of small files are not kept.
PADDING = "static const char padding[100000] __attribute__((used)) = {1};"
CORE = PADDING + "int puts(const char *); int first(void) { return puts(0); } int second(void) { return 2; }"
USER = PADDING + "int first(void); int use(void) { return first(); }"


def settle():
    """A file that was written in this tick of the clock has no stamp."""
    time.sleep(0.02)


def rename_symbol(path, old, new):
    """In place, so that the file keeps its size, its date and its inode."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()


@pytest.fixture
def library(tmp_path):
    need("gcc")
    path = shared_library(tmp_path / "libcore.so", CORE)
    settle()
    return path


@pytest.fixture
def reads(monkeypatch):
    """The labels of the binaries that are read."""
    labels = []

    def read(content, label):
        labels.append(label)
        return read_binary(content, label)

    monkeypatch.setattr(descriptions, "read_binary", read)
    return labels


def build(library, *asked):
    """The description, and which of the names that are asked for it defines."""
    known = Descriptions(library.with_name("binaries"))
    binary = known.read(OnDisk(library), library.name)
    found = binary.exports.among(set(asked))
    known.save()
    return binary, found


def test_an_untouched_binary_is_read_once(library, reads):
    expected = (read_binary(OnDisk(library), ""), {"first"})

    assert build(library, "first", "absent") == expected
    assert build(library, "first", "absent") == expected
    assert len(reads) == 1


def test_a_new_question_is_put_to_the_file_and_remembered(library, reads):
    build(library, "first")

    assert build(library, "second", "absent")[1] == {"second"}
    assert build(library, "first", "second", "absent")[1] == {"first", "second"}
    assert len(reads) == 2
    binary, _ = build(library)
    assert {"first", "second"} <= binary.exports.names
    assert binary.exports.defines("first", None)


def test_a_verdict_on_one_version_is_remembered_for_that_version_alone(tmp_path, reads):
    need("gcc")
    (tmp_path / "map").write_text("V1 { first; }; V2 { second; };")
    library = shared_library(tmp_path / "libcore.so", CORE, f"-Wl,--version-script={tmp_path}/map")
    settle()

    def verdicts(*versions):
        known = Descriptions(tmp_path / "binaries")
        exports = known.read(OnDisk(library), library.name).exports
        found = [exports.defines("first", version) for version in versions]
        known.save()
        return found

    assert verdicts("V1") == [True]
    assert verdicts("V2", None) == [False, True]
    assert verdicts("V1", "V2", None) == [True, False, True]
    assert len(reads) == 2


def test_an_edit_that_keeps_size_and_date_is_seen(library):
    build(library, "first", "fresh")
    rename_symbol(library, b"first", b"fresh")
    rename_symbol(library, b"puts", b"gets")

    binary, found = build(library, "first", "fresh")

    assert found == {"fresh"}
    assert "gets" in binary.imports


def test_every_field_is_kept(library, monkeypatch):
    exports = Exports(reexported=["inner"])
    exports.versions = frozenset({"V1"})
    full = Binary(
        format="macho",
        archs=("arm64", "x86_64"),
        is_program=True,
        soname="caf\udce9",
        needed=("b", "a"),
        weak=frozenset({"a"}),
        run_path=("@loader_path", "/é"),
        passes_run_path_on=False,
        imports=frozenset({"x", "y", "z"}),
        weak_imports=frozenset({"z"}),
        bindings={"y": Binding("b", "V2"), "x": Binding("a")},
        exports=exports,
        versions={("b", "V2"): "y"},
        modules=("m",),
        executable_stack=True,
        build_id="ab",
        isa_level=3,
        defects=("repeats a run path",),
        forwards_to=("b",),
        search_flags=0x800,
        linker_version=(14, 40),
        libc="musl",
        minimum_os={"arm64": (11, 0)},
        sections={".text": (1, 2)},
    )
    for field in dataclasses.fields(Binary):
        assert getattr(full, field.name) != getattr(Binary("", ()), field.name), f"set {field.name} above"
    monkeypatch.setattr(descriptions, "read_binary", lambda *_: full)
    build(library)
    monkeypatch.setattr(descriptions, "read_binary", None)

    recalled, _ = build(library)

    assert recalled == full
    assert recalled.bindings["y"].version == "V2"
    assert (recalled.exports.versions, recalled.exports.reexported) == ({"V1"}, ("inner",))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-20],
        lambda data: data.replace(b'"puts"', b'"gets"'),
        lambda data: b"9" + data[1:],
        lambda data: data.replace(b"wheelset ", b"wheelset 9", 1),
    ],
    ids=["empty", "cut short", "another name", "a newer format", "another wheelset"],
)
def test_damaged_or_foreign_descriptions_are_made_again(library, reads, damage):
    expected = build(library, "first")
    stored = library.with_name("binaries")
    stored.write_bytes(damage(stored.read_bytes()))

    assert build(library, "first") == expected
    assert build(library, "first") == expected
    assert len(reads) == 2


def test_descriptions_that_cannot_be_saved_are_done_without(library):
    library.with_name("binaries").mkdir()

    assert build(library, "first")[1] == {"first"}


class TestBuilds:
    @pytest.fixture
    def core(self, project):
        need("gcc")
        project.configure()
        core = shared_library(project / "demo/libcore.so", CORE)
        shared_library(project / "demo/libuser.so", USER, core, "-Wl,-rpath,$ORIGIN")
        settle()
        return core

    def test_a_rebuild_gives_the_same_wheel(self, project, core):
        first = project.install_build().read_bytes()

        assert list(project.root.glob("build/**/packed/binaries"))
        assert project.install_build().read_bytes() == first

    def test_an_untouched_binary_is_checked_against_its_changed_library(self, project, core):
        project.install_build()
        assert "first" not in project.log
        rename_symbol(core, b"first", b"fresh")

        project.install_build()

        assert "first" in project.log

    def test_a_release_remembers_nothing(self, project, core):
        project.build()

        assert not list(project.root.glob("build/**/packed/binaries"))
