"""The versions in musllinux and manylinux tags are those of different C libraries."""

from support.commands import wheelset
from support.compiling import shared_library
from support.wheels import make_wheel


def test_a_wheel_for_musl_cannot_be_retagged_for_glibc(tmp_path):
    # Only the name of musl's library matters here.
    musl = shared_library(tmp_path / "libc.musl-x86_64.so.1", "int getpid(void) { return 1; }", "-nostdlib")
    code = "int getpid(void); int core(void) { return getpid(); }"
    core = shared_library(tmp_path / "libcore.so", code, "-nostdlib", musl)
    wheel = make_wheel(tmp_path, {"demo/libcore.so": core.read_bytes()}, tag="py3-none-musllinux_1_1_x86_64")
    wheelset("edit", wheel, "--platform-tag=musllinux_1_2_x86_64")

    result = wheelset("edit", wheel, "--platform-tag=manylinux_2_17_x86_64", status=1)
    assert "libcore.so" in result.stderr
    assert not list(tmp_path.glob("*manylinux*"))
