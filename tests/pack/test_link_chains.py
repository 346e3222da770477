"""Every name of a chain of links opens one copy of the library."""

import json
import sys

import pytest
from support.commands import run, wheelset, written
from support.compiling import shared_library
from support.platforms import ANSWER, macho
from support.wheels import member, payload, run_path

from wheelset.config.model import Libraries
from wheelset.pack.link_chains import collapse_link_chains
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, Manifest

FROM_OUT = 'files = [{ from = "out", to = "demo" }]\n'
COUNTER = 'int count(void) { static int calls; return ++calls; } const char text[100000] = "the one copy";'
NAMES = ["libx.so", "libx.so.1", "libx.so.1.2"]
PATHS = [f"demo/lib/{name}" for name in NAMES]


def make_chain(folder, *flags):
    real = shared_library(folder / "libx.so.1.2", COUNTER, "-Wl,-soname,libx.so.1", *flags)
    (folder / "libx.so.1").symlink_to("libx.so.1.2")
    (folder / "libx.so").symlink_to("libx.so.1")
    return real


def counts(site, paths=PATHS, before="", env=None):
    """What the library's counter says through each path in turn."""
    files = [str(site.packages / path) for path in paths]
    return site.execute(
        f"import ctypes, demo\n{before}\nprint(*[ctypes.CDLL(f).count() for f in {files}])", env=env
    )


def holders_of_the_code(wheel):
    return [path for path in payload(wheel) if b"the one copy" in member(wheel, path)]


def collapsed(folder, *more, dlopen=()):
    """The manifest of a folder's files, once its chains are collapsed."""
    entries = [
        Entry(path.relative_to(folder).as_posix(), OnDisk(path), "test", real_path=str(path.resolve()))
        for path in sorted(folder.rglob("lib*.*"))
    ]
    manifest = Manifest([*entries, *more])
    collapse_link_chains(manifest, Libraries(dlopen=list(dlopen)))
    return manifest


def paths_of(manifest):
    return sorted(entry.path for entry in manifest)


@pytest.fixture
def chained(project):
    make_chain(project / "out/lib")
    return project.configure(FROM_OUT, 'version = "1.0"\ndynamic = ["dependencies"]')


def test_every_name_opens_the_one_copy(chained, site, tmp_path):
    wheel = chained.build("--strip")
    assert holders_of_the_code(wheel) == ["demo/lib/libx.so.1"]
    assert len(member(wheel, "libx.so")) < 4096
    assert run_path(wheel, "libx.so", tmp_path) == ("RPATH", "$ORIGIN")
    assert counts(site.install(wheel)) == "1 2 3"

    (verdict,) = json.loads(wheelset("check", "--json", wheel).stdout)["wheels"]
    assert not [finding for finding in verdict["findings"] if "libx" in finding["message"]]
    judged = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout)
    assert judged["overall_tag"] in wheel.name


def test_the_wheel_serves_as_a_precompiled_one(chained, site, tmp_path):
    first = chained.build("-o", tmp_path / "first")
    assert counts(site.install(chained.build(f"--precompiled={first}"))) == "1 2 3"


def test_an_install_build_is_not_misled_by_another_copy_on_the_search_path(chained, site, tmp_path):
    shared_library(tmp_path / "old/libx.so.1", "int count(void) { return -1; }")
    site.install(chained.install_build())
    assert counts(site, env={"LD_LIBRARY_PATH": tmp_path / "old"}) == "1 2 3"


def test_a_prebuilt_library_still_gets_a_run_path_of_its_own(project, site):
    helper = shared_library(project / "out/lib/libhelper.so", "int helper;")
    make_chain(project / "out/lib", "-Wl,--no-as-needed", helper)
    site.install(project.configure(FROM_OUT).install_build())
    assert counts(site, ["demo/lib/libx.so.1"]) == "1"


def test_an_editable_install(chained, site):
    site.install(chained.install_build(hook="build_editable"))
    folder = "importlib.resources.files('demo') / 'lib'"
    code = f"import ctypes, importlib.resources; print(*[ctypes.CDLL(str({folder} / n)).count() for n in {NAMES}])"
    assert site.execute(code) == "1 2 3"


def test_a_chain_across_folders_that_lacks_the_soname(project, site):
    real = shared_library(project / "out/lib/libx.so.1.2", COUNTER, "-Wl,-soname,libx.so.1")
    shared_library(project / "out/libuser.so", "int count(void); int y(void) { return count(); }", real)
    (project / "out/libx.so").symlink_to(real)
    wheel = project.configure(FROM_OUT).build()
    assert holders_of_the_code(wheel) == ["demo/lib/libx.so.1"]
    assert counts(site.install(wheel), ["demo/libx.so", "demo/libuser.so", "demo/lib/libx.so.1.2"]) == "1 2 3"


