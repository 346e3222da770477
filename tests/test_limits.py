"""Input beyond the limits in docs/limits.md is refused, by a process that could not afford to take it in."""

import io
import json
import os
import random
import struct
import sys
import tarfile
import zipfile

import pytest
import support
from support import make_wheel

from wheelset.archive import reader, wheelfile
from wheelset.archive import zipformat as zf
from wheelset.binary import elf, model
from wheelset.host import text
from wheelset.resolve import requirements_file
from wheelset.wheel import build_record as record

resource = pytest.importorskip("resource")

MEMORY = 200 << 20
INFO = "demo-1.0.dist-info"
NAME = "demo-1.0-py3-none-any.whl"


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    # This only ends a runaway; a refusal needs a hundredth of it.
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def refused(*arguments, **more):
    result = support.wheelset(*arguments, status=1, preexec_fn=_cap, **more)
    return result.stderr + result.stdout


def refused_by(code, path):
    """The message of a reader that is given a file too large to pack into a wheel in a quick test."""
    program = f"import sys\nfrom wheelset.cli.boundary import boundary\nwith boundary(): {code}"
    result = support.run(
        sys.executable, "-c", program, path, env=support.source_env(), status=1, preexec_fn=_cap
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result.stderr


def test_the_cap_holds_and_leaves_room_for_real_work(tmp_path):
    grab = support.run(sys.executable, "-c", f"bytearray({MEMORY})", status=1, preexec_fn=_cap)
    assert "MemoryError" in grab.stderr
    support.wheelset("inspect", make_wheel(tmp_path, {"d/a.py": ""}), preexec_fn=_cap)


@pytest.mark.parametrize(
    ("count", "size"), [(reader.MAX_MEMBERS + 1, MEMORY), (1, reader.MAX_DIRECTORY_SIZE + 1), (1 << 60, 46)]
)
def test_a_directory_that_is_too_large(tmp_path, count, size):
    with (tmp_path / NAME).open("wb") as file:
        file.seek(size)
        file.write(zf.Headers(0, limit=1).end(count, 0, size))
    assert "beyond the limits" in refused("inspect", tmp_path / NAME)


def test_a_name_that_is_too_long(tmp_path):
    assert "longer than 4,096 bytes" in refused("check", make_wheel(tmp_path, {"a/" * 32_000 + "a": ""}))


def declare_size(wheel, name, size):
    """Rewrite the size that both of a member's headers declare."""
    data = bytearray(wheel.read_bytes())
    struct.pack_into("<I", data, data.index(name.encode()) - 8, size)
    struct.pack_into("<I", data, data.rindex(name.encode()) - 22, size)
    wheel.write_bytes(data)
    return wheel


def test_a_size_that_deflate_cannot_reach(tmp_path):
    wheel = declare_size(make_wheel(tmp_path, {"d/big": "x"}), "d/big", 3 << 30)
    assert "impossible size" in refused("inspect", wheel)


def test_metadata_that_is_too_large(tmp_path):
    wheel = make_wheel(tmp_path, {f"{INFO}/METADATA": random.Random(0).randbytes(1 << 20)})
    declare_size(wheel, f"{INFO}/METADATA", wheelfile.MAX_METADATA_SIZE + 1)
    assert "larger than the limit of 256 MiB" in refused("inspect", wheel)


def test_a_member_that_inflates_past_its_size(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / NAME, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(f"{INFO}/METADATA", "w") as member,
    ):
        member.writelines(bytes(1 << 20) for _ in range(MEMORY >> 20))
    assert "inflates past" in refused("inspect", declare_size(tmp_path / NAME, f"{INFO}/METADATA", 100))


def test_a_tag_that_expands_to_a_billion(tmp_path):
    tag = "-".join([".".join(map(str, range(1000)))] * 3)
    wheel = make_wheel(tmp_path, {f"{INFO}/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}\n"})
    assert "stands for more than" in refused("check", wheel)


@pytest.mark.parametrize("library", [{"install": "x", "paths": ["a"]}, {"name": "a", "install": 1}, "a"])
def test_a_loader_whose_plan_is_damaged_supplies_nothing(tmp_path, library):
    loader = f"\nPLAN = { ({'wheelset': 1, 'libraries': [library]}) }\n"
    result = support.wheelset("check", make_wheel(tmp_path, {"d/_wheelset_loader.py": loader}))
    assert result.stdout == f"{NAME}: ok\n"


def test_a_marker_that_is_nested_too_deeply(tmp_path):
    line = "x; " + "(" * 5000 + "os_name == 'a'" + ")" * 5000
    wheel = make_wheel(tmp_path, {}, headers=f"Requires-Dist: {line}\n")
    assert "invalid requirement" in refused("check", wheel)
    assert "1 requirement" in refused("diff", wheel, make_wheel(tmp_path / "b", {}))


@pytest.mark.parametrize(
    "text",
    ["[" * 1_000_000, '{"format": ' + "9" * 100_000 + "}", '{"format": 1, "build": "a", "provided": {"a": [[], 1]}}',
     '{"format": 1, "build": "\\ud800"}'],
    ids=["deep", "long", "mistyped", "not text"],
)  # fmt: skip
def test_a_damaged_build_record(tmp_path, text):
    assert "build record" in refused("inspect", make_wheel(tmp_path, {f"{INFO}/{record.FILE}": text}))


TABLES = 4096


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


LONG = model.MAX_NAME_SIZE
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
    code = "from wheelset import binary, content; binary.read_binary(content.OnDisk(sys.argv[1]), 'libx.so')"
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


@pytest.fixture
def with_requirements(project):
    return project.configure('requirements = ["r0.txt"]', 'version = "1.0"\ndynamic = ["dependencies"]')


def test_a_text_file_that_is_too_large(with_requirements):
    os.truncate(with_requirements.write({"r0.txt": "numpy\n"}) / "r0.txt", text.MAX_TEXT_SIZE << 6)
    assert "larger than 64 MiB" in refused("plan", cwd=with_requirements.root)


def test_includes_that_are_too_deep(with_requirements):
    depth = requirements_file.MAX_DEPTH
    # Each file includes the next twice, so reading every path would never end.
    with_requirements.write({f"r{n}.txt": f"-r r{n + 1}.txt\n-c r{n + 1}.txt\n" for n in range(depth)})
    with_requirements.write({f"r{depth}.txt": "numpy\n"})
    assert "include each other" in refused("plan", cwd=with_requirements.root)
    with_requirements.write({f"r{depth - 1}.txt": "numpy\n"})
    planned = json.loads(with_requirements.run("plan", "--json", preexec_fn=_cap).stdout)
    assert planned["wheels"][0]["requires"] == ["numpy"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("-f " + "x" * (8 << 20), "longer than 1 MiB"),
        ("x \\\n" * 2_000_000, "longer than 1 MiB"),
        ("!\n" * 5_000_000, "is not read further"),
        ("x; " + "(" * 100_000, "is not a requirement"),
        ("-r " + "x" * 5000, "does not exist"),
    ],
    ids=["line", "continued line", "mistakes", "brackets", "path"],
)
def test_a_requirements_file_beyond_the_limits(with_requirements, content, message):
    with_requirements.write({"r0.txt": content.encode()})
    assert message in refused("plan", cwd=with_requirements.root)


def test_an_archive_of_wheels_that_inflates_too_far(tmp_path):
    member = tarfile.TarInfo(NAME)
    member.size = 4 << 30
    with tarfile.open(tmp_path / "wheels.tar.gz", "w:gz") as archive:
        archive.fileobj.write(member.tobuf() + bytes(io.DEFAULT_BUFFER_SIZE))
    project = support.Project.copy("plain", tmp_path / "plain")
    assert "inflates to more than" in refused(
        "build", "--precompiled", tmp_path / "wheels.tar.gz", cwd=project.root
    )
