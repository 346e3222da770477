"""The names under which libraries are bundled."""

import hashlib

from support.commands import wheelset, written
from support.compiling import shared_library
from support.wheels import make_wheel, payload


def repaired(folder, name, number, cycle=False):
    """A wheel whose library calls liba, libb and libc3 in turn. Only the last differs with `number`."""
    lib = folder / name
    last = f"int c(void) {{ return {number}; }}"
    shared_library(lib / "libc3.so", last)
    shared_library(lib / "libb.so", "int c(void); int b(void) { return c(); }", lib / "libc3.so")
    shared_library(lib / "liba.so", "int b(void); int a(void) { return b(); }", lib / "libb.so")
    if cycle:
        shared_library(lib / "libc3.so", last, "-Wl,--no-as-needed", lib / "liba.so")
    own = shared_library(lib / f"{name}.so", "int a(void); int f(void) { return a(); }", lib / "liba.so")
    raw = make_wheel(lib, {f"{name}/{own.name}": own.read_bytes()}, name, tag="py3-none-linux_x86_64")
    (wheel,) = written(wheelset("repair", "-w", lib / "out", raw, env={"LD_LIBRARY_PATH": str(lib)}))
    return wheel


def bundled(wheel):
    return {name.rpartition("/")[2] for name in payload(wheel) if ".libs/" in name}


def test_two_packages_do_not_share_a_library_whose_dependencies_differ(tmp_path, site):
    one = repaired(tmp_path, "one", 1)
    two = repaired(tmp_path, "two", 2)
    assert (tmp_path / "one/liba.so").read_bytes() == (tmp_path / "two/liba.so").read_bytes()
    site.install(one).install(two)
    calls = [f"ctypes.CDLL('{site.packages}/{name}/{name}.so').f()" for name in ("one", "two")]
    assert site.execute(f"import ctypes; print({', '.join(calls)})") == "1 2"

    digest = hashlib.sha256((tmp_path / "one/libc3.so").read_bytes()).hexdigest()
    assert f"libc3-{digest[:8]}.so" in bundled(one)


def test_libraries_that_need_each_other_are_named_by_all_of_them(tmp_path):
    names = bundled(repaired(tmp_path, "one", 1, cycle=True))
    assert len(names) == 3
    assert bundled(repaired(tmp_path, "same", 1, cycle=True)) == names
    assert bundled(repaired(tmp_path, "two", 2, cycle=True)).isdisjoint(names)
