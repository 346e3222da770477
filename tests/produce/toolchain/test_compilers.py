"""Choosing compilers and GPU architectures."""

import pytest
from support import need
from support.compiling import module_source

EXTENSION = 'extensions = [{ name = "demo._m", sources = ["src/*.c"], include-dirs = ["first", "second"] }]\npackages = ["demo"]'


@pytest.fixture
def extension(project):
    files = {
        "demo/__init__.py": "",
        "first/other.h": "",
        "second/n.h": "#define N 1",
        "src/m.c": module_source("_m", "N", "#include <n.h>"),
    }
    return project.write(files).configure(EXTENSION)


def value_of(site, wheel):
    return site.install(wheel).execute("import demo._m as m; print(m.value())")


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
