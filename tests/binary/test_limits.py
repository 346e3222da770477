"""Binaries beyond the limits in docs/limits.md are refused."""

import os
import struct

import pytest
from support.limits import refused, refused_by
from support.wheels import make_wheel

from wheelset.binary import elf, model

TABLES = 4096
LONG = model.MAX_NAME_SIZE


def elf_file(path, dynamic, tables=b"", size=0):
    """A library of one segment, with `tables` at the address TABLES, and a hole up to `size`."""
    size = max(size, TABLES + len(tables))
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIQQQIHHHHHH", elf.ET_DYN, 62, 1, 0, 64, 0, 0, 64, 56, 2, 64, 0, 0
    )
    entries = b"".join(struct.pack("<qQ", *entry) for entry in [*dynamic, (0, 0)])
    segments = struct.pack("<IIQQQQQQ", elf.PT_LOAD, 4, 0, 0, 0, size, size, 4096)
    segments += struct.pack("<IIQQQQQQ", elf.PT_DYNAMIC, 4, 176, 176, 176, len(entries), len(entries), 8)
    path.write_bytes((header + segments + entries).ljust(TABLES, b"\0") + tables)
    os.truncate(path, size)
    return path


def strings(size):
    return [(elf.DT_STRTAB, TABLES), (elf.DT_STRSZ, size)]


ELF_CASES = {
    "table": (strings(model.MAX_TABLE_SIZE + 1), b"", 1 << 30, "limit of 256 MiB"),
    "name": ([*strings(LONG + 1), (elf.DT_NEEDED, 0)], b"x" * LONG + b"\0", 0, "string table is damaged"),
    "overlapping names": (
        [*strings(LONG), *((elf.DT_NEEDED, at) for at in range(200))], b"x" * (LONG - 1) + b"\0", 0, "string table is damaged",
    ),
    "symbols": (
        [(elf.DT_HASH, TABLES), (elf.DT_SYMTAB, TABLES)], struct.pack("<II", 1, 10_000_000), 1 << 30, "4,000,000 symbols",
    ),
    "hash buckets": (
        [(elf.DT_GNU_HASH, TABLES), (elf.DT_SYMTAB, TABLES)], struct.pack("<III", 60_000_000, 0, 0), 1 << 30, "4,000,000 symbols",
    ),
    "versions": ([*strings(8), (elf.DT_VERNEED, TABLES)], struct.pack("<I", 4) * 300_000, 0, "version table"),
    "scattered versions": (
        [*strings(1), (elf.DT_VERNEED, TABLES)], struct.pack("<4xIII", 0, 100 << 20, 0), 1 << 30, "version table",
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", ELF_CASES)
def test_a_binary_beyond_the_limits(tmp_path, case):
    *layout, message = ELF_CASES[case]
    code = "from wheelset import binary; from wheelset.wheel import content; binary.read_binary(content.OnDisk(sys.argv[1]), 'libx.so')"
    assert message in refused_by(code, elf_file(tmp_path / "libx.so", *layout))


@pytest.mark.parametrize(
    "entries",
    [[(elf.DT_VERDEF, TABLES)], [(elf.DT_RPATH, 99), (elf.DT_RPATH, 1)]],
    ids=["versions", "run paths"],
)
def test_damage_that_only_an_edit_would_meet(tmp_path, entries):
    library = elf_file(tmp_path / "libx.so", [*strings(4), (elf.DT_RUNPATH, 1), *entries], b"\0/a\0")
    wheel = make_wheel(tmp_path, {"d/libx.so": library.read_bytes()}, tag="py3-none-linux_x86_64")
    assert "d/libx.so is a damaged binary" in refused("repair", wheel, "-o", tmp_path / "out")
