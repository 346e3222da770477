"""What an ELF file imports and exports, judged by pyelftools and by glibc."""

import struct
import sys

import pytest
from elftools.elf.elffile import ELFFile
from support import need
from support.commands import run
from support.compiling import shared_library
from support.symbols import assert_pyelftools_agrees

from wheelset.binary import read_binary
from wheelset.binary.model import Binding
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated, OnDisk

CORE = """
int data = 1;
__thread int local;
int plain(void) { return 1; }
__attribute__((weak)) int weak(void) { return 2; }
__attribute__((visibility("hidden"))) int hidden(void) { return 3; }
__attribute__((visibility("protected"))) int protected(void) { return 4; }
static void *choose(void) { return plain; }
int indirect(void) __attribute__((ifunc("choose")));
int unique;
__asm__(".type unique, %gnu_unique_object");
int impl_a(void) { return 5; } int impl_b(void) { return 6; } int impl_c(void) { return 7; } int impl_d(void) { return 8; }
__asm__(".symver impl_a, changed@V1; .symver impl_b, changed@@V2; .symver impl_c, early@V1; .symver impl_d, retired@V2");
"""
VERSIONS = "V1 { global: data; plain; weak; local: impl_*; }; V2 { global: indirect; } V1;"
USER = """
int plain(void), changed(void), protected(void), nowhere(void);
__attribute__((weak)) int weak(void), optional(void);
int f(void) { return plain() + changed() + protected() + nowhere() + weak() + optional(); }
"""
EXPORTS = {"data", "local", "plain", "weak", "protected", "indirect", "unique", "changed", "early", "retired"}
TOOLS = {
    "64": ("gcc", []),
    "32": ("gcc", ["-m32", "-Wl,--hash-style=sysv"]),
    "64 big-endian": ("aarch64-linux-gnu-gcc", ["-mbig-endian", "-Wl,--hash-style=sysv"]),
    "32 big-endian": ("aarch64-linux-gnu-gcc", ["-mbig-endian", "-mabi=ilp32"]),
}


def core_library(folder, *flags, compiler="gcc"):
    (folder / "map").write_text(VERSIONS)
    return shared_library(
        folder / "libcore.so", CORE, f"-Wl,--version-script={folder}/map", *flags, compiler=compiler
    )


def read(path, keep_sections=True):
    data = bytearray(path.read_bytes())
    if not keep_sections:
        # The offset of the section headers is the third field of the file's width after its first 24 bytes.
        width = 4 * data[4]
        data[24 + 2 * width : 24 + 3 * width] = bytes(width)
    binary = read_binary(Generated(bytes(data)), path.name)
    assert_pyelftools_agrees(binary, path)
    return binary


@pytest.fixture(scope="module", params=TOOLS)
def folder(request, tmp_path_factory):
    compiler, flags = TOOLS[request.param]
    need(compiler)
    folder = tmp_path_factory.mktemp("symbols")
    core = core_library(folder, "-nostdlib", *flags, compiler=compiler)
    shared_library(folder / "libuser.so", USER, core, "-nostdlib", *flags, compiler=compiler)
    return folder


@pytest.mark.parametrize("keep_sections", [True, False])
def test_imports_and_exports(folder, keep_sections):
    user = read(folder / "libuser.so", keep_sections)
    assert user.weak_imports == {"weak", "optional"}
    assert user.bindings == {
        "plain": Binding("libcore.so", "V1"),
        "weak": Binding("libcore.so", "V1"),
        "changed": Binding("libcore.so", "V2"),
    }
    exports = read(folder / "libcore.so", keep_sections).exports
    assert exports.names - exports.versions == EXPORTS
    assert exports.versions == {"V1", "V2"}
    assert exports.defines("changed", "V1") and exports.defines("changed", "V2")
    assert not exports.defines("plain", "V2")
    assert exports.defines("protected", "V2")


def test_glibc_agrees_on_references_without_a_version(tmp_path):
    core = core_library(tmp_path)
    exports = read(core).exports
    for name, loads in {"early": True, "changed": True, "retired": False, "hidden": False}.items():
        code = f"int {name}(void); int f(void) {{ return {name}(); }}"
        user = shared_library(tmp_path / f"lib{name}.so", code, "-Wl,--no-as-needed", core)
        opens = "import ctypes, sys\ntry: ctypes.CDLL(sys.argv[1]); print(True)\nexcept OSError: print(False)"
        said = run(sys.executable, "-c", opens, user, env={"LD_LIBRARY_PATH": tmp_path}).stdout
        assert said.strip() == str(loads)
        assert exports.defines(name, None) is loads


def test_a_variable_that_a_program_copies_is_its_export_and_still_needs_its_version(tmp_path):
    core = core_library(tmp_path)
    code = "extern int data; int main(void) { return data; }"
    run("gcc", "-fno-pie", "-no-pie", "-xc", "-", "-xnone", core, "-o", tmp_path / "tool", input=code)
    assert "_COPY" in run("readelf", "-r", tmp_path / "tool").stdout
    tool = read(tmp_path / "tool")
    assert tool.exports.defines("data", "V1")
    assert ("libcore.so", "V1") in tool.versions


def test_damage_among_the_exports_names_the_file_once_they_are_used(tmp_path):
    library = shared_library(tmp_path / "libx.so", f"int {'x' * 70_000};")
    exports = read_binary(OnDisk(library), "a/libx.so").exports
    with pytest.raises(WheelsetError, match=r"a/libx\.so is a damaged binary: its string table"):
        exports.defines("x", None)


def test_a_name_outside_the_string_table_is_refused(tmp_path):
    library = core_library(tmp_path)
    with open(library, "rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym").header
    data = bytearray(library.read_bytes())
    struct.pack_into("<I", data, table.sh_offset + table.sh_size - table.sh_entsize, 1 << 30)
    with pytest.raises(WheelsetError, match=r"libcore\.so is a damaged binary: its symbol table"):
        read_binary(Generated(bytes(data)), "libcore.so")
