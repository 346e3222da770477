"""What a Mach-O file imports and exports."""

import struct

import pytest
from macholib.MachO import MachO
from support.commands import run
from support.platforms import llvm, macho
from support.symbols import assert_llvm_agrees

from wheelset.binary import macho_imports, read_binary
from wheelset.binary.macho_commands import LC_DYLD_INFO_ONLY
from wheelset.binary.macho_exports import names_in_trie
from wheelset.binary.model import Binding, Malformed
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated, OnDisk

CORE = """
int call(void) { return 1; }
int call_twice(void) { return 2; }
int data = 3;
int optional(void) { return 4; }
__attribute__((weak)) int merged(void) { return 5; }
__attribute__((visibility("hidden"))) int hidden(void) { return 6; }
#ifdef __aarch64__
int only_arm(void) { return 7; }
#endif
"""
USER = """
int call(void), merged(void), only_arm(void), from_host(void);
extern int data;
__attribute__((weak_import)) int optional(void);
__attribute__((weak)) int own(void) { return 0; }
int f(void) {
#ifdef __aarch64__
    only_arm();
#endif
    return call() + data + optional() + merged() + from_host() + own();
}
"""
IN_CORE = Binding("@rpath/libcore.dylib")
BOUND = dict.fromkeys(("call", "data", "optional"), IN_CORE)
CORE_NAMES = {"call", "call_twice", "data", "optional", "merged"}
LC_NOTE = 0x31


def read(path):
    return read_binary(OnDisk(path), path.name)


def dyld_info(path):
    """The offset of the LC_DYLD_INFO_ONLY command, and its fields."""
    (header,) = MachO(str(path)).headers
    offset = 32
    for command, fields, _ in header.commands:
        if command.cmd == LC_DYLD_INFO_ONLY:
            return offset, fields
        offset += command.cmdsize
    raise LookupError(path)


def patched(path, offset, new):
    data = path.read_bytes()
    return Generated(data[:offset] + new + data[offset + len(new) :])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("macho")
    for arch in ("arm64", "x86_64"):
        first = macho(folder / arch / "libfirst.dylib", "int unused;", arch=arch)
        core = macho(folder / arch / "libcore.dylib", CORE, arch=arch)
        macho(folder / arch / "user.so", USER, first, core, arch=arch)
    for name in ("libcore.dylib", "user.so"):
        run(llvm("llvm-lipo"), "-create", *folder.glob(f"*/{name}"), "-output", folder / name)
    return folder


def test_imports_name_their_library_unless_any_may_supply_them(folder):
    user = read(folder / "x86_64/user.so")
    assert user.bindings == BOUND
    assert user.imports - BOUND.keys() == {"merged", "from_host", "dyld_stub_binder"}
    assert user.weak_imports == {"optional"}
    assert read(folder / "x86_64/libcore.dylib").exports.names == CORE_NAMES


def test_llvm_agrees(folder):
    for path in (folder / "arm64").iterdir():
        assert_llvm_agrees(read(path), path)


def test_a_file_without_a_symbol_table_is_read_from_dylds_tables(folder, tmp_path):
    for name in ("user.so", "libcore.dylib"):
        file = MachO(str(folder / "x86_64" / name))
        for _, fields, _ in file.headers[0].commands:
            if hasattr(fields, "nsyms"):
                fields.nsyms = 0
        (tmp_path / name).write_bytes((folder / "x86_64" / name).read_bytes())
        with open(tmp_path / name, "r+b") as stream:
            file.write(stream)
    assert read(tmp_path / "user.so").bindings == BOUND
    assert "from_host" in read(tmp_path / "user.so").imports
    assert read(tmp_path / "libcore.dylib").exports.names == CORE_NAMES


