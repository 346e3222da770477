"""Choosing compilers and GPU architectures."""

import pytest
from support import need
from support.extensions import value_of, with_two_include_dirs


@pytest.fixture
def extension(project):
    return with_two_include_dirs(project)


@pytest.mark.parametrize("archs", [" ; ", "native", "8.0;;sm90"])
def test_lists_that_name_no_architecture(project, archs):
    need("nvcc")
    project.write({"k.cu": ""}).configure('extensions = [{ name = "demo._k", sources = ["k.cu"] }]')
    assert "architecture" in project.refuse(env={"TORCH_CUDA_ARCH_LIST": archs})


@pytest.mark.parametrize("compiler", ["env X=1 gcc", "ccache 'gcc' -DUNUSED"])
def test_compilers_of_several_words_under_mpi(extension, site, tmp_path, compiler):
    need("mpicc", "ccache")
    extension.edit("pyproject.toml", "include-dirs", 'uses = ["mpi"], include-dirs')
    assert value_of(site, extension.build(env={"CC": compiler, "CCACHE_DIR": tmp_path / "ccache"})) == "1"
