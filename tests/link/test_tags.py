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


LINUX_TAG = "manylinux_2_17_x86_64"


def faults_of(tag, files, binary):
    wheel = Wheel(WheelName("demo", "1"), Manifest([]))
    nodes = [Node(wheel, Entry(file, Generated(""), "test"), binary) for file in files.split()]
    return "\n".join(python_tag_faults(nodes, Tag(*tag.split("-"))))


@pytest.mark.parametrize(
    ("tag", "files", "words"),
    [
        (f"cp310-abi3-{LINUX_TAG}", "a.abi3t.so", "only since 3.15"),
        (f"cp310-abi3-{LINUX_TAG}", "a.abi3-x86_64-linux-gnu.so", "only since 3.15"),
        (f"cp310.cp315-abi3-{LINUX_TAG}", "a.abi3t-x86_64-linux-gnu.so", "only since 3.15"),
        (f"cp314-cp314t-{LINUX_TAG}", "a.abi3t.so", "only since 3.15"),
        (f"cp310-abi3-{LINUX_TAG}", "a.abi3.so a.abi3t.so", ""),
        (f"cp315-abi3-{LINUX_TAG}", "a.abi3-x86_64-linux-gnu.so", ""),
        (f"cp315-abi3.abi3t-{LINUX_TAG}", "a.abi3t.so", ""),
        (f"cp315-abi3.abi3t-{LINUX_TAG}", "a.so", ""),
        (f"cp315-cp315t-{LINUX_TAG}", "a.abi3t-x86_64-linux-gnu.so", ""),
        (f"cp315-abi3.abi3t-{LINUX_TAG}", "a.abi3.so", "free-threaded"),
        (f"cp315-abi3t-{LINUX_TAG}", "a.cpython-315t-x86_64-linux-gnu.so", "built for cp315t"),
        (f"cp315-abi3-{LINUX_TAG}", "a.abi3-aarch64-linux-gnu.so", "no Python imports"),
        (f"cp312-cp312-{LINUX_TAG}", "a.cpython-312-x86_64-linux-musl.so", "no Python imports"),
        (f"cp312-cp312-{LINUX_TAG}", "a.cpython-312.so", "no Python imports"),
        (f"cp312-cp312-{LINUX_TAG}", "a.pyd", "no Python imports"),
        (f"cp312-cp312-{LINUX_TAG}", "a.openmpi.cpython-312-x86_64-linux-gnu.so", ""),
        ("cp312-cp312-musllinux_1_2_x86_64", "a.cpython-312-x86_64-linux-gnu.so", "no Python imports"),
        ("cp310-cp310-musllinux_1_2_x86_64", "a.cpython-310-x86_64-linux-gnu.so", ""),
        ("cp312-cp312-linux_x86_64", "a.cpython-312-x86_64-linux-musl.so", ""),
        (f"pp311-pypy311_pp73-{LINUX_TAG}", "a.pypy311-pp73-x86_64-linux-gnu.so", ""),
        (f"cp37-cp37m-{LINUX_TAG}", "a.cpython-37m-x86_64-linux-gnu.so", ""),
    ],
)
def test_the_oldest_python_of_a_tag_must_import_each_name(tag, files, words):
    faults = faults_of(tag, files, elf(modules=("a",)))
    assert words in faults if words else not faults


@pytest.mark.parametrize(
    ("tag", "file", "dll", "words"),
    [
        ("cp37-cp37m", "a.cp37-win_amd64.pyd", "python37.dll", ""),
        ("cp313-cp313t", "a.cp313t-win_amd64.pyd", "python313t.dll", ""),
        ("cp313-cp313t", "a.cp313t-win_amd64.pyd", "python313.dll", "built for cp313,"),
        ("cp312-cp312", "a.cp312-win_amd64.pyd", "PYTHON311.DLL", "built for cp311"),
        ("cp312-cp312", "a.cp312-win32.pyd", "python312.dll", "no Python imports"),
        ("cp312-cp312", "a.so", "python312.dll", "no Python imports"),
        ("cp310-abi3", "a.abi3.pyd", "python3.dll", "no Python imports"),
        ("cp310-abi3", "a.pyd", "python3.dll", ""),
        ("cp310-abi3", "a.pyd", "python3t.dll", "only since 3.15"),
        ("cp314-cp314t", "a.pyd", "python3t.dll", ""),
        ("cp314-cp314t", "a.pyd", "python3.dll", "free-threaded"),
        ("cp315-abi3.abi3t", "a.pyd", "python3t.dll", ""),
        ("cp315-abi3.abi3t", "a.pyd", "python3.dll", "free-threaded"),
    ],
)
def test_on_windows_the_name_and_the_dll_must_both_fit(tag, file, dll, words):
    faults = faults_of(f"{tag}-win_amd64", file, Binary("pe", ("x86_64",), modules=("a",), needed=(dll,)))
    assert words in faults if words else not faults


@pytest.mark.parametrize(
    ("tag", "exports", "imports", "words"),
    [
        ("cp314-cp314", "PyModExport_a", "", "only since 3.15"),
        ("cp310-abi3", "PyModExport_a PyInit_a", "", ""),
        ("cp315-abi3", "PyModExport_a", "", ""),
        ("cp315-abi3.abi3t", "PyInit_a", "PyModuleDef_Init", "PyModuleDef"),
        ("cp315-abi3.abi3t", "PyModExport_a PyInit_a", "PyModuleDef_Init", ""),
        ("cp315-cp315t", "PyInit_a", "PyModuleDef_Init", ""),
    ],
)
def test_the_entry_point_must_fit_the_tag(tag, exports, imports, words):
    binary = elf(modules=("a",), exports=Exports(exports.split()), imports=frozenset(imports.split()))
    faults = faults_of(f"{tag}-{LINUX_TAG}", "a.so", binary)
    assert words in faults if words else not faults
