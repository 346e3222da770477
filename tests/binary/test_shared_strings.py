"""Linkers store a name that is the tail of another only once, so an edit of one may reach the other."""

from support.commands import wheelset, written
from support.compiling import shared_library
from support.wheels import make_wheel, readelf, run_path


def test_a_soname_that_ends_the_run_path_outlives_it(tmp_path):
    library = shared_library(tmp_path / "libcore.so", "int core;", "-s", "-Wl,-rpath,/builder/libcore.so")
    assert library.read_bytes().count(b"libcore.so") == 1
    wheel = make_wheel(tmp_path, {"demo/libcore.so": library.read_bytes()}, tag="py3-none-linux_x86_64")

    (repaired,) = written(wheelset("repair", wheel, "-o", tmp_path / "out"))
    assert run_path(repaired, "libcore.so", tmp_path) is None
    assert "soname: [libcore.so]" in readelf(repaired, "libcore.so", tmp_path)
