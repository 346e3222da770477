"""The ELF reader against pyelftools."""

import pytest
from elftools.elf.elffile import ELFFile
from support import need
from support.commands import run
from support.compiling import shared_library

from wheelset.binary import elf_edit, read_binary
from wheelset.wheel.content import Generated, OnDisk

CODE = "int other(void); int PyInit_m(void) { return other(); }"
TOOLS = {
    "x86_64": ("gcc", []),
    "i686": ("gcc", ["-m32"]),
    "aarch64_be": ("aarch64-linux-gnu-gcc", ["-mbig-endian"]),
    "aarch64_be-32bit": ("aarch64-linux-gnu-gcc", ["-mbig-endian", "-mabi=ilp32"]),
}


@pytest.fixture(scope="module", params=TOOLS)
def arch(request):
    return request.param


@pytest.fixture(scope="module", params=["gnu", "sysv"])
def module(request, arch, tmp_path_factory):
    """An extension module in each width, byte order and style of hash table."""
    compiler, arch_flags = TOOLS[arch]
    need(compiler)
    folder = tmp_path_factory.mktemp("elf")
    (folder / "map").write_text("OTHER_1.2 { global: other; };")
    flags = [*arch_flags, "-nostdlib", f"-Wl,--hash-style={request.param},--build-id"]
    other = shared_library(
        folder / "libother.so.1",
        "int other(void) { return 1; }",
        *flags,
        f"-Wl,--version-script={folder}/map",
        compiler=compiler,
    )
    return shared_library(
        folder / "m.so",
        CODE,
        other,
        *flags,
        "-Wl,-z,execstack,--enable-new-dtags,-rpath,/a:/long/enough",
        compiler=compiler,
    )


def without_section_headers(data):
    """The file with its e_shoff set to zero."""
    is_64_bit = data[4] == 2
    if is_64_bit:
        return data[:40] + bytes(8) + data[48:]
    return data[:32] + bytes(4) + data[36:]


def test_both_widths_and_byte_orders_are_read(module, arch):
    binary = read_binary(OnDisk(module), "m.so")
    assert binary.archs[0].startswith(arch.removesuffix("-32bit"))
    assert binary.soname == "m.so"
    assert binary.needed == ("libother.so.1",)
    assert binary.run_path == ("/a", "/long/enough")
    assert binary.modules == ("m",)
    assert binary.versions == {("libother.so.1", "OTHER_1.2"): "other"}
    assert binary.executable_stack is True
    assert binary.build_id in run("readelf", "-n", module).stdout


def test_symbols_are_found_without_section_headers(module):
    whole = read_binary(OnDisk(module), "m.so")
    stripped = read_binary(Generated(without_section_headers(module.read_bytes())), "m.so")
    assert stripped.sections == {}
    assert stripped.imports == whole.imports
    assert stripped.modules == ("m",)


def test_an_overlay_sets_the_run_path_and_clears_the_stack_flag(module, tmp_path):
    elf_edit.overlay(OnDisk(module), "$ORIGIN", [], True).save(tmp_path / "edited")
    with open(tmp_path / "edited", "rb") as file:
        judged = ELFFile(file)
        dynamic = judged.get_section_by_name(".dynamic")
        assert [tag.rpath for tag in dynamic.iter_tags("DT_RPATH")] == ["$ORIGIN"]
        assert [segment["p_flags"] for segment in judged.iter_segments("PT_GNU_STACK")] == [6]


@pytest.mark.parametrize(
    ("flags", "level"),
    [
        ([], 0),
        (["-Wl,-z,x86-64-baseline"], 1),
        (["-Wl,-z,x86-64-v2"], 2),
        (["-march=x86-64-v3", "-mneeded", "-fcf-protection"], 3),
        (["-Wl,-z,x86-64-v4,-z,ibt"], 4),
    ],
)
def test_the_needed_processor_level_is_read(tmp_path, flags, level):
    compiler = "x86_64-linux-gnu-gcc"
    need(compiler)
    library = shared_library(tmp_path / "m.so", CODE, "-nostdlib", *flags, compiler=compiler)
    assert read_binary(OnDisk(library), "m.so").isa_level == level
