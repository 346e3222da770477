"""What a PE file imports and exports."""

import struct

import pefile
import pytest
from support import need
from support.commands import run
from support.platforms import llvm, pe
from support.symbols import assert_pefile_agrees

from wheelset.binary import read_binary
from wheelset.binary.model import Binding
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import Generated, OnDisk

CORE = "int named(void) { return 1; } int numbered(void) { return 2; } int PyramidUp(void) { return 3; }"
EXPORTS = "EXPORTS\nnamed @5\nnumbered @12 NONAME\nPyramidUp @7\nsleep = KERNEL32.Sleep @13\n"
USER = "int named(void), numbered(void), PyramidUp(void); int f(void) { return named() + numbered() + PyramidUp(); }"
MACHINES = ["x86_64", "i686", "aarch64"]


def read(path):
    binary = read_binary(OnDisk(path), path.name)
    assert_pefile_agrees(binary, path.read_bytes())
    return binary


@pytest.fixture(scope="module", params=MACHINES)
def folder(request, tmp_path_factory):
    """Core.dll, and user.dll which imports from it."""
    folder = tmp_path_factory.mktemp("pe")
    (folder / "Core.def").write_text(EXPORTS)
    for name, code, flags in (("Core", CORE, ["/def:Core.def"]), ("user", USER, ["Core.lib"])):
        target = f"{request.param}-windows-msvc"
        run(llvm("clang"), "-target", target, "-c", "-xc", "-", "-o", f"{name}.obj", input=code, cwd=folder)
        run(llvm("lld-link"), "/dll", "/noentry", f"{name}.obj", *flags, cwd=folder)
    return folder


def test_every_import_names_its_dll_and_is_defined_there(folder):
    user = read(folder / "user.dll")
    assert user.bindings == dict.fromkeys(("named", "PyramidUp", "Core.dll#12"), Binding("Core.dll"))
    assert not user.weak_imports
    exports = read(folder / "Core.dll").exports
    assert all(exports.defines(name, None) for name in user.imports)


def test_forwarded_names_are_exports_and_unused_ordinals_are_not(folder):
    exports = read(folder / "Core.dll").exports
    assert exports.names == {"named", "PyramidUp", "sleep"}
    assert [number for number in range(20) if exports.defines(f"CORE.DLL#{number}", None)] == [5, 7, 12, 13]
    assert not any(exports.defines(name, None) for name in ("numbered", "12", "Core.dll#", "Core.dll#-1"))


def test_only_pythons_own_dll_makes_a_user_of_python(folder):
    assert not read(folder / "user.dll").uses_python


def test_an_export_table_beyond_its_section_is_refused(folder):
    data = bytearray((folder / "Core.dll").read_bytes())
    directory = pefile.PE(data=bytes(data)).DIRECTORY_ENTRY_EXPORT.struct
    struct.pack_into("<I", data, directory.get_field_absolute_offset("NumberOfNames"), 100_000)
    with pytest.raises(WheelsetError, match=r"Core\.dll is a damaged binary"):
        read_binary(Generated(bytes(data)), "Core.dll")


def test_a_dll_that_is_listed_twice_keeps_all_of_its_imports(tmp_path):
    need("x86_64-w64-mingw32-dlltool")
    libraries = []
    for name in ("PyLong_FromLong", "other"):
        (tmp_path / "a.def").write_text(f"LIBRARY python3.dll\nEXPORTS\n{name}\n")
        libraries.append(tmp_path / f"lib{name}.a")
        run("x86_64-w64-mingw32-dlltool", "-d", "a.def", "-l", libraries[-1].name, cwd=tmp_path)
    code = "int PyLong_FromLong(), other(); int f(void) { return PyLong_FromLong() + other(); }"
    path = pe(tmp_path / "a.dll", code, *libraries)
    assert [entry.dll for entry in pefile.PE(path).DIRECTORY_ENTRY_IMPORT].count(b"python3.dll") == 2
    binary = read(path)
    assert binary.needed.count("python3.dll") == 1
    assert binary.uses_python and not binary.modules


def test_a_name_may_be_longer_than_microsofts_tools_allow(tmp_path):
    name = "n" * 9000
    core = pe(tmp_path / "core.dll", f"int {name}(void) {{ return 1; }}")
    user = pe(tmp_path / "user.dll", f"int {name}(void); int f(void) {{ return {name}(); }}", core)
    assert name in read_binary(OnDisk(user), "user.dll").imports
    assert read_binary(OnDisk(core), "core.dll").exports.names == {name}
