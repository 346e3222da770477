"""`repair --patcher none`, which edits no binary."""

from support.commands import wheelset
from support.compiling import shared_library
from support.wheels import make_wheel


def test_a_library_that_needs_only_a_run_path_is_refused(tmp_path):
    deep = shared_library(tmp_path / "libdeep.so", "int deep(void) { return 1; }")
    top = shared_library(tmp_path / "libtop.so", "int deep(void); int top(void) { return deep(); }", deep)
    files = {"demo/libtop.so": top.read_bytes(), "demo/lib/libdeep.so": deep.read_bytes()}
    wheel = make_wheel(tmp_path, files, tag="py3-none-linux_x86_64")

    result = wheelset("repair", wheel, "--patcher", "none", "-o", tmp_path / "out", status=1)
    assert "demo/libtop.so" in result.stderr
    assert not list(tmp_path.glob("out/*"))
