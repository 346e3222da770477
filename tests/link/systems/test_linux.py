"""The model of Linux's dynamic loader against the real one."""

import itertools
import sys

import pytest
from support.commands import run
from support.compiling import shared_library

from wheelset.host.errors import Problems
from wheelset.link.binaries import read_nodes
from wheelset.link.systems.linux import Linux, read_ld_so_conf
from wheelset.link.tree import Tree
from wheelset.target import Platform
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

KINDS = {
    "none": [],
    "rpath": ["-Wl,--disable-new-dtags,-rpath,{}"],
    "runpath": ["-Wl,--enable-new-dtags,-rpath,{}"],
}


@pytest.mark.parametrize(("outer", "middle"), list(itertools.product(["rpath", "runpath"], KINDS)))
@pytest.mark.parametrize("also_direct", [False, True])
def test_the_model_agrees_with_the_real_loader(tmp_path, outer, middle, also_direct):
    """Only the outer library's run path leads to libdeep. The middle one's, if any, leads nowhere."""
    deep = shared_library(tmp_path / "p/lib/libdeep.so", "int deep;")
    inner = shared_library(
        tmp_path / "p/lib/libmid.so",
        "extern int deep; int *mid = &deep;",
        deep,
        *(flag.format("$ORIGIN/none") for flag in KINDS[middle]),
    )
    direct = [deep] if also_direct else []
    top = shared_library(
        tmp_path / "p/top.so",
        "extern int mid; int *top = &mid;",
        "-Wl,--no-as-needed",
        inner,
        *direct,
        KINDS[outer][0].format("${ORIGIN}/lib"),
    )
    loads = (
        run(sys.executable, "-S", "-c", f"import ctypes; ctypes.CDLL('{top}')", status=None).returncode == 0
    )
    wheel = Wheel(
        WheelName("p", "1"),
        Manifest(
            Entry(path.relative_to(tmp_path).as_posix(), OnDisk(path), "") for path in (deep, inner, top)
        ),
    )
    unreached = Tree(
        read_nodes([wheel], 1, Problems()), Linux(Platform("linux", "x86_64", "glibc"))
    ).unreached()
    assert loads == (not any(need == "libdeep.so" for _, need in unreached))


def test_ld_so_conf(tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "ld.so.conf").write_text("/first/ # why\ninclude conf.d/*.conf\nhwcap 0 x\n/last\n")
    (tmp_path / "conf.d/b.conf").write_text("/b\n")
    (tmp_path / "conf.d/a.conf").write_text("/a\n")
    assert read_ld_so_conf(tmp_path / "ld.so.conf") == ["/first", "/a", "/b", "/last"]
