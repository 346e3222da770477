"""Pruning a library whose device code the driver may link again."""

from support.commands import wheelset
from support.cuda import cuda_library
from support.wheels import make_wheel


def test_a_kernel_is_stranded_if_another_of_its_sources_has_no_ptx(tmp_path):
    """The driver needs code for the GPU from every source of the link."""
    library = cuda_library(tmp_path / "lib", {"wave": ["sm_80", "compute_80"], "": ["sm_80"]}, "-rdc=true")
    wheel = make_wheel(tmp_path, {"demo/libk.so": library}, tag="py3-none-linux_x86_64")

    result = wheelset("edit", wheel, "--gpu-archs=12.0", "-o", tmp_path / "out", status=1)
    assert "wave(float*)" in result.stderr
    assert not list(tmp_path.glob("out/*"))
