"""Shards, batches and shared objects, with nvcc, sccache and torch's real headers."""

import re
import shutil

import pytest
from support import need, need_module
from support.extensions import value_of
from support.projects import Project
from support.sums import sum_project, term

pytestmark = pytest.mark.slow

KERNEL = "__global__ void kernel{}(int *x) {{ *x = __CUDACC_VER_MAJOR__; }}"


def join(project, folder, *flags, env, at_one_path=False):
    """Compile two shards and join them, each in a checkout of its own. Returns the wheel, and what was not taken."""

    def checkout(name):
        root = folder / ("checkout" if at_one_path else name)
        shutil.rmtree(root, ignore_errors=True)
        return Project(shutil.copytree(project.root, root))

    objects = f"--objects={folder / 'objects'}"
    for name in ("1", "2"):
        assert checkout(name).build_all(f"--shard={name}/2", objects, *flags, env=env) == []
    joiner = checkout("joiner")
    wheel = joiner.build(objects, *flags, env=env)
    return wheel, int(re.search(r"and compiled (\d+)", joiner.log)[1])


@pytest.mark.parametrize("cache", ["ccache", "sccache"])
@pytest.mark.parametrize("kind", ["extension", "cmake"])
def test_cuda_shards_join_to_the_plain_wheel(project, site, tmp_path, kind, cache):
    need("nvcc", cache)
    env = {"TORCH_CUDA_ARCH_LIST": "8.0;9.0"}
    sum_project(project, kind, 2, suffix=".cu")
    project.write({f"src/s{number}.cu": term(number, before=KERNEL.format(number)) for number in (1, 2)})
    wheel, compiled = join(project, tmp_path, f"--launcher={cache}", env=env, at_one_path=cache == "sccache")
    assert compiled == 0
    assert value_of(site, wheel) == "3"
    # sccache has its own names for nvcc's temporary files, and they are in the symbol table.
    plain = ["--launcher=sccache", f"--objects={tmp_path / 'empty'}"] if cache == "sccache" else []
    assert wheel.read_bytes() == project.build(*plain, env=env).read_bytes()


@pytest.mark.parametrize("keys", ["unity = 2", 'pch = ["vector"]'])
def test_cmakes_batches_join_to_the_plain_wheel(project, tmp_path, keys):
    need("ccache")
    sum_project(project, "cmake", 4, keys, ".cpp")
    project.write({"src/s1.cpp": term(1, "std::vector<int>(1).size()", "#include <vector>")})
    wheel, compiled = join(project, tmp_path, env={})
    assert compiled == 0
    assert wheel.read_bytes() == project.build().read_bytes()


def test_a_precompiled_torch_header_changes_no_byte(project, tmp_path):
    """A build with an objects folder includes the header as text."""
    need("ccache")
    need_module("torch")
    sum_project(project, "extension", 1, 'uses = ["torch"]\npch = ["ATen/core/Tensor.h"]', ".cpp")
    project.edit("pyproject.toml", 'version = "1.0"', 'version = "1.0"\ndynamic = ["dependencies"]')
    code = "#include <ATen/core/Tensor.h>\nat::Tensor twice(at::Tensor x) { TORCH_CHECK(x.dim()); return x.add(x); }"
    project.write({"src/s1.cpp": term(1, before=code)})
    plain = project.build().read_bytes()
    assert "precompiling" in project.log
    assert project.build(f"--objects={tmp_path / 'objects'}").read_bytes() == plain
