"""Forwarders, judged by dynamic loaders, linkers and the tools that edit libraries."""

import pytest
from elftools.elf.elffile import ELFFile
from support import need
from support.commands import run
from support.compiling import shared_library

from wheelset.binary import read_binary
from wheelset.binary.elf_forwarder import forwarded_to, write_forwarder
from wheelset.wheel.content import OnDisk

REAL = """
int first = 1, second = 20;
__thread int local = 300;
int call(void) { return 4000 + second++; }
int PyInit_libx(void) { return 0; }
"""
OPENS = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
    void *handle = dlopen(words[1], RTLD_NOW);
    if (!handle) return puts(dlerror());
    int (*call)(void) = dlsym(handle, "call");
    printf("%d", call());
}
"""
LINKS = """
#include <stdio.h>
extern int first, second;
extern __thread int local;
int call(void);
int main(void) { int result = call(); printf("%d %d %d %d", result, first, second, local); }
"""


def forwarder(folder, *flags, compiler="gcc"):
    need(compiler)
    real = shared_library(folder / "libx.so.1", REAL, *flags, compiler=compiler)
    path = folder / "libx.so"
    path.write_bytes(
        write_forwarder(
            OnDisk(real), soname=path.name, needed=real.name, run_path="$ORIGIN", for_linkers=True
        )
    )
    return path


def program(path, code, *flags, compiler="gcc"):
    run(compiler, "-xc", "-", "-o", path, *flags, input=code)
    return path


@pytest.mark.parametrize(
    ("compiler", "emulator"),
    [
        ("gcc", []),
        ("musl-gcc", []),
        ("aarch64-linux-gnu-gcc", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
    ],
    ids=["glibc", "musl", "aarch64"],
)
def test_dlsym_finds_the_real_symbols(tmp_path, compiler, emulator):
    for tool in emulator[:1]:
        need(tool)
    library = forwarder(tmp_path, compiler=compiler)
    opener = program(tmp_path / "opens", OPENS, "-ldl", compiler=compiler)
    assert run(*emulator, opener, library).stdout == "4020"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_linker_takes_it_for_the_real_library(tmp_path, linker):
    need(f"ld.{linker}")
    forwarder(tmp_path)
    flags = [
        f"-fuse-ld={linker}",
        f"-L{tmp_path}",
        f"-Wl,--as-needed,--fatal-warnings,-rpath,{tmp_path}",
        "-lx",
    ]
    for position in ("-pie", "-no-pie"):
        assert run(program(tmp_path / "links", LINKS, position, *flags)).stdout == "4020 1 21 300"
    user = shared_library(tmp_path / "libuser.so", LINKS, "-Wl,-z,defs", *flags)
    assert "libx.so" in read_binary(OnDisk(user), user.name).needed


@pytest.mark.parametrize(
    "edit",
    [["strip"], ["llvm-strip"], ["patchelf", "--set-rpath", "$ORIGIN:$ORIGIN/" + "far/" * 99]],
    ids=["strip", "llvm-strip", "patchelf"],
)
def test_other_tools_can_edit_it(tmp_path, edit):
    need(edit[0])
    library = forwarder(tmp_path)
    run(*edit, library)
    assert run(program(tmp_path / "opens", OPENS, "-ldl"), library).stdout == "4020"


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", []),
        ("gcc", ["-m32"]),
        ("aarch64-linux-gnu-gcc", ["-mbig-endian"]),
        ("clang", ["--target=armv7-linux-gnueabihf", "-fuse-ld=lld"]),
        ("clang", ["--target=powerpc-linux-gnu", "-fuse-ld=lld"]),
    ],
)
def test_it_is_for_the_same_machine_and_defines_nothing(tmp_path, compiler, flags):
    library = forwarder(tmp_path, "-nostdlib", *flags, compiler=compiler)
    real = tmp_path / "libx.so.1"
    with open(library, "rb") as ours, open(real, "rb") as theirs:
        judged = ELFFile(ours)
        for field in ("e_ident", "e_machine", "e_flags"):
            assert judged[field] == ELFFile(theirs)[field]
        (call,) = judged.get_section_by_name(".dynsym").get_symbol_by_name("call")
        assert call["st_info"]["type"] == "STT_FUNC"
    assert run("readelf", "-aW", library).stderr == ""

    binary = read_binary(OnDisk(library), library.name)
    assert binary.needed == ("libx.so.1",)
    assert not (binary.exports.names or binary.imports or binary.modules or binary.executable_stack)
    assert forwarded_to(OnDisk(library)) == "libx.so.1"
    assert forwarded_to(OnDisk(real)) is None
