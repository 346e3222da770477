"""Each linker has its own words for a library that it cannot find."""

import sys

from support import need, need_module
from support.commands import run
from support.platforms import llvm

from wheelset.produce.extensions.failures import _MISSING_LIBRARY


def named_by(folder, *command):
    result = run(*command, cwd=folder, status=1)
    return _MISSING_LIBRARY.search(result.stdout + result.stderr)[1]


def test_llvms_linkers(tmp_path):
    assert named_by(tmp_path, llvm("ld.lld"), "-lnope") == "nope"
    assert named_by(tmp_path, llvm("lld-link"), "nope.lib") == "nope.lib"
    platform = ("-arch", "arm64", "-platform_version", "macos", "11", "11")
    assert named_by(tmp_path, llvm("ld64.lld"), *platform, "-lnope") == "nope"


def test_gnus_linker(tmp_path):
    need("ld")
    assert named_by(tmp_path, "ld", "-lnope") == "nope"


def test_zig(tmp_path):
    need_module("ziglang")
    (tmp_path / "m.c").touch()
    assert named_by(tmp_path, sys.executable, "-m", "ziglang", "cc", "m.c", "-lnope") == "nope"
