"""Data that was appended to a PE file, and which its code may look for at a fixed offset."""

import os
import struct

import pefile
import pytest
from support import need_module
from support.commands import wheelset, written
from support.platforms import NUMBER, dlls_of, msvc_dll, pe
from support.wheels import make_wheel, member

from wheelset.host.errors import WheelsetError
from wheelset.link.systems.windows_edit import rename_imports
from wheelset.target import Target
from wheelset.wheel.content import Generated

USER = "int answer(void); __declspec(dllexport) int PyInit__m(void) { return answer(); }"
APPENDED = b"the weights of a model"


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    need_module("delvewheel")
    code = "__declspec(dllexport) int answer(void) { return 42; }"
    return msvc_dll(tmp_path_factory.mktemp("dlls") / "core.dll", code)


def with_certificate(data):
    """The table has a signature's header, and nothing in it."""
    table = struct.pack("<IHH8x", 16, 0x200, 2)
    image = pefile.PE(data=data)
    directory = image.OPTIONAL_HEADER.DATA_DIRECTORY[pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_SECURITY"]]
    directory.VirtualAddress = len(data)
    directory.Size = len(table)
    return bytes(image.write()) + table


def test_data_behind_a_signature_stays_where_it_is(tmp_path, core):
    signed = with_certificate(msvc_dll(tmp_path / "_m.pyd", USER, core).read_bytes())
    files = {"demo/__init__.py": "", "demo/_m.pyd": signed + APPENDED}
    wheel = make_wheel(tmp_path, files, tag=f"cp{NUMBER}-cp{NUMBER}-win_amd64")

    (repaired,) = written(wheelset("repair", wheel, "-o", tmp_path / "out", "--add-path", core.parent))
    edited = member(repaired, "_m.pyd")
    assert dlls_of(edited)[0].startswith("core-")
    assert edited[len(signed) :] == APPENDED


def test_data_behind_mingws_symbols_does_not_move_with_them(tmp_path, core):
    module = pe(tmp_path / "_m.pyd", USER, core).read_bytes()
    # No section has this much padding, so the editor must add one.
    renamed = {"core.dll": "c" * 600 + ".dll"}
    target = Target.probe(None, os.environ)
    assert rename_imports(Generated(module), renamed, tmp_path / "plain.pyd", target).size > len(module)
    with pytest.raises(WheelsetError, match=r"appended\.pyd"):
        rename_imports(Generated(module + APPENDED), renamed, tmp_path / "appended.pyd", target)