def test_a_file_without_dylds_tables_is_read_from_its_symbol_table(folder):
    def without_dyld_info(path):
        offset, _ = dyld_info(path)
        return read_binary(patched(path, offset, struct.pack("<I", LC_NOTE)), path.name)

    user = without_dyld_info(folder / "x86_64/user.so")
    assert user.bindings == BOUND
    assert user.weak_imports == {"optional"}
    assert without_dyld_info(folder / "x86_64/libcore.dylib").exports.names == CORE_NAMES


def test_no_import_of_a_flat_namespace_names_its_library(folder, tmp_path):
    user = read(macho(tmp_path / "user.so", USER, folder / "arm64/libcore.dylib", "-flat_namespace"))
    assert "call" in user.imports and "own" not in user.imports
    assert not user.bindings


def test_a_library_ordinal_may_take_more_than_four_bits(folder, tmp_path):
    filler = (folder / "arm64/libfirst.dylib").read_bytes()
    others = [tmp_path / f"lib{number:05}.dylib" for number in range(130)]
    for path in others:
        path.write_bytes(filler.replace(b"libfirst.dylib", path.name.encode()))
    user = read(macho(tmp_path / "user.so", USER, *others, folder / "arm64/libcore.dylib"))
    assert len(user.needed) == 131
    assert user.bindings["call"] == IN_CORE


def test_reexported_libraries_are_listed(folder, tmp_path):
    core = folder / "arm64/libcore.dylib"
    exports = read(macho(tmp_path / "liball.dylib", "int own;", "-reexport_library", core)).exports
    assert exports.reexported == (IN_CORE.library,)
    assert exports.names == {"own"}


def test_a_symbol_of_one_slice_does_not_look_missing_from_another(folder):
    user = read(folder / "user.so")
    assert "only_arm" in user.imports
    assert user.bindings == BOUND
    assert user.weak_imports == {"optional"}
    assert read(folder / "libcore.dylib").exports.names == CORE_NAMES | {"only_arm"}


@pytest.mark.parametrize(
    ("kind", "layout", "bits", "shift"), [(1, "<I", 8, 9), (2, "<I4x", 8, 9), (3, "<Q8x", 16, 32)]
)
def test_each_format_of_chained_fixups(kind, layout, bits, shift):
    expected = [("a", 1, False), ("b", 240, True), ("c", -2, False), ("d", -3, False)]
    rows = b""
    for index, (_, ordinal, is_weak) in enumerate(expected):
        rows += struct.pack(layout, ordinal % (1 << bits) | is_weak << bits | 3 * index << shift)
    header = struct.pack("<7I", 0, 0, 28, 28 + len(rows), len(expected), kind, 0)
    assert list(macho_imports.from_chained_fixups(header + rows + b"_a\0_b\0_c\0_d\0")) == expected


@pytest.mark.parametrize(
    ("opcodes", "message"),
    [(b"\xe0", "imported symbols is damaged"), (b"\x1f\x40_a\0\x90\0", "does not list")],
)
def test_damaged_bind_opcodes_are_refused(folder, opcodes, message):
    path = folder / "arm64/user.so"
    _, fields = dyld_info(path)
    with pytest.raises(WheelsetError, match=f"user.so is a damaged binary: .*{message}"):
        read_binary(patched(path, fields.bind_off, opcodes), path.name)


def test_a_damaged_export_trie_is_an_error_that_names_the_file_once_it_is_used(folder):
    path = folder / "arm64/libcore.dylib"
    _, fields = dyld_info(path)
    circle = b"\0\1a\0\0"
    exports = read_binary(patched(path, fields.export_off, circle), "a/libcore.dylib").exports
    with pytest.raises(WheelsetError, match=r"a/libcore\.dylib is a damaged binary"):
        exports.defines("call", None)


def test_a_small_trie_cannot_yield_huge_names():
    def node(child):
        return b"\1\0\1" + b"x" * 57 + bytes([0, child & 127 | 128, child >> 7 & 127 | 128, child >> 14])

    trie = b"".join(node(64 * number) for number in range(1, 20_000)) + b"\0\0"
    with pytest.raises(Malformed):
        list(names_in_trie(trie))
