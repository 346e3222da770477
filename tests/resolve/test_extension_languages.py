"""An extension's languages decide its build requirements and its toolkit."""

import pytest
from support.plans import plan

from wheelset.config.model import Extension
from wheelset.resolve.extension_languages import extension_languages


@pytest.mark.parametrize(
    ("files", "sources", "expected"),
    [
        (["native/m.pyx"], ["native/m.pyx"], ["cython"]),
        (["native/m.pyx", "native/a.c"], ["native/*"], ["c", "cython"]),
        (["native/deep/k.cu", "native/a.cpp"], ["native"], ["cxx", "cuda"]),
        (["native/deep/k.hip"], ["native/**"], ["hip"]),
        (["native/k.cu", "native/k.cuh"], ["native/k.c[u]"], ["cuda"]),
        (["native/a.c", "native/k.cuh", "native/m.pxd", "native/b.o"], ["native"], ["c"]),
        (["native/a.c", "native/k.cu"], ["native", "!**/*.cu"], ["c"]),
        (["native/a.c", "native/gpu/k.cu"], ["native/**/*.c", "native/**/*.cu", "!native/gpu"], ["c"]),
        (["native/k.cu"], ["native", "!native", "native/k.*"], ["cuda"]),
        (["native/m.pyx/a.c"], ["native/m.pyx"], ["c"]),
        ([], ["generated/*.pyx", "{build}/k.cu"], ["cuda", "cython"]),
        ([], ["./generated/k.hip"], ["hip"]),
        ([], ["generated/*"], []),
        ([], ["!generated/k.cu"], []),
        ([], ["generated/a.c", "generated/*.cu", "!**/*.cu"], ["c"]),
        ([], ["!generated", "generated/k.cu"], ["cuda"]),
    ],
)
def test_languages_come_from_matched_files_or_else_from_the_pattern(project, files, sources, expected):
    project.write(dict.fromkeys(files, ""))
    languages = extension_languages(project.root, [Extension(name="m", sources=sources)])
    assert [language.name for language in languages] == expected


@pytest.mark.parametrize(
    ("sources", "is_requested"), [(["native/*"], True), (["native/*.c", "native/*.pyx", "!**/m.*"], False)]
)
def test_cython_is_requested_only_if_it_will_run(project, sources, is_requested):
    project.write({"native/m.pyx": "", "native/a.c": ""})
    project.configure(f'extensions = [{{ name = "demo.m", sources = {sources} }}]')
    assert ("cython" in project.call_hook("get_requires_for_build_wheel")) == is_requested


@pytest.mark.parametrize(("source", "toolkit"), [("k.cu", "cuda"), ("k.hip", "rocm")])
def test_auto_picks_the_variant_whose_folder_holds_gpu_sources(project, source, toolkit):
    project.write({"cpu/a.c": "", f"gpu/{source}": ""}).configure("""
        variants.basic = { default = true, extensions = [{ name = "demo.m", sources = ["cpu"] }] }
        variants.fast.extensions = [{ name = "demo.m", sources = ["gpu"] }]
    """)
    assert plan(project, {"variant": "auto", f"{toolkit}-version": "9.1"}).variant == "fast"


def test_the_toolkit_of_globbed_sources_is_recorded(project, tmp_path):
    nvcc = tmp_path / "cuda/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.4, V12.4.99'\n")
    nvcc.chmod(0o755)
    project.write({"native/a.c": ""}).configure('extensions = [{ name = "demo.m", sources = ["native/*"] }]')
    assert plan(project, CUDA_HOME=str(tmp_path / "cuda")).toolkits == {}
    project.write({"native/k.cu": ""})
    assert plan(project, CUDA_HOME=str(tmp_path / "cuda")).toolkits == {"cuda": "12.4"}