def test_a_binary_that_needs_the_plain_name_gets_the_real_library(chained, site, tmp_path):
    older = shared_library(tmp_path / "libx.so", COUNTER)
    shared_library(chained / "out/libuser.so", "int count(void); int y(void) { return count(); }", older)
    wheel = chained.build()
    wheelset("check", wheel)
    before = "ctypes.CDLL(demo.__path__[0] + '/libuser.so').y()"
    assert counts(site.install(wheel), before=before) == "2 3 4"


def test_a_name_in_dlopen_needs_no_second_copy(chained, site):
    wheel = chained.append('libraries.dlopen = ["libx.so"]').build()
    assert holders_of_the_code(wheel) == ["demo/lib/libx.so.1"]
    assert counts(site.install(wheel), before="ctypes.CDLL('libx.so').count()") == "2 3 4"


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        ("demo/lib/*", [f"core/lib/{name}" for name in NAMES]),
        ("demo/lib/libx.so.1", ["demo/lib/libx.so", "core/lib/libx.so.1", "demo/lib/libx.so.1.2"]),
    ],
    ids=["all names", "only the soname"],
)
def test_a_part_moves_the_library_to_its_package(chained, site, files, paths):
    wheels = chained.append(f'parts.core = {{ files = ["{files}"], package = "core" }}').build_all()
    wheelset("check", *wheels)
    assert counts(site.install(*wheels), paths) == "1 2 3"


def test_split_takes_only_the_real_library(chained, site, tmp_path):
    wheels = written(
        wheelset("split", chained.build(), "--part=core=demo/lib/libx.so.1", "-o", tmp_path / "split")
    )
    wheelset("check", *wheels)
    assert counts(site.install(*wheels)) == "1 2 3"


def test_cmake_files_name_the_real_library(tmp_path):
    make_chain(tmp_path)
    exported = Entry("x.cmake", Generated('IMPORTED_LOCATION "${p}/libx.so.1.2"'), "test")
    assert collapsed(tmp_path, exported)["x.cmake"].content.read() == b'IMPORTED_LOCATION "${p}/libx.so.1"'


@pytest.mark.parametrize("other", ["libx.a", "libx.py"])
def test_a_forwarder_hides_no_file_unless_it_is_asked_for(tmp_path, other):
    make_chain(tmp_path)
    (tmp_path / other).write_text("other")
    assert "libx.so" not in collapsed(tmp_path)
    assert "libx.so" in collapsed(tmp_path, dlopen=["libx.so"])


def test_no_forwarder_has_the_name_that_it_needs(tmp_path):
    make_chain(tmp_path / "real")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/libx.so.1").symlink_to("../real/libx.so.1")
    assert paths_of(collapsed(tmp_path)) == [f"real/{name}" for name in NAMES]


def test_no_forwarder_stands_where_symbol_versions_are_expected(tmp_path):
    (tmp_path / "map").write_text("V1 { global: *; };")
    versioned = f"-Wl,--version-script={tmp_path}/map"
    make_chain(tmp_path / "out", versioned)
    assert "libx.so" in collapsed(tmp_path / "out")
    older = shared_library(tmp_path / "libx.so", COUNTER, versioned)
    shared_library(tmp_path / "out/libuser.so", "int count(void); int y(void) { return count(); }", older)
    assert "libx.so" not in collapsed(tmp_path / "out")


def test_a_mach_o_library_keeps_one_name(tmp_path):
    macho(tmp_path / "libx.1.dylib", ANSWER)
    (tmp_path / "libx.dylib").symlink_to("libx.1.dylib")
    assert paths_of(collapsed(tmp_path)) == ["libx.1.dylib"]
    assert paths_of(collapsed(tmp_path, dlopen=["libx.dylib"])) == ["libx.1.dylib", "libx.dylib"]


def test_a_part_that_matches_only_a_forwarder_leaves_it_with_its_library(chained, site):
    shared_library(chained / "out/lib/libplug.so", "int plug;")
    part, main = chained.append('parts.plugins.files = ["demo/lib/*.so"]').build_all()
    assert payload(part) == ["demo/lib/libplug.so"]
    assert counts(site.install(part, main)) == "1 2 3"
