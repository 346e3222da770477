"""The ELF reader against pyelftools, and policies against auditwheel."""

import json
import struct
from importlib.resources import files

import pytest
from elftools.elf.elffile import ELFFile
from support import need
from support.commands import run
from support.compiling import shared_library

from wheelset.binary import elf_edit, read_binary
from wheelset.binary.policy import Policy
from wheelset.wheel.content import Generated, OnDisk

CODE = "int other(void); int PyInit_m(void) { return other(); }"
TOOLS = {
    "x86_64": ("gcc", [], []),
    "i686": ("gcc", ["-m32"], []),
    "aarch64_be": ("aarch64-linux-gnu-gcc", ["-mbig-endian"], []),
    "aarch64_be-32bit": ("aarch64-linux-gnu-gcc", ["-mbig-endian", "-mabi=ilp32"], []),
}


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
@pytest.mark.parametrize("arch", TOOLS)
def test_both_widths_and_byte_orders(tmp_path, arch, hash_style):
    compiler, flags, _ = TOOLS[arch]
    need(compiler)
    (tmp_path / "map").write_text("OTHER_1.2 { global: other; };")
    flags = [*flags, "-nostdlib", f"-Wl,--hash-style={hash_style},--build-id"]
    other = shared_library(
        tmp_path / "libother.so.1",
        "int other(void) { return 1; }",
        *flags,
        f"-Wl,--version-script={tmp_path}/map",
        compiler=compiler,
    )
    path = shared_library(
        tmp_path / "m.so",
        CODE,
        other,
        *flags,
        "-Wl,-z,execstack,--enable-new-dtags,-rpath,/a:/long/enough",
        compiler=compiler,
    )
    binary = read_binary(OnDisk(path), "m.so")
    assert binary.archs[0].startswith(arch.partition("-")[0]) and (
        binary.needed,
        binary.run_path,
        binary.soname,
    ) == (("libother.so.1",), ("/a", "/long/enough"), "m.so")
    assert (binary.modules, binary.versions, binary.executable_stack) == (
        ("m",),
        {("libother.so.1", "OTHER_1.2"): "other"},
        True,
    )
    assert binary.build_id in run("readelf", "-n", path).stdout

    data = bytearray(path.read_bytes())
    struct.pack_into("8x" if data[4] == 2 else "4x", data, 40 if data[4] == 2 else 32)
    without_sections = read_binary(Generated(bytes(data)), "m.so")
    assert (without_sections.sections, without_sections.imports, without_sections.modules) == (
        {},
        binary.imports,
        ("m",),
    )

    elf_edit.overlay(OnDisk(path), "$ORIGIN", [], True).save(tmp_path / "edited")
    with open(tmp_path / "edited", "rb") as file:
        judged = ELFFile(file)
        assert [tag.rpath for tag in judged.get_section_by_name(".dynamic").iter_tags("DT_RPATH")] == [
            "$ORIGIN"
        ]
        assert [segment["p_flags"] for segment in judged.iter_segments("PT_GNU_STACK")] == [6]


def test_the_policies_are_auditwheels():
    theirs = json.loads((files("auditwheel") / "policy/manylinux-policy.json").read_text())[1:]
    libraries = {name for policy in theirs for name in policy["lib_whitelist"]}
    for policy in theirs:
        for arch, families in policy["symbol_versions"].items():
            ours = Policy.parse(f"{policy['name']}_{arch}")
            every = {
                f"{family}_{version}"
                for other in theirs
                for family, versions in other["symbol_versions"].get(arch, {}).items()
                for version in versions
            }
            allowed = {f"{family}_{version}" for family, versions in families.items() for version in versions}
            assert set(filter(ours.allows_version, every)) == allowed, str(ours)
            assert set(filter(ours.allows_library, libraries)) == set(policy["lib_whitelist"])
