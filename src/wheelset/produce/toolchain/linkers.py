"""Whether a linker can list what it reads."""

from __future__ import annotations

from wheelset.host import process, storage
from wheelset.produce.build import Build
from wheelset.wheel.build_record import short_hash

DEPFILE_FLAG = "--dependency-file"
_CHOOSES_LINKER = ("-fuse-ld=", "--ld-path=", "-B")


def writes_depfiles(build: Build, compiler: list[str], link_flags: list[str]) -> bool:
    """GNU ld 2.35, gold, lld 12 and mold can. The answer is kept for as long as the toolchain stays."""
    toolchain = build.toolchain
    if build.target.platform.os != "linux" or toolchain.is_zig:
        return False
    command = compiler + [flag for flag in link_flags if flag.startswith(_CHOOSES_LINKER)]
    answer = build.build_dir.root / "linkers" / short_hash([command, toolchain.identity(compiler[0])])
    if not answer.exists():
        usage = process.try_capture([*command, "-Wl,--help"], env=toolchain.env, cwd=build.plan.root) or ""
        storage.write_atomically(answer, str(DEPFILE_FLAG in usage).encode())
    return answer.read_bytes() == b"True"
