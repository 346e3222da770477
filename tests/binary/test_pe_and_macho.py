"""The PE and Mach-O readers, judged by pefile and macholib."""

import contextlib
import struct

import pefile
import pytest
from hypothesis import given
from hypothesis import strategies as st
from macholib.MachO import MachO
from support.commands import run
from support.platforms import ANSWER, MODULE, NUMBER, dlls_of, llvm, macho, msvc_dll, pe, stand_in_python
from support.symbols import assert_pefile_agrees

from wheelset.binary import read_binary
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated


def read(data):
    return read_binary(Generated(bytes(data)), "sample")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    libs = stand_in_python(folder / "python", "windows") / "libs"
    extras = "".join(f"__declspec(dllexport) int {name};" for name in ("Alpha", "PyAb", "PyZ", "zeta"))
    pe(
        folder / "_m.pyd",
        MODULE + extras,
        pe(folder / "Core.dll", ANSWER),
        libs / f"python{NUMBER}.lib",
        "-s",
    )
    for arch, minimum in (("arm64", "12.3"), ("x86_64", "10.13")):
        core = macho(folder / arch / "libcore.dylib", ANSWER, arch=arch, minimum=minimum)
        weak = macho(folder / arch / "libweak.dylib", "int weak;", arch=arch, minimum=minimum)
        flags = (core, "-weak_library", weak, "-rpath", "@loader_path/lib")
        macho(folder / arch / "_m.so", MODULE, *flags, arch=arch, minimum=minimum)
    run(llvm("llvm-lipo"), "-create", *folder.glob("*/_m.so"), "-output", folder / "fat.so")
    return folder


def test_pe_agrees_with_pefile(samples):
    data = (samples / "_m.pyd").read_bytes()
    binary = read(data)
    assert list(binary.needed) == dlls_of(data) and "Core.dll" in binary.needed
    assert binary.format == "pe"
    assert binary.archs == ("x86_64",)
    assert binary.is_program is False
    assert binary.modules == ("_m",)
    assert binary.bindings["PyLong_FromLong"].library == f"python{NUMBER}.dll"
    assert binary.bindings["answer"].library == "Core.dll"
    assert_pefile_agrees(binary, data)


def test_forwarders_and_dependent_load_flags_are_read(tmp_path):
    # The start of the load configuration, which the C runtime would supply.
    code = "const struct { int size; short rest[37], flags; char more[64]; } _load_config_used = {144, {0}, 0x800};"
    data = msvc_dll(tmp_path / "a.dll", code, "/export:f=core.g", "/export:h=core.h").read_bytes()
    binary = read(data)
    assert binary.forwards_to == binary.needed == ("core.dll",) and binary.weak == {"core.dll"}
    assert (
        binary.search_flags
        == pefile.PE(data=data).DIRECTORY_ENTRY_LOAD_CONFIG.struct.DependentLoadFlags
        == 0x800
    )


def test_a_delay_loaded_dll_is_a_weak_dependency(tmp_path):
    (tmp_path / "late.def").write_text("LIBRARY late.dll\nEXPORTS\nanswer\n")
    (tmp_path / "a.c").write_text(
        "int answer(void); void __delayLoadHelper2(void) {} int f(void) { return answer(); }"
    )
    run(llvm("llvm-dlltool"), "-m", "i386:x86-64", "-d", "late.def", "-l", "late.lib", cwd=tmp_path)
    run(llvm("clang"), "-target", "x86_64-windows-msvc", "-c", "a.c", "-o", "a.obj", cwd=tmp_path)
    run(
        llvm("lld-link"),
        "/dll",
        "/noentry",
        "/export:f",
        "/delayload:late.dll",
        "a.obj",
        "late.lib",
        cwd=tmp_path,
    )
    delayed = pefile.PE(tmp_path / "a.dll").DIRECTORY_ENTRY_DELAY_IMPORT
    assert [entry.dll for entry in delayed] == [b"late.dll"]
    binary = read((tmp_path / "a.dll").read_bytes())
    assert binary.needed == ("late.dll",)
    assert binary.weak == {"late.dll"}
    assert binary.weak_imports == {"answer"}
    assert_pefile_agrees(binary, (tmp_path / "a.dll").read_bytes())


def test_macho_agrees_with_macholib(samples):
    (header,) = MachO(str(samples / "arm64/_m.so")).headers
    binary = read((samples / "arm64/_m.so").read_bytes())
    assert list(binary.needed) == [name for _, _, name in header.walkRelocatables()]
    assert binary.weak == {"@rpath/libweak.dylib"}
    assert binary.run_path == ("@loader_path/lib",)
    assert binary.modules == ("_m",) and {"PyLong_FromLong", "answer"} <= binary.imports
    assert read((samples / "arm64/libcore.dylib").read_bytes()).soname == "@rpath/libcore.dylib"


def test_a_universal_binary_has_a_minimum_system_for_each_architecture(samples):
    binary = read((samples / "fat.so").read_bytes())
    assert set(binary.archs) == {"x86_64", "aarch64"} and binary.run_path == ("@loader_path/lib",)
    assert binary.minimum_os == {"x86_64": (10, 13), "aarch64": (12, 3)}


@pytest.mark.parametrize(
    "data",
    [
        b"MZ is a prefix of this text" * 9,
        b"MZ\0\0",
        b"\xca\xfe\xba\xbe" + struct.pack(">HH", 0, 52) + bytes(99),
    ],
    ids=["text", "short", "java"],
)
def test_look_alikes_are_data(data):
    assert read(data) is None


@pytest.mark.parametrize("name", ["_m.pyd", "arm64/_m.so", "fat.so"])
def test_a_truncated_binary_is_an_error(samples, name):
    data = (samples / name).read_bytes()
    with pytest.raises(WheelsetError, match="sample is a damaged binary: it is truncated"):
        read(data[: len(data) // 2])


@pytest.mark.parametrize("name", ["_m.pyd", "arm64/_m.so", "fat.so"])
@given(edits=st.lists(st.tuples(st.integers(4, 1200), st.sampled_from([0, 1, 0x7F, 0xFF])), max_size=40))
def test_damaged_headers_give_a_result_or_an_error_of_ours(samples, name, edits):
    data = bytearray((samples / name).read_bytes())
    for at, value in edits:
        data[at] = value
    with contextlib.suppress(WheelsetError):
        binary = read(data)
        assert binary is None or binary.archs
