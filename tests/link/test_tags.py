"""Whether tags are true of the binaries."""

import pytest

from wheelset.binary import Binary
from wheelset.binary.model import Binding, Exports
from wheelset.link.graph import Node
from wheelset.link.systems import system_for
from wheelset.link.tags import python_tag_faults
from wheelset.target import Platform
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Tag, Wheel, WheelName

LINUX = system_for(Platform("linux", "x86_64", "glibc"))


def elf(**facts):
    return Binary("elf", ("x86_64",), **facts)


def best_tag(symbol, library, *others, **facts):
    binary = elf(needed=(library, "libown.so"), imports=frozenset([symbol]), **facts)
    return LINUX.best_tag([("m.so", binary, [library]), *others]).tag


@pytest.mark.parametrize(
    ("symbol", "library", "tag"),
    [
        ("__cxa_thread_atexit_impl", "libc.so.6", "manylinux_2_24_x86_64"),
        ("__issignaling", "libm.so.6", "manylinux_2_24_x86_64"),
        ("uncompress2", "libz.so.1", "manylinux_2_34_x86_64"),
        ("inflate_fast", "libz.so.1", "linux_x86_64"),
    ],
)
def test_a_forbidden_symbol_raises_the_tag_unless_it_is_weak(symbol, library, tag):
    assert best_tag(symbol, library) == tag
    assert best_tag(symbol, library, weak_imports=frozenset([symbol])) == "manylinux_2_5_x86_64"


def test_a_weak_symbols_version_still_counts():
    versions = {("libc.so.6", "GLIBC_2.28"): "statx"}
    tag = best_tag("statx", "libc.so.6", weak_imports=frozenset(["statx"]), versions=versions)
    assert tag == "manylinux_2_28_x86_64"


def test_a_forbidden_name_may_come_from_another_library():
    library = elf(exports=Exports(["zcalloc"]))
    assert best_tag("zcalloc", "libz.so.1", ("lib/libown.so", library, [])) == "manylinux_2_5_x86_64"
    assert best_tag("zcalloc", "libz.so.1", ("lib/libunlinked.so", library, [])) == "linux_x86_64"
    bindings = {"zcalloc": Binding("libown.so", "OWN_1")}
    assert best_tag("zcalloc", "libz.so.1", bindings=bindings) == "manylinux_2_5_x86_64"


@pytest.mark.parametrize(
    ("platform", "inside", "outside"),
    [
        (Platform("linux", "x86_64"), ["libm.so.6", "ld-linux-x86-64.so.2"], ["libz.so.1", "libcrypt.so.1"]),
        (Platform("linux", "x86_64", "musl"), ["libc.so", "libc.musl-x86_64.so.1"], ["libgcc_s.so.1"]),
        (Platform("macos", "aarch64"), ["/usr/lib/libSystem.B.dylib"], ["/usr/lib/libc++.1.dylib"]),
        (Platform("windows", "x86_64"), ["api-ms-win-crt-heap-l1-1-0.dll"], ["MSVCP140.dll"]),
    ],
)
def test_the_files_of_the_c_library(platform, inside, outside):
    assert list(filter(system_for(platform).is_c_library, inside + outside)) == inside


@pytest.mark.parametrize(
    ("tag", "files", "wrong"),
    [
        ("cp311.cp312-cp311.cp312", "a.cpython-311 a.cpython-312", ""),
        ("cp311.cp312-none", "a.cpython-311 a.cpython-312", ""),
        ("cp313-cp313.cp313t", "a.abi3 a.cpython-313t", ""),
        ("cp311.cp312-cp311.cp312", "a.cpython-311 a.cpython-312 b.abi3", ""),
        ("cp311.cp312-cp311.cp312", "a.cpython-311", "a.cpython-311"),
        ("cp311.cp312-cp311.cp312", "a.cpython-311 b.cpython-312", "a.cpython-311 b.cpython-312"),
        ("cp311-cp311", "a.cpython-311 a.cpython-312", "a.cpython-312"),
        ("cp313-cp313.cp313t", "a.abi3", "a.abi3"),
        ("cp311-cp311.abi3", "a.cpython-311", "a.cpython-311"),
    ],
)
def test_each_abi_of_a_tag_needs_a_file_for_each_module(tag, files, wrong):
    wheel = Wheel(WheelName("demo", "1"), Manifest([]))
    nodes = [
        Node(wheel, Entry(f"{file}.so", Generated(""), "test"), elf(modules=(file[0],)))
        for file in files.split()
    ]
    faults = python_tag_faults(nodes, Tag(*tag.split("-")))
    assert [fault.partition(".so ")[0] for fault in faults] == wrong.split()
